package delta

import (
	"cmp"
	"math"
	"slices"

	"cellmeter/internal/quantile"
)

// Histogram is what a classic histogram observed during a cell.
type Histogram struct {
	Count   Number      `json:"count"`
	Sum     *Number     `json:"sum"`
	Mean    *Number     `json:"mean"` // nil with no observations, as are the percentiles
	Buckets []Bucket    `json:"buckets"`
	P50     *Percentile `json:"p50"`
	P95     *Percentile `json:"p95"`
	P99     *Percentile `json:"p99"`
	// Inexact is set when observations may be missing. The figures describe those that were seen.
	Inexact Doubt `json:"inexact,omitempty"`
}

// Bucket is the number of observations up to a bound.
type Bucket struct {
	LE    string `json:"le"` // as the engine printed it
	Count Number `json:"count"`
}

// Percentile is a nearest-rank percentile. Min and Max hold its true value; nil is unbounded.
type Percentile struct {
	Estimate Number  `json:"estimate"`
	Min      *Number `json:"min"`
	Max      *Number `json:"max"`
}

// distribution is a Histogram that can still be added to others.
type distribution struct {
	buckets   []Bucket // the last is +Inf
	bounds    []float64
	sum       *Number
	doubt     Doubt
	estimator *quantile.Estimator // nil when only the totals are known
}

func (f *family) distribution(engine Doubt) distribution {
	var d distribution
	var total Number
	whole := f.count
	if last := len(f.buckets) - 1; last >= 0 && math.IsInf(f.buckets[last].bound, 1) && (whole == nil || f.buckets[last].track.intact()) {
		whole = f.buckets[last].track
	}
	infinity := "+Inf"
	for _, b := range f.buckets {
		// A bucket that missed part of the cell would misplace observations; its neighbour covers them.
		if math.IsInf(b.bound, 1) {
			infinity = b.track.series.label("le")
		} else if b.track.intact() || whole == nil || !whole.intact() {
			gain, _ := b.track.gain(engine)
			total = larger(total, gain)
			d.buckets, d.bounds = append(d.buckets, Bucket{b.track.series.label("le"), total}), append(d.bounds, b.bound)
		}
	}
	if d.doubt = DoubtBadLine; whole != nil {
		gain, inexact := whole.gain(engine)
		if total, d.doubt = larger(total, gain), ""; inexact != nil {
			d.doubt = inexact.Why
		}
	}
	d.buckets = append(d.buckets, Bucket{infinity, total})
	if f.sum != nil && (f.sum.intact() || whole != nil && !whole.intact()) {
		sum, _ := f.sum.gain(engine)
		d.sum = &sum
	}
	if !f.spoiled && slices.EqualFunc(f.fed, d.buckets, func(fed float64, b Bucket) bool { return fed == b.Count.Float64() }) {
		d.estimator = f.estimator
	}
	return d
}

// intact reports whether the series was read at both ends of the cell.
func (t *track) intact() bool { return t.present && !t.counter.lateBase }

func (d distribution) count() Number { return d.buckets[len(d.buckets)-1].Count }

// boundLargest returns a value that no observation exceeds. It needs the sum.
func (d distribution) boundLargest() float64 {
	var floorTotal, floor, below, topFloor, topCeiling float64
	for i, b := range d.buckets {
		ceiling := math.Inf(1)
		if i < len(d.bounds) {
			ceiling = d.bounds[i]
		}
		if count := b.Count.Float64() - below; count > 0 {
			floorTotal, topFloor, topCeiling = floorTotal+count*floor, floor, ceiling
		}
		below, floor = b.Count.Float64(), max(ceiling, 0)
	}
	return min(topCeiling, d.sum.Float64()-floorTotal+topFloor)
}

// plus adds two distributions over the bounds that they share.
func (d distribution) plus(other distribution) distribution {
	total := distribution{doubt: cmp.Or(d.doubt, other.doubt)}
	for i, bound := range d.bounds {
		if j := slices.Index(other.bounds, bound); j >= 0 {
			total.bounds = append(total.bounds, bound)
			total.buckets = append(total.buckets, Bucket{d.buckets[i].LE, d.buckets[i].Count.Add(other.buckets[j].Count)})
		}
	}
	total.buckets = append(total.buckets, Bucket{"+Inf", d.count().Add(other.count())})
	if d.sum != nil && other.sum != nil {
		total.sum = new(d.sum.Add(*other.sum))
	}
	if slices.Equal(d.bounds, other.bounds) && total.count().positive() {
		total.estimator = quantile.New(total.bounds)
		total.estimator.Merge(d.estimate())
		total.estimator.Merge(other.estimate())
	}
	return total
}

// frozen returns d with an estimator of its own.
func (d distribution) frozen() distribution {
	if live := d.estimator; live != nil {
		d.estimator = quantile.New(d.bounds)
		d.estimator.Merge(live)
	}
	return d
}

// estimate returns the estimator that followed the cell, or one that takes it as a single interval.
func (d distribution) estimate() *quantile.Estimator {
	if d.estimator != nil {
		return d.estimator
	}
	counts, below := make([]uint64, len(d.buckets)), Number{}
	for i, b := range d.buckets {
		counts[i], below = uint64(min(b.Count.Sub(below).Float64(), floatExactLimit)), b.Count
	}
	sum := math.NaN()
	if d.sum != nil {
		sum = d.sum.Float64()
	}
	estimator := quantile.New(d.bounds)
	estimator.Add(counts, sum, 0)
	return estimator
}

func (d distribution) histogram() Histogram {
	h := Histogram{Count: d.count(), Sum: d.sum, Buckets: d.buckets, Inexact: d.doubt}
	if h.Count.Float64() < 1 {
		return h
	}
	if d.sum != nil {
		h.Mean = new(Float(d.sum.Float64() / h.Count.Float64()))
	}
	if q := d.estimate().Quantiles(0.5, 0.95, 0.99); q != nil {
		h.P50, h.P95, h.P99 = percentile(q[0]), percentile(q[1]), percentile(q[2])
	}
	return h
}

func percentile(q quantile.Quantile) *Percentile {
	bound := func(f float64) *Number {
		if math.IsInf(f, 0) {
			return nil
		}
		return new(Float(f))
	}
	return &Percentile{Float(q.Estimate), bound(q.Min), bound(q.Max)}
}
