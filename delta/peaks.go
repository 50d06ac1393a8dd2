package delta

import "cmp"

// foldPeaks takes in the folded page. An idle engine's gauges can hold whatever earlier work left in them, so they do not count.
func (e *engineFold) foldPeaks(isSettling bool) {
	if !e.underLoad {
		return
	}
	// Of the scrapes taken while settling only one counts: the others say as little about the work.
	if !isSettling || !e.sampledSettling {
		e.loadSampleCount++
	}
	e.sampledSettling = isSettling
	e.peak.raise(e.load)
	if usage, ok := e.readKVUsage(); ok && (e.peakKVUsage == nil || usage > *e.peakKVUsage) {
		e.peakKVUsage = &usage
	}
}

// readKVUsage leaves out a process that has not refreshed its gauge in this span, when another has.
func (e *engineFold) readKVUsage() (usage float64, ok bool) {
	s := e.roles[roleKVUsage]
	if s == nil || len(s.groups) < 2 || len(s.terms()) > 0 {
		return s.level(&e.table, true)
	}
	refreshed := *s
	refreshed.groups = nil
	for _, group := range s.groups {
		if stats := &group[0].gauge.stats; stats.Min != stats.Max {
			refreshed.groups = append(refreshed.groups, group)
		}
	}
	if len(refreshed.groups) == 0 {
		return 0, false
	}
	return refreshed.level(&e.table, true)
}

func (e *engineFold) peakOf(role Role) Figure {
	level := e.levels[role]
	if level == nil {
		return unknownFigure(e.lacks(role))
	}
	// Counts are in e.peak, and only their basis is given here.
	f := Figure{Basis: peakBasis(e.loadSampleCount), Value: &Number{}}
	sawRequests := e.peak.running > 0 || e.peak.waiting > 0
	switch {
	case e.isIdleThroughout() && role == roleKVUsage && level.stats.Max.positive():
		return unknownFigure("the engine had no work, so its KV cache use is what earlier work left")
	case e.isIdleThroughout():
		f.Basis = peakBasis(min(level.samples, e.samplesAtWork+1))
	case e.loadSampleCount == 0, !sawRequests && e.levels[roleRunning] != nil:
		return unknownFigure("the counters show work that no sample saw")
	case role == roleKVUsage && e.peakKVUsage == nil:
		return unknownFigure("no sample under load had a new reading of it")
	case role == roleKVUsage:
		f.Value = new(Float(*e.peakKVUsage))
	}
	f.Source = e.roles[role].printedName()
	if reason := cmp.Or(e.dialect.LaggingGauges, e.roles[role].Estimate); reason != "" {
		f.Basis = f.weakened(Estimated, reason)
	}
	if e.lost {
		f.Basis = f.weakened(Estimated, doubtReasons[DoubtEngineLost])
	}
	if e.sampling.failures > 0 || e.sampling.stalled(e.interval) || e.table.churn.needed {
		f.Basis = f.weakened(Estimated, peakWithGap)
	}
	return f
}

func (e *engineFold) isIdleThroughout() bool { return !e.activity.started && e.loadSampleCount == 0 }
