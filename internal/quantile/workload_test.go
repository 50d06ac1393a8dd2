package quantile

import (
	"math"
	"math/rand/v2"
	"slices"
)

// vLLM's bucket bounds; queue time shares those of end-to-end latency.
var (
	e2eBounds   = []float64{0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680}
	ttftBounds  = []float64{0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160, 640, 2560}
	tokenBounds = []float64{0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80}
)

// Each histogram with the range that a workload's median is drawn from.
var histograms = []struct {
	name      string
	bounds    []float64
	low, high float64
}{
	{"end-to-end", e2eBounds, 0.5, 500},
	{"first token", ttftBounds, 0.015, 200},
	{"inter-token", tokenBounds, 0.005, 0.6},
	{"queue", e2eBounds, 0.001, 100}, // often deep in the first bucket
}

const scrapes = 180

var percentiles = []float64{0.5, 0.95, 0.99}

func logUniform(r *rand.Rand, lo, hi float64) float64 { return lo * math.Pow(hi/lo, r.Float64()) }

// A latency draws one value around 1, given the time as a share of the cell.
type latency func(time float64) float64

func lognormal(r *rand.Rand, sigma float64) latency {
	return func(float64) float64 { return math.Exp(sigma * r.NormFloat64()) }
}

type distribution struct {
	name string
	draw func(*rand.Rand) latency
}

// The estimator's constants were tuned on these, with other seeds.
var targetDistributions = []distribution{
	{"lognormal", func(r *rand.Rand) latency { return lognormal(r, logUniform(r, 0.15, 1)) }},
	{"bimodal", func(r *rand.Rand) latency {
		fast, slow := lognormal(r, logUniform(r, 0.05, 0.3)), lognormal(r, logUniform(r, 0.05, 0.3))
		slowShare, ratio := logUniform(r, 0.05, 0.5), logUniform(r, 2, 15)
		return func(t float64) float64 {
			if r.Float64() < slowShare {
				return ratio * slow(t)
			}
			return fast(t)
		}
	}},
	{"narrow", func(r *rand.Rand) latency { return lognormal(r, logUniform(r, 0.003, 0.05)) }},
}

// No constant was tuned on these, though the ramp guided drift.go.
var otherDistributions = []distribution{
	{"uniform", func(r *rand.Rand) latency {
		half := logUniform(r, 0.1, 0.9)
		return func(float64) float64 { return 1 + half*(2*r.Float64()-1) }
	}},
	{"exponential", func(r *rand.Rand) latency { return func(float64) float64 { return r.ExpFloat64() } }},
	{"pareto", func(r *rand.Rand) latency {
		index := logUniform(r, 1.5, 4)
		return func(float64) float64 { return math.Exp(r.ExpFloat64() / index) }
	}},
	{"ramp", func(r *rand.Rand) latency {
		noise, growth := lognormal(r, logUniform(r, 0.01, 0.2)), logUniform(r, 0.2, 5)
		return func(t float64) float64 { return (1 + growth*t) * noise(t) }
	}},
}

// An arrival gives the scrape interval in which each of n requests finishes.
type arrival struct {
	name   string
	finish func(r *rand.Rand, n int) []int
}

func inBursts(r *rand.Rand, n, size int) []int {
	at := make([]int, n)
	for i := range at {
		if at[i] = r.IntN(scrapes); i%size > 0 {
			at[i] = at[i-1]
		}
	}
	return at
}

var (
	singly       = arrival{"singly", func(r *rand.Rand, n int) []int { return inBursts(r, n, 1) }}
	bursts       = arrival{"bursts", func(r *rand.Rand, n int) []int { return inBursts(r, n, 4<<r.IntN(4)) }}
	twoSnapshots = arrival{"one interval", func(_ *rand.Rand, n int) []int { return make([]int, n) }}
)

// observe returns the gains that values cause.
func observe(bounds []float64, values ...float64) (counts []uint64, sum float64) {
	counts = make([]uint64, len(bounds)+1)
	for _, v := range values {
		b, _ := slices.BinarySearch(bounds, v)
		counts[b]++
		sum += v
	}
	return counts, sum
}

func record(bounds []float64, intervals ...[]float64) *Estimator {
	e := New(bounds)
	for _, values := range intervals {
		counts, sum := observe(bounds, values...)
		e.Add(counts, sum, 0)
	}
	return e
}

// truth is the nearest-rank value for a q of up to three decimals.
func truth(sorted []float64, q float64) float64 {
	rank := (int(math.Round(q*1000))*len(sorted) + 999) / 1000
	return sorted[max(rank, 1)-1]
}

func sortedValues(intervals [][]float64) []float64 {
	values := slices.Concat(intervals...)
	slices.Sort(values)
	return values
}
