package delta

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Accumulator folds the readings of one cell. Its memory grows with the number
// of series and phases, not with the cell's length. It is not safe for concurrent use.
type Accumulator struct {
	setup  Setup
	index  map[string]int // of the engines, by name
	cell   *span
	phases phases

	client         *ClientReading
	resultsPredate bool

	overlaps []string // the first few other cells
	resumes  int

	start, stop, end Mark // Kind is "" until the mark is seen
	startedAt        *time.Time
	pausedAt         time.Duration // when work last stopped, in a phase or for good
}

// NewAccumulator returns an accumulator for a cell with at least one engine.
func NewAccumulator(setup Setup) *Accumulator {
	a := &Accumulator{setup: setup, index: map[string]int{}, phases: phases{byLabel: map[string]*phase{}}}
	a.cell = newSpan(&a.setup)
	for i, engine := range setup.Engines {
		a.index[engine.Name], a.cell.engines = i, append(a.cell.engines, newEngineFold(engine, &a.setup))
	}
	return a
}

// Add folds in the next reading. Each source's readings must come in the order taken.
func (a *Accumulator) Add(r Reading) error {
	engine, known := 0, true
	switch {
	case r.Scrape != nil:
		engine, known = a.index[r.Scrape.Engine]
	case r.Log != nil:
		engine, known = a.index[r.Log.Engine]
	case r.Client != nil:
		a.client, a.resultsPredate = r.Client, r.Predates
	}
	if !known {
		return fmt.Errorf("the reading at %s names an engine that the cell does not have", r.At)
	}
	a.cell.add(r, engine)
	if a.phases.add(r, engine); r.Mark != nil {
		a.mark(r)
	}
	return nil
}

func (a *Accumulator) mark(r Reading) {
	a.setup.Expect, a.setup.Phase = a.setup.Expect.with(r.Mark.Expect), cmp.Or(r.Mark.Phase, a.setup.Phase)
	switch r.Mark.Kind {
	case MarkStart:
		if a.start, a.cell.window.start = *r.Mark, r.At; r.UnixNano != 0 {
			a.startedAt = new(time.Unix(0, r.UnixNano).UTC())
		}
	case MarkPhase:
		a.phases.enter(r, a.cell)
	case MarkStop:
		a.stop = *r.Mark
		a.cell.stop(r.At)
		for _, e := range a.cell.engines {
			e.headless = a.start.Kind == ""
		}
		fallthrough
	case MarkPause:
		if a.pausedAt = r.At; a.phases.visit != nil {
			a.phases.visit.stop(r.At)
		}
	case MarkEnd:
		a.end = *r.Mark
	case MarkOverlap:
		const named = 5
		if len(a.overlaps) < named && !slices.Contains(a.overlaps, r.Mark.Label) {
			a.overlaps = append(a.overlaps, r.Mark.Label)
		} else if len(a.overlaps) == named && !slices.Contains(a.overlaps, r.Mark.Label) {
			a.overlaps = append(a.overlaps, "others")
		}
	case MarkResume:
		a.resumes++
	}
}

// Phase returns the label of the current phase, or "" before the first.
func (a *Accumulator) Phase() string {
	if a.phases.current == nil {
		return ""
	}
	return a.phases.current.label
}
