package gpu

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// calls tracks the open lanes, and the driver calls in flight in them.
type calls struct {
	sync.WaitGroup
	inFlight atomic.Int32
}

// lanes runs driver calls side by side, at most one in each lane.
// An NVML call cannot be cancelled, so a late one is left behind and keeps its lane closed.
type lanes struct {
	calls   *calls
	timeout time.Duration
	busy    []atomic.Bool
	late    error
	jobs    []chan func() // each has a goroutine, whose stack has already grown to fit a driver call
}

// lanes returns new lanes, which must be closed.
func (c *calls) lanes(count int, timeout time.Duration) *lanes {
	l := &lanes{calls: c, timeout: timeout, busy: make([]atomic.Bool, count), late: fmt.Errorf("the driver did not answer within %s", timeout)}
	for range count {
		jobs := make(chan func(), 1)
		l.jobs = append(l.jobs, jobs)
		c.Go(func() {
			for job := range jobs {
				job()
			}
		})
	}
	return l
}

func (l *lanes) close() {
	for _, jobs := range l.jobs {
		close(jobs)
	}
}

// askOnce is ask in lanes of its own.
func askOnce[T any](c *calls, count int, timeout time.Duration, call func(lane int) (T, error)) []answer[T] {
	l := c.lanes(count, timeout)
	defer l.close()
	return ask(l, call)
}

type answer[T any] struct {
	lane  int
	value T
	err   error
}

// ask runs call in every open lane and returns one answer for each lane.
// What arrives after the timeout is dropped, since it would pass for a later sample.
func ask[T any](l *lanes, call func(lane int) (T, error)) []answer[T] {
	answers := make([]answer[T], len(l.busy))
	arrivals := make(chan *answer[T], len(l.busy))
	waiting := 0
	for lane := range l.busy {
		answers[lane].err = l.late
		if l.busy[lane].Swap(true) {
			continue
		}
		waiting++
		l.calls.inFlight.Add(1)
		l.jobs[lane] <- func() {
			value, err := call(lane)
			l.calls.inFlight.Add(-1)
			l.busy[lane].Store(false)
			arrivals <- &answer[T]{lane, value, err}
		}
	}
	deadline := time.NewTimer(l.timeout)
	defer deadline.Stop()
	for ; waiting > 0; waiting-- {
		select {
		case a := <-arrivals:
			answers[a.lane] = *a
		case <-deadline.C:
			for range len(arrivals) { // these were on time even if this goroutine was not
				a := <-arrivals
				answers[a.lane] = *a
			}
			return answers
		}
	}
	return answers
}
