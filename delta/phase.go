package delta

import (
	"maps"
	"slices"
)

// UnmarkedPhase labels work that was done before a cell's first phase mark.
const UnmarkedPhase = "unmarked"

// Phases past this many labels are sparse, so that a label for each request stays cheap.
const fullPhases = 16

// Phase is the part of a cell that had one label. Visits to it add up.
type Phase struct {
	Label           string  `json:"label"`
	DurationSeconds *Number `json:"duration_seconds"`
	// Sparse is set when the phase has only its counts and the deltas that are not 0.
	Sparse  bool                     `json:"sparse,omitempty"`
	Metrics Metrics                  `json:"metrics"`
	Engines map[string]EngineSummary `json:"engines"`
}

// phases divides a cell's readings among its labels.
type phases struct {
	list    []*phase
	byLabel map[string]*phase
	current *phase
	visit   *span // to current
	// The latest readings, with which the next visit starts.
	gpu, host Reading
	// The first mark at which an engine was still busy, and how.
	unsettledAt, unsettledSign string
}

type phase struct {
	label  string
	detail detail
	past   *outcome // of the visits that are over
}

func (p *phases) add(r Reading, engine int) {
	if r.GPU != nil {
		p.gpu = r
	} else if r.Host != nil {
		p.host = r
	}
	// A log that is read only at the end cannot say which phase a line was in.
	if p.visit != nil && (r.Log == nil || p.visit.engines[engine].setup.Log.Polled) {
		p.visit.add(r, engine)
	}
}

// enter starts a visit to a phase, from where the cell stands.
func (p *phases) enter(r Reading, cell *span) {
	label := r.Mark.Label
	if p.current != nil && p.current.label == label {
		return
	}
	if p.current != nil {
		p.current.past = new(p.outcome(p.current))
	} else if slices.ContainsFunc(cell.engines, func(e *engineFold) bool { return e.workDone > 0 }) {
		p.named(UnmarkedPhase, cell.setup).past = new(cell.outcome(allSeries).frozen())
	}
	p.current, p.visit = p.named(label, cell.setup), newSpan(cell.setup)
	p.visit.window.start, p.visit.latest = r.At, r.At
	for _, e := range cell.engines {
		p.visit.engines = append(p.visit.engines, e.fork())
		if sign := unsettledSign(e.busy, slices.Contains(r.Mark.Moving, e.setup.Name)); sign != "" && !e.lost && p.unsettledSign == "" {
			p.unsettledAt, p.unsettledSign = label, sign
		}
	}
	p.visit.add(p.gpu, 0)
	p.visit.add(p.host, 0)
}

func (p *phases) named(label string, setup *Setup) *phase {
	if p.byLabel[label] == nil {
		made := &phase{label: label, detail: allSeries}
		if len(p.list) >= fullPhases && label != setup.Phase {
			made.detail = movedSeries
		}
		p.list, p.byLabel[label] = append(p.list, made), made
	}
	return p.byLabel[label]
}

func (p *phases) outcome(of *phase) outcome {
	if of != p.current {
		return *of.past
	}
	visit := p.visit.outcome(of.detail)
	for i, e := range p.visit.engines {
		visit.engines[i].tally.figures[derivedGPUOOMs] = measuredFigure(Float(float64(e.log.incidents.count)), e.log.setup.Source)
		if of.detail != allSeries {
			visit.engines[i].tally.thin()
		}
	}
	if of.past == nil {
		return visit
	}
	return of.past.then(visit)
}

func (p *phases) findings() []Finding {
	if p.unsettledSign == "" {
		return nil
	}
	return []Finding{finding(Unsettled, "the engine was not idle when the phase %q began (%s), so it includes earlier work. Mark only between requests, or raise --settle-timeout.", p.unsettledAt, p.unsettledSign)}
}

// frozen detaches an outcome from the span, which goes on folding.
func (o outcome) frozen() outcome {
	o.joint.byReason = maps.Clone(o.joint.byReason)
	for i := range o.engines {
		e := &o.engines[i]
		e.tally.peak.byReason = maps.Clone(e.tally.peak.byReason)
		for key, d := range e.series.histograms {
			e.series.histograms[key] = d.frozen()
		}
		for role, d := range e.tally.phases {
			e.tally.phases[role] = d.frozen()
		}
	}
	return o
}

// within fills in what only the whole cell knows: its sizes, and that nothing ran out of memory.
func (o outcome) within(cell outcome, setup *Setup) outcome {
	sparingKills := func(own, whole machineFigures) machineFigures {
		if whole.kills.Status == Measured && whole.kills.provedZero() {
			own.kills = whole.kills
		}
		return own
	}
	o.machine, o.engines = sparingKills(o.machine, cell.machine), slices.Clone(o.engines)
	for i, whole := range cell.engines {
		e := &o.engines[i]
		e.machine, e.tally.figures = sparingKills(e.machine, whole.machine), maps.Clone(e.tally.figures)
		for _, role := range sizeRoles {
			e.tally.figures[role] = whole.tally.figures[role]
		}
		if whole.tally.figures[rolePreemptions].Reason == onlyLogged && e.tally.figures[rolePreemptions].provedZero() {
			e.tally.figures[rolePreemptions] = unknownFigure(onlyLogged)
		}
		switch ooms := whole.tally.figures[derivedGPUOOMs]; {
		case ooms.provedZero() || !ooms.Known():
			e.tally.figures[derivedGPUOOMs] = ooms
		case ooms.Status != Measured || !setup.Engines[i].Log.Polled:
			e.tally.figures[derivedGPUOOMs] = unknownFigure("the cell had GPU out-of-memory errors, and the log does not tell in which phase")
		}
	}
	return o
}
