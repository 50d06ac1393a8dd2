package render

import (
	"fmt"
	"io"
	"sync"
	"time"

	"cellmeter/delta"
)

// Status shows that a cell is alive. Any goroutine may call it.
type Status struct {
	mu           sync.Mutex
	w            io.Writer
	width        int // 0 when w is not a terminal
	waitingSince time.Time
	shown        bool
}

// NewStatus returns a Status that writes to w.
func NewStatus(w io.Writer) *Status { return &Status{w: w, width: ScreenOf(w).Columns} }

// Wait shows what is being waited for, or clears that when what is "". A
// terminal gets one line that is rewritten; a log gets one line if the wait is long.
func (s *Status) Wait(what string) {
	const eraseLine, longWait = "\r\x1b[K", 3 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	if what == "" {
		if s.shown && s.width > 0 {
			fmt.Fprint(s.w, eraseLine)
		}
		s.waitingSince, s.shown = time.Time{}, false
		return
	}
	if s.waitingSince.IsZero() {
		s.waitingSince = time.Now()
	}
	switch waited := time.Since(s.waitingSince); {
	case s.width > 0:
		fmt.Fprintf(s.w, "%s%.*s", eraseLine, s.width-1, fmt.Sprintf("cellmeter: %.0fs %s", waited.Seconds(), Plain(what)))
		s.shown = true
	case !s.shown && waited > longWait:
		fmt.Fprintf(s.w, "cellmeter: %s\n", Plain(what))
		s.shown = true
	}
}

// Beat tells a terminal how the cell is doing until stop is called. The command
// shares that terminal, so these are whole lines, and ever rarer.
func (s *Status) Beat(cell string, progress func() delta.Progress) (stop func()) {
	if s.width == 0 {
		return func() {}
	}
	fmt.Fprintf(s.w, "cellmeter: recording %s\n", Plain(cell))
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		started := time.Now()
		for pause := 2 * time.Second; ; pause = min(2*pause, 30*time.Second) {
			select {
			case <-done:
				return
			case <-time.After(pause):
				fmt.Fprintf(s.w, "cellmeter: %s, %s%s\n", Plain(cell), time.Since(started).Round(time.Second), describe(progress()))
			}
		}
	})
	return func() {
		close(done)
		beating.Wait()
	}
}

func describe(p delta.Progress) string {
	switch {
	case len(p.Lost) > 0:
		return ": " + p.Lost[0] + " does not answer"
	case p.Running+p.Waiting > 0:
		return fmt.Sprintf(": %.0f running, %.0f waiting", p.Running, p.Waiting)
	}
	return ""
}
