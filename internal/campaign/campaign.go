// Package campaign finds the cells of a benchmark on disk and says which of them can be used.
package campaign

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"cellmeter/delta"
)

// State says whether a cell can be used.
type State string

// The states.
const (
	Accepted    State = "accepted"
	Invalid     State = "invalid"     // a finding says that its evidence cannot be trusted
	Failed      State = "failed"      // its command exited with an error
	Interrupted State = "interrupted" // cut short, killed or still open
	Broken      State = "broken"      // its files cannot be read
	Missing     State = "missing"     // planned and not found, or without the phase that was asked for
)

// States returns every state, in the order that reports count them.
func States() []State { return []State{Accepted, Invalid, Failed, Interrupted, Broken, Missing} }

// Campaign is a set of cells.
type Campaign struct {
	Root  string // the absolute folder that holds every cell
	Plan  string // the plan's file; empty without one
	Phase string // the one that was asked for, if any
	Cells []Cell // those of the plan in its order, then the others by name
}

// Cell is one cell, planned or found.
type Cell struct {
	Name     string // unique within the campaign
	Dir      string // absolute; empty when the cell was not found
	State    State
	Why      string // set unless State is Accepted
	Required bool   // in the plan; without a plan every cell is
	Phase    string // what Summary is narrowed to; empty for the whole cell
	// Summary is nil when the cell is Broken or Missing, or lacks the Phase.
	Summary *delta.Summary
}

// Options say what to load.
type Options struct {
	Plan  string // a file that lists the required cells
	Phase string // empty for the phase that each cell was recorded with
	// Skim is much faster. It may leave out the engines' histograms and
	// gauges, and all but the label of each phase that is not reported.
	Skim bool
	// KeepDerivation leaves the summaries of older releases as they are stored.
	KeepDerivation bool
}

// Load reads cell folders, or folders of them at any depth. It writes nothing.
func Load(dirs []string, options Options) (*Campaign, error) {
	root, cells, err := find(dirs)
	if err != nil {
		return nil, err
	}
	if options.Plan != "" {
		if cells, err = planned(cells, options.Plan); err != nil {
			return nil, err
		}
	} else if len(cells) == 0 {
		return nil, errors.New("there is no cell in " + strings.Join(dirs, ", ") + ": give a cell's folder, or the --out folder of cellmeter run")
	}
	c := &Campaign{Root: root, Plan: options.Plan, Phase: options.Phase, Cells: cells}
	phases := make([][]string, len(cells))
	c.Each(func(i int) {
		if cells[i].Dir != "" {
			phases[i] = cells[i].load(options)
		}
	})
	if err := c.checkPhase(slices.Concat(phases...)); err != nil {
		return nil, err
	}
	return c, nil
}

// Each calls work with the index of every cell, on all cores, and waits.
func (c *Campaign) Each(work func(i int)) {
	next := make(chan int, len(c.Cells))
	for i := range c.Cells {
		next <- i
	}
	close(next)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := range next {
				work(i)
			}
		})
	}
	workers.Wait()
}

// Count returns the number of cells in a state.
func (c *Campaign) Count(state State) (n int) {
	for _, cell := range c.Cells {
		if cell.State == state {
			n++
		}
	}
	return n
}

// judge says whether a summary can be used. The state names the first cause, and the reason all of them.
func judge(s *delta.Summary) (State, string) {
	state := Accepted
	var reasons []string
	if c := s.Command; c != nil && c.ExitStatus != 0 {
		state, reasons = Failed, []string{fmt.Sprintf("%s exited with %d.", c.Program, c.ExitStatus)}
	}
	for _, f := range s.Findings {
		if f.Code == delta.Interrupted {
			state = Interrupted
		}
		if f.Code.Invalidates() {
			reasons = append(reasons, fmt.Sprintf("%s: %s", f.Code, f.Message))
		}
	}
	if !s.Valid && len(reasons) == 0 {
		reasons = []string{"its summary says that it is not valid."}
	}
	if state == Accepted && len(reasons) > 0 {
		state = Invalid
	}
	return state, strings.Join(reasons, " ")
}
