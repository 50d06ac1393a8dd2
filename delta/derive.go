package delta

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Summary derives the summary of the readings so far. More may be added afterwards.
func (a *Accumulator) Summary() Summary {
	twins, cell := a.twins(), a.cell.outcome(allSeries)
	whole, checked := a.describe(cell, twins, allSeries, a.setup.Phase == "")
	s := Summary{
		Schema: Schema, Derivation: Derivation, Cell: a.setup.Cell, Labels: map[string]string{}, Phase: a.setup.Phase,
		StartedAt: a.startedAt, DurationSeconds: whole.DurationSeconds, Notes: a.setup.GPU.Notes, Command: a.stop.Command, Expectations: checked,
		Metrics: whole.Metrics, Engines: whole.Engines, Phases: []Phase{}, Sampling: a.sampling(), Evidence: []EvidenceFile{},
	}
	maps.Copy(s.Labels, a.setup.Labels)
	maps.Copy(s.Labels, a.stop.Labels)
	client := a.client.metrics()
	if s.Metrics.ClientMetrics = client; a.setup.Phase == "" {
		s.Metrics = s.Metrics.withClient(a.client, client)
	}
	if a.client != nil {
		s.Notes = slices.Concat(s.Notes, a.client.Notes)
	}
	results := s.Metrics
	for _, p := range a.phases.list {
		selected := p.label == a.setup.Phase
		part, checked := a.describe(a.phases.outcome(p).within(cell, &a.setup), twins, p.detail, selected)
		if part.Label = p.label; selected {
			s.Expectations, part.Metrics = checked, part.Metrics.withClient(a.client, client)
			// Only the client may have seen these.
			if part.Metrics.RefusedRequests.certain() != nil && results.RefusedRequests.certain() == nil {
				results.RefusedRequests = part.Metrics.RefusedRequests
			}
			if failed := part.Metrics.FailedRequests; failed.isPositive() && !results.FailedRequests.isPositive() {
				results.FailedRequests = failed
			}
		}
		s.Phases = append(s.Phases, part)
	}
	s.Findings = append([]Finding{}, slices.Concat(
		a.engineFindings(cell, twins), a.cellFindings(), a.phases.findings(), a.clientFindings(), mismatches(s.Expectations),
		results.results(), a.cell.gpu.findings(), a.cell.host.findings())...)
	order := Codes()
	slices.SortStableFunc(s.Findings, func(x, y Finding) int { return slices.Index(order, x.Code) - slices.Index(order, y.Code) })
	s.Valid = !slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Code.Invalidates() })
	return s
}

// describe words an outcome. The client's claims apply to the selected one.
func (a *Accumulator) describe(o outcome, twins []int, d detail, selected bool) (p Phase, checked []Expectation) {
	p = Phase{Sparse: d != allSeries, Engines: map[string]EngineSummary{}}
	if a.start.Kind != "" && (o.elapsed > 0 || !a.setup.Offline) {
		p.DurationSeconds = seconds(o.elapsed)
	}
	loadSeconds := o.load.figure(p.DurationSeconds != nil)
	metrics := func(t tally, machine machineFigures) Metrics {
		if p.Sparse {
			return t.counts()
		}
		return t.metrics(machine, loadSeconds)
	}
	all := a.total(o, twins)
	if selected {
		reconciled := a.reconcile(o, all)
		checked = reconciled.expectations
		a.applyClientOutcomes(&all, checked)
		p.Metrics = metrics(all, o.machine)
		reconciled.applyTo(&p.Metrics)
	} else {
		p.Metrics = metrics(all, o.machine)
	}
	for i, e := range a.cell.engines {
		engine := o.engines[i].series.summary()
		engine.Kind, engine.URL = e.dialect.Kind, e.setup.URL
		if len(o.engines) > 1 {
			engine.Metrics = metrics(o.engines[i].tally, o.engines[i].machine)
		} else if !p.Sparse {
			engine.Metrics = p.Metrics
		}
		p.Engines[e.setup.Name] = engine
	}
	return p, checked
}

// twins gives, for each engine, the index of an earlier one that is the same engine, or -1.
func (a *Accumulator) twins() []int {
	twins := make([]int, len(a.cell.engines))
	for i, e := range a.cell.engines {
		twins[i] = slices.IndexFunc(a.cell.engines[:i], func(earlier *engineFold) bool { return sameEngine(earlier, e) })
	}
	return twins
}

// total adds up the engines, each once.
func (a *Accumulator) total(o outcome, twins []int) tally {
	var names []string
	var tallies []tally
	var largest load
	for i, e := range o.engines {
		if twins[i] < 0 {
			names, tallies = append(names, a.setup.Engines[i].Name), append(tallies, e.tally)
			largest.raise(e.tally.peak)
		}
	}
	if len(tallies) == len(o.engines) || len(tallies) == 1 {
		return total(names, tallies, o.joint)
	}
	all := total(names, tallies, largest)
	for _, role := range []Role{roleRunning, roleWaiting, roleWaitingByReason} {
		all.figures[role] = Figure{Basis: all.figures[role].weakened(Estimated, "the peak of the busiest engine, since the sum would count one twice")}
	}
	return all
}

func (a *Accumulator) sampling() map[string]Sampling {
	sampling := map[string]Sampling{}
	for _, e := range a.cell.engines {
		sampling["engine/"+e.setup.Name] = e.sampling.summary(a.setup.Offline)
	}
	for source, fold := range map[string]*samplingFold{"gpu": &a.cell.gpuSampling, "host": &a.cell.hostSampling} {
		if fold.samples+fold.failures > 0 {
			sampling[source] = fold.summary(a.setup.Offline)
		}
	}
	return sampling
}

func (a *Accumulator) engineFindings(cell outcome, twins []int) (found []Finding) {
	for i, e := range a.cell.engines {
		name := e.setup.Name
		own := e.findings(slices.Contains(a.start.Moving, name), slices.Contains(a.end.Moving, name))
		own = append(own, cell.engines[i].tally.listContradictions()...)
		if twins[i] >= 0 {
			own = append(own, finding(DuplicateEngine, "it is the same engine as %s, and the totals count it once. Give each engine one --engine.", a.setup.Engines[twins[i]].Name))
		}
		for _, f := range own {
			if f.Engine = name; len(twins) > 1 {
				f.Message = name + ": " + f.Message
			}
			found = append(found, f)
		}
	}
	return found
}

func (a *Accumulator) cellFindings() (found []Finding) {
	if signal := cmp.Or(a.stop.Signal, a.end.Signal); signal != "" {
		found = append(found, finding(Interrupted, "the cell was cut short by %s; the figures cover the work up to then.", signal))
	} else if a.end.Kind == "" {
		found = append(found, finding(Interrupted, "the cell was never ended; the figures cover the readings that were stored."))
	}
	if a.stop.Kind != "" && a.start.Kind == "" {
		found = append(found, finding(Interrupted, "the cell's first readings are missing, so every delta is a lower bound. Its folder was damaged while it was open; record it again."))
	}
	if len(a.overlaps) > 0 {
		found = append(found, finding(Overlapped, "the cell overlapped with %s, so its figures include any work that was sent for those.", strings.Join(a.overlaps, ", ")))
	}
	if a.resumes > 0 {
		found = append(found, finding(Gap, "the recorder had %s during the cell, so peaks may be too low. The deltas are whole unless another finding says otherwise.", plural(a.resumes, "restart")))
	}
	if label := a.setup.Phase; label != "" && a.phases.byLabel[label] == nil {
		found = append(found, finding(Mismatch, "the cell has no phase %q. Start it with 'cellmeter mark', or leave out --phase.", label))
	}
	return found
}
