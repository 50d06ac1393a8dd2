// Package quantile gives nearest-rank percentiles of a classic Prometheus
// histogram from what it gained in each scrape interval.
//
// The bounds come from the bucket counts alone. A scrape can fall between an
// exporter's updates of _sum and of a bucket without leaving a trace, so sums
// only steer the estimate: they are repaired (window.go), kept in bounded
// memory (sample.go), fitted with a mean and a variance for each bucket
// (prior.go, drift.go, fit.go) and shared out among their observations (shape.go,
// modes.go).
package quantile

import (
	"math"
	"math/bits"
	"slices"
)

// Quantile is an estimate with hard bounds on the true nearest-rank value.
type Quantile struct {
	// Estimate is finite and within [Min, Max].
	Estimate float64
	// Min is the bucket's lower edge. In the first bucket it is 0 if that
	// bucket's bound is positive and no sum shows negative observations, else -Inf.
	Min float64
	// Max is the bucket's upper edge, +Inf in the last bucket.
	Max float64
}

// Estimator collects the intervals of one histogram. It is not safe to change
// while another goroutine uses it.
type Estimator struct {
	bounds []float64
	counts []uint64 // of each bucket, held included; nil until something is added
	held   window   // the latest interval, which the next one may yet repair
	sample sample   // the intervals before it

	negativeSum bool // a sum fell, which only negative observations cause
	shortSum    bool // a sum was too small for its counts: negative observations, or a tear
}

// New takes ascending finite upper bounds; a +Inf bucket is implied after them.
func New(bounds []float64) *Estimator {
	return &Estimator{bounds: slices.Clone(bounds)}
}

// Add records one interval: each bucket's own gain (len(bounds)+1 of them, not
// cumulative, not retained), the gain of _sum (NaN when unknown), and how far
// that gain may be off.
func (e *Estimator) Add(counts []uint64, sum, sumError float64) {
	next := window{counts: counts, sum: sum, sumError: math.Abs(sumError)}
	for _, c := range counts {
		next.total += c
	}
	if next.total == 0 && !(math.Abs(sum) > next.sumError) {
		return
	}
	e.count(counts)
	e.negativeSum = e.negativeSum || sum+next.sumError < 0
	e.hold(next)
}

func (e *Estimator) count(counts []uint64) {
	if e.counts == nil {
		e.counts = make([]uint64, len(e.bounds)+1)
	}
	for b, c := range counts {
		e.counts[b] += c
	}
}

// Merge adds other's observations and leaves other unchanged. It does nothing
// and returns false if the bounds differ.
func (e *Estimator) Merge(other *Estimator) bool {
	if !slices.Equal(e.bounds, other.bounds) {
		return false
	}
	if other.counts == nil {
		return true
	}
	other = other.settled()
	e.count(other.counts)
	e.negativeSum = e.negativeSum || other.negativeSum
	e.shortSum = e.shortSum || other.shortSum
	for in, groups := range other.sample.all() {
		e.sample.makeRoom(len(groups), e.counts)
		e.sample.groups = append(e.sample.groups, groups...)
		e.sample.intervals = append(e.sample.intervals, in)
	}
	return true
}

// settled returns a read-only view of e with the held interval in the sample.
func (e *Estimator) settled() *Estimator {
	view := *e
	view.sample.intervals = slices.Clone(e.sample.intervals)
	view.sample.groups = slices.Clone(e.sample.groups)
	view.release()
	return &view
}

// Quantiles returns a result for each q in [0, 1], or nil with no observations.
// It does not change e.
func (e *Estimator) Quantiles(qs ...float64) []Quantile {
	var total uint64
	for _, c := range e.counts {
		total += c
	}
	if total == 0 {
		return nil
	}
	e = e.settled()
	model := fit(e)
	shapes := make([]shape, len(e.counts))
	results := make([]Quantile, len(qs))
	for i, q := range qs {
		b, rank := 0, nearestRank(q, total)
		for ; rank > e.counts[b]; b++ {
			rank -= e.counts[b]
		}
		if shapes[b] == nil {
			shapes[b] = model.shape(b)
		}
		// The median position of the rank-th smallest of that many draws.
		estimate := shapes[b].at((float64(rank) - 1.0/3) / (float64(e.counts[b]) + 1.0/3))
		if !isFinite(estimate) { // squares of values near the float64 limit overflow
			estimate = 0
		}
		lo, hi := e.edges(b)
		results[i] = Quantile{Estimate: min(max(estimate, lo), hi), Min: lo, Max: hi}
		if b == 0 && e.shortSum {
			results[i].Min = math.Inf(-1)
		}
	}
	return results
}

// edges returns the range that bucket b's observations are taken to lie in.
func (e *Estimator) edges(b int) (lo, hi float64) {
	lo, hi = math.Inf(-1), math.Inf(1)
	if b < len(e.bounds) {
		hi = e.bounds[b]
	}
	if b > 0 {
		lo = e.bounds[b-1]
	} else if len(e.bounds) > 0 && hi > 0 && !e.negativeSum {
		lo = 0
	}
	return lo, hi
}

// nearestRank returns ceil(q*n) within [1, n]. It reads q as a decimal of 12
// places, because in floating point 0.07*100 is above 7.
func nearestRank(q float64, n uint64) uint64 {
	const scale = 1e12
	if !(q > 0) {
		return 1
	}
	parts := math.Round(min(q, 1) * scale)
	if parts/scale > q {
		parts--
	}
	hi, lo := bits.Mul64(uint64(parts), n)
	rank, remainder := bits.Div64(hi, lo, scale)
	if remainder > 0 {
		rank++
	}
	return max(rank, 1)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func square(x float64) float64 { return x * x }
