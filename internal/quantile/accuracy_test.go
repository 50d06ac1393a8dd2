package quantile

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// interpolate is what PromQL's histogram_quantile computes.
func interpolate(bounds []float64, counts []uint64, total int, q float64) float64 {
	rank, lo := q*float64(total), 0.0
	for b, hi := range bounds {
		count := float64(counts[b])
		if rank <= count {
			return lo + (hi-lo)*rank/count
		}
		rank, lo = rank-count, hi
	}
	return lo
}

var repeats = flag.Int("repeats", 8, "cells for each distribution, arrival, histogram and size")

// score is the mean relative error of the estimate and of linear interpolation.
type score struct{ estimate, linear, cases float64 }

func (s *score) percent() float64 { return 100 * s.estimate / s.cases }

// scoreboard keeps its rows in the order of their first use.
type scoreboard struct {
	names  []string
	scores map[string]*score
}

func (b *scoreboard) add(bounds []float64, intervals [][]float64, rows ...string) {
	values := sortedValues(intervals)
	counts, _ := observe(bounds, values...)
	for i, got := range record(bounds, intervals...).Quantiles(percentiles...) {
		want := truth(values, percentiles[i])
		linear := interpolate(bounds, counts, len(values), percentiles[i])
		for _, row := range rows {
			if b.scores[row] == nil {
				b.names, b.scores[row] = append(b.names, row), &score{}
			}
			s := b.scores[row]
			s.estimate += math.Abs(got.Estimate/want - 1)
			s.linear += math.Abs(linear/want - 1)
			s.cases++
		}
	}
}

// check prints every row, and holds some to a limit in percent.
func (b *scoreboard) check(t *testing.T, limits map[string]float64) {
	t.Helper()
	slices.Sort(b.names)
	for _, name := range b.names {
		s := b.scores[name]
		t.Logf("%-36s estimate %5.2f%%  linear %6.1f%%", name, s.percent(), 100*s.linear/s.cases)
	}
	for name, limit := range limits {
		if got := b.scores[name].percent(); !(got <= limit) {
			t.Errorf("%s: mean error %.2f%%, want at most %v%%", name, got, limit)
		}
	}
}

func simulate(seed uint64, distributions []distribution, arrivals ...arrival) *scoreboard {
	board, r := &scoreboard{scores: map[string]*score{}}, rand.New(rand.NewPCG(seed, 0))
	for _, d := range distributions {
		for _, a := range arrivals {
			for _, h := range histograms {
				for _, requests := range slices.Repeat([]int{8, 20, 50, 150, 400, 1000}, *repeats) {
					median, draw := logUniform(r, h.low, h.high), d.draw(r)
					intervals := make([][]float64, scrapes)
					for _, at := range a.finish(r, requests) {
						intervals[at] = append(intervals[at], median*draw(float64(at)/scrapes))
					}
					board.add(h.bounds, intervals, "all", "arrival "+a.name, "histogram "+h.name,
						fmt.Sprintf("requests %4d", requests), "shape "+d.name+", "+a.name)
				}
			}
		}
	}
	return board
}

func TestAccuracyOnTargetDistributions(t *testing.T) {
	simulate(1001, targetDistributions, singly, bursts).check(t, map[string]float64{
		"all": 3.1, "arrival singly": 1, "shape bimodal, singly": 1.3, "histogram end-to-end": 2.5,
	})
}

func TestAccuracyOnOtherDistributions(t *testing.T) {
	simulate(1002, otherDistributions, singly, bursts).check(t, map[string]float64{"all": 5, "shape ramp, singly": 2})
}

func TestAccuracyFromTwoSnapshots(t *testing.T) {
	simulate(1003, targetDistributions, twoSnapshots).check(t, map[string]float64{"all": 10})
}

func TestAccuracyWithManyTokensInEachInterval(t *testing.T) {
	board, r := &scoreboard{scores: map[string]*score{}}, rand.New(rand.NewPCG(1004, 0))
	for _, d := range slices.Repeat(targetDistributions, *repeats) {
		for i, name := range []string{"steady", "drifting"} {
			median, draw := logUniform(r, 0.005, 0.6), d.draw(r)
			drift, tokens := lognormal(r, float64(i)*logUniform(r, 0.01, 0.3)), int(logUniform(r, 100, 1000))
			intervals := make([][]float64, 60)
			for at := range intervals {
				level := median * drift(0)
				for range tokens/2 + r.IntN(tokens) {
					intervals[at] = append(intervals[at], level*draw(0))
				}
			}
			board.add(tokenBounds, intervals, name)
		}
	}
	board.check(t, map[string]float64{"steady": 3, "drifting": 7})
}
