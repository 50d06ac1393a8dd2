package delta

import (
	"fmt"
	"strings"
)

// describe words one phase over all hosts, or the whole cell for "".
func (m *merge) describe(label string) (Phase, []Expectation) {
	var all outcome
	var busiest load
	machines, level := make([]machineFigures, len(m.hosts)), allSeries
	loads := make([]loadTime, len(m.hosts))
	for i, h := range m.hosts {
		o := h.outcome(label)
		loads[i] = o.load
		peak := o.joint
		if len(o.engines) == 1 {
			peak = o.engines[0].tally.peak
			o.engines = []engineOutcome{{tally: o.engines[0].tally, machine: o.machine}}
		}
		for _, e := range o.engines {
			all.engines = append(all.engines, engineOutcome{tally: e.tally, machine: e.machine})
		}
		all.joint.add(peak)
		busiest.raise(peak)
		// Each host's time is the work and its own wait for the others.
		if o.elapsed > 0 && (all.elapsed == 0 || o.elapsed < all.elapsed) {
			all.elapsed = o.elapsed
		}
		if machines[i] = o.machine; h.phases[label].Sparse {
			level = movedSeries
		}
	}
	all.load = mergeHostLoads(loads, all.elapsed)
	for i := range machines {
		machines[i].widenEnergy(loads[i], all.load)
	}
	all.machine = m.machine(machines)
	p, checked := m.all.describe(all, m.twins, level, label == m.all.setup.Phase)
	if p.Label = label; !m.hasTwins() {
		boundPeaks(&p.Metrics, all.joint, busiest)
	}
	for _, h := range m.hosts {
		h.putEngines(p)
	}
	return p, checked
}

// boundPeaks says that a sum of the hosts' peaks is only a bound, unless one host had all the load.
func boundPeaks(m *Metrics, summed, busiest load) {
	bound := func(b *Basis, least string) {
		reason := "an upper bound: hosts are not scraped together, so this is the sum of their peaks" + least
		if b.Known() {
			b.Reason = strings.TrimSuffix(reason+"; "+b.Reason, "; ")
			*b = b.weakened(Estimated, b.Reason)
		}
	}
	if summed.running > busiest.running || summed.waiting > busiest.waiting {
		bound(&m.Concurrency.Basis, fmt.Sprintf(" (one host alone had %s running, and one %s waiting)", Float(busiest.running), Float(busiest.waiting)))
	}
	for reason, waiting := range summed.byReason {
		if waiting > busiest.byReason[reason] {
			bound(&m.QueueWaitingByReason.Basis, "")
			break
		}
	}
}

// outcome returns what the host saw in a phase, or in the whole cell for "".
func (h *member) outcome(label string) outcome {
	a := h.Readings
	switch p := a.phases.byLabel[label]; {
	case label == "" || h.Lost != "":
		return h.whole
	case p != nil:
		return a.phases.outcome(p).within(h.whole, &a.setup)
	case label != UnmarkedPhase || a.phases.current == nil:
		return h.unknown("its host has no such phase")
	}
	// A host has no unmarked phase when its engines did nothing before the first mark.
	idle := newSpan(&a.setup)
	for _, e := range a.cell.engines {
		idle.engines = append(idle.engines, e.fork())
	}
	o := idle.outcome(noSeries)
	o.machine = unknownMachine("its engines were idle, so it kept no figures for this phase")
	return o.within(h.whole, &a.setup)
}

// unknown returns an outcome of the host's engines in which nothing is known.
func (h *member) unknown(reason string) outcome {
	o := outcome{machine: unknownMachine(reason), load: loadTime{max: never}} // it may have worked at any time
	for _, e := range h.Readings.cell.engines {
		t := tally{figures: e.tally(&window{}).figures, phased: notCollected(reason)}
		for role := range t.figures {
			t.figures[role] = unknownFigure(reason)
		}
		o.engines = append(o.engines, engineOutcome{tally: t, machine: o.machine})
	}
	return o
}

// putEngines gives the host's engines in p their own series.
func (h *member) putEngines(p Phase) {
	own, recorded := h.phases[p.Label]
	for _, e := range h.Readings.setup.Engines {
		engine := p.Engines[h.qualify(e.Name)]
		if recorded {
			merged := engine.Metrics
			engine = own.Engines[e.Name]
			engine.Metrics = merged
		} else {
			engine.NativeCounterDeltas, engine.Inexact = map[string]Number{}, map[string]Inexact{}
		}
		if h.Lost != "" {
			engine.Kind = "unknown"
		}
		p.Engines[h.qualify(e.Name)] = engine
	}
}
