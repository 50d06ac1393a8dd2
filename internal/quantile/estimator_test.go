package quantile

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"
)

var inf = math.Inf(1)

func wantNear(t *testing.T, got Quantile, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got.Estimate-want) <= tolerance*math.Abs(want)) {
		t.Errorf("got %+v, want an estimate within %v%% of %v", got, 100*tolerance, want)
	}
}

func TestNearestRank(t *testing.T) {
	for _, c := range []struct {
		q       float64
		n, want uint64
	}{
		{0.95, 20, 19}, {0.99, 100, 99}, {0.07, 100, 7}, {0.5, 9, 5}, {0.99, 101, 100}, {2.0 / 3, 3, 2},
		{0, 5, 1}, {1e-20, 5, 1}, {1, 5, 5}, {-1, 5, 1}, {2, 5, 5}, {math.NaN(), 5, 1},
		{0.99, 1e18 + 1, 99e16 + 1}, {1, math.MaxUint64, math.MaxUint64},
	} {
		if got := nearestRank(c.q, c.n); got != c.want {
			t.Errorf("nearestRank(%v, %d) = %d, want %d", c.q, c.n, got, c.want)
		}
	}
}

func TestNoObservationsGiveNil(t *testing.T) {
	e := New([]float64{1})
	e.Add([]uint64{0, 0}, 0, 0)
	e.Add([]uint64{0, 0}, 3, 0)
	if got := e.Quantiles(0.5); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestSingleObservationsAreExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	intervals := make([][]float64, maxGroups)
	for i := range intervals {
		intervals[i] = []float64{logUniform(r, 1e-5, 1e5)}
	}
	e, values := record(e2eBounds, intervals[:1000]...), sortedValues(intervals)
	e.Merge(record(e2eBounds, intervals[1000:]...))
	qs := []float64{0, 0.07, 0.5, 0.95, 0.99, 0.999, 1}
	for i, got := range e.Quantiles(qs...) {
		wantNear(t, got, truth(values, qs[i]), 0)
	}
}

func TestSumsAndBounds(t *testing.T) {
	type gain struct {
		counts        []uint64
		sum, sumError float64
	}
	for name, c := range map[string]struct {
		bounds []float64
		gains  []gain
		want   Quantile // the minimum
	}{
		"first bucket":             {[]float64{1}, []gain{{[]uint64{1, 0}, 0.25, 0}}, Quantile{0.25, 0, 1}},
		"last bucket":              {[]float64{1}, []gain{{[]uint64{0, 1}, 70, 0}}, Quantile{70, 1, inf}},
		"no bounds":                {nil, []gain{{[]uint64{1}, 7, 0}}, Quantile{7, -inf, inf}},
		"zero bound":               {[]float64{0}, []gain{{[]uint64{1, 0}, 0, 0}}, Quantile{0, -inf, 0}},
		"negative observation":     {[]float64{1}, []gain{{[]uint64{1, 0}, -4, 0}}, Quantile{-4, -inf, 1}},
		"sum rounded past an edge": {[]float64{1}, []gain{{[]uint64{1, 0}, 1.001, 0.005}}, Quantile{1, 0, 1}},
		"sum before its count": {
			[]float64{1}, []gain{{[]uint64{0, 0}, 0.25, 0}, {[]uint64{0, 0}, 0, 0}, {[]uint64{1, 0}, 0, 0}}, Quantile{0.25, 0, 1},
		},
		"count before its sum": {[]float64{1}, []gain{{[]uint64{0, 1}, 0, 0}, {[]uint64{0, 0}, 3, 0}}, Quantile{3, 1, inf}},
		"sum that never gets a count": {
			[]float64{1}, []gain{{[]uint64{0, 0}, 9, 0}, {[]uint64{1, 0}, 0.25, 0}}, Quantile{0.25, 0, 1},
		},
	} {
		e := New(c.bounds)
		for _, g := range c.gains {
			e.Add(g.counts, g.sum, g.sumError)
		}
		if got := e.Quantiles(0)[0]; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestShortSumOpensTheFirstBucketUnlessATearExplainsIt(t *testing.T) {
	bounds := []float64{1, 10, 100}
	if got := record(bounds, []float64{-5, 12}).Quantiles(0)[0]; got.Min != -inf {
		t.Errorf("hidden negative observation: got %+v", got)
	}
	e := New(bounds)
	e.Add([]uint64{0, 0, 1, 0}, 20+20, 0)
	e.Add([]uint64{1, 0, 1, 0}, 0.5, 0)
	got := e.Quantiles(0, 0.5)
	if got[0].Min != 0 {
		t.Errorf("tear: got %+v", got[0])
	}
	wantNear(t, got[1], 20, 0.25)
}

func TestUselessSumsLeaveTheEstimateInsideTheBucket(t *testing.T) {
	for _, c := range [][2]float64{{math.NaN(), 0}, {inf, 0}, {1e9, 0}, {0, 0}, {1999, 1e6}} {
		e := New([]float64{10, 20})
		e.Add([]uint64{0, 100, 0}, c[0], c[1])
		wantNear(t, e.Quantiles(0.5)[0], 15, 0.1)
	}
}

func TestLastBucketFollowsTheSums(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	draw, intervals := lognormal(r, 0.1), make([][]float64, 50)
	for i := range 500 {
		intervals[i%50] = append(intervals[i%50], 3000*draw(0))
	}
	values := sortedValues(intervals)
	for i, got := range record(tokenBounds, intervals...).Quantiles(percentiles...) {
		wantNear(t, got, truth(values, percentiles[i]), 0.08)
	}
}

func TestMillionsOfObservationsInEachInterval(t *testing.T) {
	e, r := New(tokenBounds), rand.New(rand.NewPCG(3, 3))
	counts := make([]uint64, len(tokenBounds)+1)
	for range scrapes {
		counts[2] = 20e6 + r.Uint64N(10e6)
		n := float64(counts[2])
		e.Add(counts, 0.03*n+0.001*math.Sqrt(n)*r.NormFloat64(), 0)
	}
	got := e.Quantiles(0.5, 0.99)
	wantNear(t, got[0], 0.03, 0.01)
	wantNear(t, got[1], 0.03+2.33*0.001, 0.05)
}

// day returns 24 hours of scrapes in which latency doubles.
func day(perInterval int) [][]float64 {
	r := rand.New(rand.NewPCG(4, 4))
	draw, intervals := lognormal(r, 0.5), make([][]float64, 86400)
	for i := range intervals {
		for range perInterval {
			intervals[i] = append(intervals[i], 30*(1+float64(i)/86400)*draw(0))
		}
	}
	return intervals
}

func TestLongCellStaysSmallAccurateAndDeterministic(t *testing.T) {
	for _, perInterval := range []int{1, 3} {
		intervals := day(perInterval)
		e, values := record(e2eBounds, intervals...), sortedValues(intervals)
		size := cap(e.sample.intervals)*int(unsafe.Sizeof(interval{})) + cap(e.sample.groups)*int(unsafe.Sizeof(group{}))
		if t.Logf("%d bytes", size); size > 150_000 {
			t.Errorf("the sample takes %d bytes", size)
		}
		got := e.Quantiles(percentiles...)
		for i, q := range percentiles {
			wantNear(t, got[i], truth(values, q), 0.05)
		}
		if diff := cmp.Diff(got, record(e2eBounds, intervals...).Quantiles(percentiles...)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestQuantilesAndMergeChangeNothingTheyRead(t *testing.T) {
	intervals := day(3)[:3000]
	read, untouched := record(e2eBounds, intervals...), record(e2eBounds, intervals...)
	read.Quantiles(percentiles...)
	total := New(e2eBounds)
	if !total.Merge(read) || !total.Merge(total) || !total.Merge(New(e2eBounds)) {
		t.Error("equal bounds were refused")
	}
	if read.Merge(record(slices.Concat(e2eBounds[1:], []float64{1e4}), intervals[0])) {
		t.Error("other bounds were merged")
	}
	options := cmp.AllowUnexported(Estimator{}, window{}, sample{}, interval{}, group{}, rand.PCG{})
	if diff := cmp.Diff(untouched, read, options); diff != "" {
		t.Error(diff)
	}
}
