package quantile

import "math"

// window is one scrape interval, or neighbours joined to undo a torn scrape.
type window struct {
	counts        []uint64
	total         uint64
	sum, sumError float64
	least, most   float64 // the sums that the counts allow
}

func (w window) slack() float64 { return w.sumError + 1e-9*math.Abs(w.sum) }

func (w window) short() bool { return w.sum+w.slack() < w.least }

// feasible is false for an unknown sum too.
func (w window) feasible() bool {
	return isFinite(w.sum) && !w.short() && w.sum-w.slack() <= w.most
}

// hold makes next the held window. A torn scrape moves part of a sum across
// the boundary of two intervals, so joining them gives a true sum again.
func (e *Estimator) hold(next window) {
	for b, c := range next.counts {
		if c > 0 {
			lo, hi := e.edges(b)
			next.least += float64(c) * lo
			next.most += float64(c) * hi
		}
	}
	held := e.held
	joined := window{
		counts: held.counts, total: held.total + next.total,
		sum: held.sum + next.sum, sumError: held.sumError + next.sumError,
		least: held.least + next.least, most: held.most + next.most,
	}
	if held.counts != nil && torn(held, next, joined) {
		for b, c := range next.counts {
			joined.counts[b] += c
		}
		e.held = joined
		return
	}
	e.release()
	next.counts = append(held.counts[:0], next.counts...)
	e.held = next
}

func torn(held, next, joined window) bool {
	if held.feasible() {
		// A sum with no count waits for the count that follows it.
		return next.total > 0 && !next.feasible() && joined.feasible()
	}
	// Two bad sums in a row may be the start of a run of tears.
	return joined.feasible() || !next.feasible() && isFinite(joined.sum)
}

// release moves the held window to the sample, without its sum if that is
// still impossible.
func (e *Estimator) release() {
	w := e.held
	e.held = window{}
	if w.total == 0 {
		return
	}
	e.shortSum = e.shortSum || w.counts[0] > 0 && w.short()
	if !w.feasible() {
		w.sum, w.sumError = 0, math.Inf(1)
	}
	e.sample.add(w, e.counts)
}
