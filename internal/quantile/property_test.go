package quantile

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestBoundsHoldTheTrueValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scale := rapid.SampledFrom([]float64{1, 1, 1e-6, 1e9, 1e-200, 1e200}).Draw(t, "scale")
		least := rapid.SampledFrom([]int{0, -40}).Draw(t, "least")
		// Whole numbers land on the edges often.
		number := rapid.Map(rapid.IntRange(least, 60), func(n int) float64 { return float64(n) * scale })
		bounds := rapid.SliceOfNDistinct(number, 0, 8, rapid.ID).Draw(t, "bounds")
		slices.Sort(bounds)
		intervals := rapid.SliceOfN(rapid.SliceOfN(number, 0, 12), 1, 30).Draw(t, "intervals")
		values := sortedValues(intervals)
		if len(values) == 0 {
			t.Skip("no observations")
		}
		if values[0] < 0 { // negative observations count only once a sum shows one
			intervals = append(intervals, values[:1])
			values = sortedValues(intervals)
		}

		e, part := New(bounds), New(bounds)
		var early float64 // of this interval's sum, what the one before took
		for i, observed := range intervals {
			counts, sum := observe(bounds, observed...)
			sum, early = sum-early, 0
			if i < len(intervals)-1 {
				switch next := intervals[i+1]; rapid.IntRange(0, 9).Draw(t, "mishap") {
				case 1:
					if len(next) > 0 && i < len(intervals)-2 {
						early = next[0]
					}
				case 2:
					sum = math.NaN()
				case 3:
					sum += 1000 * scale
				case 4:
					e.Merge(part)
					part = New(bounds)
				}
			}
			part.Add(counts, sum+early, 1e-9*scale)
		}
		e.Merge(part)

		qs := []float64{0, 0.01, 0.07, 0.25, 0.5, 0.51, 0.9, 0.95, 0.99, 1}
		previous := -inf
		for i, got := range e.Quantiles(qs...) {
			want := truth(values, qs[i])
			b, _ := slices.BinarySearch(bounds, want)
			edges := slices.Concat([]float64{-inf}, bounds, []float64{inf})
			if want < got.Min || want > got.Max || got.Min < edges[b] || got.Max > edges[b+1] {
				t.Fatalf("q %v: got %+v for %v", qs[i], got, want)
			}
			if !isFinite(got.Estimate) || got.Estimate < max(got.Min, previous) || got.Estimate > got.Max {
				t.Fatalf("q %v: got %+v after %v", qs[i], got, previous)
			}
			previous = got.Estimate
		}
	})
}
