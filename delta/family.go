package delta

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"cellmeter/internal/quantile"
)

// family is the series of one histogram or summary, which are reset together.
type family struct {
	buckets    []familyBucket // by bound
	count, sum *track
	changed    bool

	// The estimator learns from each scrape interval. It is dropped if the buckets change under it.
	estimator *quantile.Estimator
	spoiled   bool
	fed       []float64 // the cumulative gain of each bucket that the estimator has had
	fedSum    float64
	interval  []uint64
}

type familyBucket struct {
	bound float64
	track *track
}

func (f *family) adopt(t *track) {
	switch t.kind {
	case kindCount:
		f.count = t
	case kindSum:
		f.sum = t
	default:
		bound, err := strconv.ParseFloat(t.series.label("le"), 64)
		if err != nil || !Float(bound).Finite() && !math.IsInf(bound, 1) {
			return
		}
		i, _ := slices.BinarySearchFunc(f.buckets, bound, func(b familyBucket, bound float64) int { return cmp.Compare(b.bound, bound) })
		f.buckets = slices.Insert(f.buckets, i, familyBucket{bound, t})
		f.spoiled = f.estimator != nil
	}
}

func (f *family) wasReset(tb *table) bool {
	if f.count != nil && tb.falls(f.count) || slices.ContainsFunc(f.buckets, func(b familyBucket) bool { return tb.falls(b.track) }) {
		return true
	}
	if f.sum == nil || !tb.falls(f.sum) {
		return false
	}
	// A sum also falls by a negative observation, but only if there was one.
	witness := f.count
	if len(f.buckets) > 0 && f.buckets[0].bound >= 0 {
		witness = f.buckets[0].track
	}
	return witness != nil && tb.readable(witness) && witness.next.Value == witness.last.Value
}

func (f *family) startOver() {
	for _, t := range f.members() {
		t.startOver(DoubtReset)
	}
}

func (f *family) members() []*track {
	members := []*track{f.count, f.sum}
	for _, b := range f.buckets {
		members = append(members, b.track)
	}
	return slices.DeleteFunc(members, func(t *track) bool { return t == nil })
}

// observe gives the estimator what was observed since it was last fed.
func (f *family) observe() {
	n := len(f.buckets)
	if !f.changed || f.spoiled || n == 0 || !math.IsInf(f.buckets[n-1].bound, 1) {
		return
	}
	f.changed = false
	if len(f.fed) != n {
		f.fed, f.interval = make([]float64, n), make([]uint64, n)
	}
	below := 0.0
	for i, b := range f.buckets {
		gained := b.track.roughGain() - f.fed[i]
		if !b.track.present || gained < below || gained >= floatExactLimit {
			return // a torn scrape; the next one carries these observations
		}
		f.interval[i], below = uint64(gained-below), gained
	}
	if below == 0 {
		return
	}
	if f.estimator == nil {
		bounds := make([]float64, n-1)
		for i := range bounds {
			bounds[i] = f.buckets[i].bound
		}
		f.estimator = quantile.New(bounds)
	}
	for i, b := range f.buckets {
		f.fed[i] = b.track.roughGain()
	}
	sum, off := math.NaN(), 0.0
	if f.sum != nil && f.sum.present && !f.sum.counter.lateBase {
		sum = f.sum.roughGain() - f.fedSum
		off = 4e-16*math.Abs(f.sum.last.Value.Float64())*below + 2*f.sum.counter.rounding.off(f.sum.last).Float64()
	}
	if f.fedSum = math.NaN(); f.sum != nil && f.sum.present {
		f.fedSum = f.sum.roughGain()
	}
	f.estimator.Add(f.interval, sum, off)
}

// key is the family's name and labels as the engine printed them, without le.
func (f *family) key() string {
	t := f.members()[0]
	key := strings.Replace(t.series.Key, t.series.Name, strings.TrimSuffix(t.series.Name, kindSuffix[t.kind]), 1)
	if t.kind == kindBucket {
		le := `le="` + t.series.label("le") + `"`
		key = strings.NewReplacer("{"+le+"}", "", "{"+le+",", "{", ","+le, "").Replace(key)
	}
	return key
}
