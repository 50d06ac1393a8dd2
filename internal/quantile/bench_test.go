package quantile

import (
	"fmt"
	"slices"
	"testing"
)

func BenchmarkAdd(b *testing.B) {
	for _, perInterval := range []int{0, 1, 30} {
		b.Run(fmt.Sprintf("observations=%d", perInterval), func(b *testing.B) {
			var counts [1024][]uint64
			var sums [1024]float64
			for i, values := range day(perInterval)[:1024] {
				counts[i], sums[i] = observe(e2eBounds, values...)
			}
			e := New(e2eBounds)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				e.Add(counts[i%1024], sums[i%1024], 1e-9)
			}
		})
	}
}

func BenchmarkQuantiles(b *testing.B) {
	run := func(name string, intervals ...[]float64) {
		e := record(e2eBounds, intervals...)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				e.Quantiles(percentiles...)
			}
		})
	}
	run("one interval", slices.Concat(day(1)[:200]...))
	run("three minutes", day(5)[:scrapes]...)
	for _, perInterval := range []int{1, 2, 30} {
		run(fmt.Sprintf("full/observations=%d", perInterval), day(perInterval)...)
	}
}
