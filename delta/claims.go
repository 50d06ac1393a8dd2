package delta

import (
	"maps"
	"slices"
	"strings"
)

// expected returns the client's totals: those of its results, unless the user gave others.
func (a *Accumulator) expected() Expect { return a.client.expect().with(a.setup.Expect) }

// applyClientOutcomes adds what the client saw of refusals and failures to the engines' counts.
func (a *Accumulator) applyClientOutcomes(t *tally, checked []Expectation) {
	t.figures = maps.Clone(t.figures)
	refused := a.setup.Expect.RefusedRequests
	// A client that reports more successes than the engine had has taken errors for successes.
	isOvercounted := slices.ContainsFunc(checked, func(e Expectation) bool { return e.Metric == metricRequests && e.Outcome == TooFew })
	if refused == nil && !isOvercounted {
		refused = a.client.expect().RefusedRequests
	}
	var served ClientTotals
	if a.client.unusable() == "" {
		served = a.client.served()
	}
	t.raiseMin(roleRefused, served.Refused, "the client saw these refusals, and other failures whose cause it does not give")
	if refused != nil {
		t.setRefusals(*refused)
	}
	t.raiseMin(roleFailed, served.Failed-served.ClientSide, "the client saw more errors than the engine counted")

	// What the engine counted as no error and no abort can have been either, inside a stream or in front of the engine.
	errors, _ := t.figures[roleErrors].Bounds()
	aborts, _ := t.figures[roleAborted].Bounds()
	uncounted := Float(float64(served.Refused + served.Failed + served.Unexplained)).Sub(errors).Sub(aborts)
	uncounted = smaller(uncounted, Float(float64(served.Unexplained)))
	if refused == nil && t.figures[roleErrors].Known() {
		const reason = "the client had failures that the engine did not count, and it does not give their cause"
		t.figures[roleRefused] = t.figures[roleRefused].extendMax(uncounted, reason)
		t.figures[roleFailed] = t.figures[roleFailed].ensureRange(uncounted, reason)
	}
}

// ensureRange makes the upper bound of a count at least amount above its lower bound.
func (f Figure) ensureRange(amount Number, reason string) Figure {
	low, high := f.Bounds()
	if high == nil {
		return f
	}
	return f.extendMax(low.Add(amount).Sub(*high), reason)
}

// raiseMin raises a count to what the client saw for sure.
func (t *tally) raiseMin(role Role, count int64, reason string) {
	least := Float(float64(count))
	low, high := t.figures[role].Bounds()
	if low.Cmp(least) >= 0 {
		return
	}
	if high != nil && high.Cmp(least) < 0 {
		high = nil
	}
	t.figures[role] = bounded(least, high, "the client", reason)
}

// setRefusals settles the refusals by the client's count, unless the engine proves more.
func (t *tally) setRefusals(count int64) {
	refused := measuredFigure(Float(float64(count)), "the client")
	if low, _ := t.figures[roleRefused].Bounds(); low.Cmp(*refused.Value) > 0 {
		return
	}
	t.figures[roleRefused] = refused
	if t.figures[roleErrors].Status != Partial && t.figures[roleErrors].Known() {
		t.figures[roleFailed] = failures(t.figures[derivedSureFailures], t.figures[roleErrors], refused)
		if low, high := t.figures[roleAborted].Bounds(); high != nil { // the rest may have failed inside a stream
			t.figures[roleFailed] = t.figures[roleFailed].extendMax(high.Sub(low), t.figures[roleAborted].Reason)
		}
	}
}

// withClient adds what only the load generator knows.
func (m Metrics) withClient(client *ClientReading, figures ClientMetrics) Metrics {
	m.ClientMetrics = figures
	clientMax, requested, basis := client.concurrency()
	if clientMax == nil && requested == nil {
		return m
	}
	both := Concurrency{ClientMax: clientMax, Requested: requested}
	if engine := m.Concurrency.Observation; engine != nil {
		both.EngineMax, both.WaitingMax = engine.EngineMax, engine.WaitingMax
	}
	if clientMax == nil { // it is left out, and the engine's peaks are no less sure for that
		basis = m.Concurrency.Basis
	}
	m.Concurrency = Observed[Concurrency]{weakest(m.Concurrency.Basis, basis), &both}
	if !m.Concurrency.Known() {
		m.Concurrency.Status = Partial
	}
	return m
}

func (a *Accumulator) clientFindings() (found []Finding) {
	switch {
	case a.client == nil:
		return nil
	case a.client.Error != "":
		return []Finding{finding(BadResults, "the client's results could not be used, so nothing was reconciled with them: %s", a.client.Error)}
	case a.resultsPredate:
		found = append(found, finding(BadResults, "the results file was last written before the cell began, so it may be another cell's. Check where the load generator writes."))
	}
	strangers := slices.DeleteFunc(slices.Sorted(maps.Keys(a.client.workers())), func(name string) bool { _, known := a.index[name]; return known })
	if len(strangers) > 0 && (len(a.index) > 1 || len(a.client.Workers) > 1) {
		found = append(found, finding(BadResults, "the results name workers that are no engine of this cell (%s), so those were not reconciled one by one. Name them with --engine NAME=URL.", strings.Join(strangers, ", ")))
	}
	return found
}
