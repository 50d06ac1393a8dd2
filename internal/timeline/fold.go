package timeline

import (
	"cmp"
	"slices"
	"time"

	"cellmeter/delta"
)

// mostPhases bounds a cell that marks a phase for each request.
const mostPhases = 1000

// Fold builds a Timeline in bounded memory. It is not safe for concurrent use.
type Fold struct {
	levels func(engine string) delta.Levels

	engines map[string]*engineFold
	gpus    []gpuFold
	cgroups []*cgroupFold
	tracks  []*track
	tallies []*tally

	start, latest int64
	phases        []Phase
}

// NewFold returns the fold of a cell, given the Levels method of its accumulator.
func NewFold(setup delta.Setup, levels func(engine string) delta.Levels) *Fold {
	f := &Fold{levels: levels, engines: map[string]*engineFold{}}
	for _, engine := range setup.Engines {
		f.engines[engine.Name] = f.newEngine(engine.Name, setup.LongestInterval)
	}
	for _, device := range setup.GPU.Devices {
		f.gpus = append(f.gpus, f.newGPU(device, setup))
	}
	for _, cgroup := range setup.Host.Cgroups {
		f.cgroups = append(f.cgroups, f.newCgroup(cgroup, setup.Host.Interval))
	}
	return f
}

func (f *Fold) newTrack(measure Measure, name string, engines []string, patience time.Duration) *track {
	t := &track{measure: measure, name: name, engines: engines, patience: patience}
	f.tracks = append(f.tracks, t)
	return t
}

func (f *Fold) newTally(kind EventKind, engines []string) *tally {
	t := &tally{kind: kind, engines: engines}
	f.tallies = append(f.tallies, t)
	return t
}

// Add folds in a reading that the accumulator has just accepted.
func (f *Fold) Add(r delta.Reading) {
	ms := r.At.Milliseconds()
	f.latest = max(f.latest, ms)
	switch {
	case r.Scrape != nil:
		f.engines[r.Scrape.Engine].addScrape(r, f.levels(r.Scrape.Engine))
	case r.Log != nil:
		f.engines[r.Log.Engine].addCounts(r.At, f.levels(r.Log.Engine))
	case r.GPU != nil:
		for i, gpu := range f.gpus {
			gpu.add(r.At, element(r.GPU.Devices, i))
		}
	case r.Host != nil:
		for i, cgroup := range f.cgroups {
			cgroup.add(r.At, element(r.Host.Cgroups, i))
		}
	case r.Mark != nil:
		f.mark(ms, r.Mark)
	}
}

// element returns nil for a source that a reading leaves out.
func element[T any](list []T, i int) *T {
	if i < len(list) {
		return &list[i]
	}
	return nil
}

func (f *Fold) mark(ms int64, m *delta.Mark) {
	switch m.Kind {
	case delta.MarkStart:
		f.start = ms
	case delta.MarkStop:
		f.enter(Phase{Settling: true, From: ms})
	case delta.MarkEnd:
		for _, engine := range f.engines {
			engine.end()
		}
	case delta.MarkPause, delta.MarkPhase:
		switch {
		case len(f.phases) >= mostPhases:
			f.enter(Phase{Label: "further phases, not drawn", From: ms})
		case m.Kind == delta.MarkPause:
			f.enter(Phase{Settling: true, From: ms})
		default:
			f.enter(Phase{Label: m.Label, From: ms})
		}
	}
}

func (f *Fold) enter(p Phase) {
	if n := len(f.phases); n == 0 || f.phases[n-1].Label != p.Label || f.phases[n-1].Settling != p.Settling {
		f.phases = append(f.phases, p)
	}
}

// Timeline returns the timeline of the readings so far. More may be added afterwards.
func (f *Fold) Timeline() Timeline {
	t := Timeline{Format: format, End: f.latest - f.start}
	for _, phase := range f.phases {
		phase.From -= f.start
		t.Phases = append(t.Phases, phase)
	}
	for _, track := range f.tracks {
		if len(track.points) > 0 {
			t.Series = append(t.Series, track.series(f.start))
		}
	}
	for _, tally := range f.tallies {
		for _, e := range tally.events {
			e.From, e.To = e.From-f.start, e.To-f.start
			t.Events = append(t.Events, e)
		}
	}
	slices.SortStableFunc(t.Events, func(a, b Event) int { return cmp.Compare(a.From, b.From) })
	return t
}
