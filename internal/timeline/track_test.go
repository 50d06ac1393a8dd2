package timeline

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestThinningKeepsPeaksTroughsAndGaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const every = 50
		n := rapid.IntRange(1000, 20_000).Draw(t, "samples")
		outage := rapid.IntRange(1, n-2).Draw(t, "outage")
		resumed := rapid.IntRange(outage+1, n-1).Draw(t, "resumed")
		spike := rapid.IntRange(0, n-1).Draw(t, "spike")
		speed := rapid.Float64Range(0.01, 3).Draw(t, "speed")

		thinned := track{patience: time.Second}
		var all []point
		for i := range n {
			p := point{int64(i * every), math.Sin(float64(i) * speed)}
			if i == spike {
				p.value = 100
			}
			if i >= outage && i < resumed {
				thinned.miss()
				continue
			}
			thinned.add(time.Duration(p.ms)*time.Millisecond, p.value)
			all = append(all, p)
		}

		kept := thinned.points
		if len(kept) > mostPoints || kept[0] != all[0] || kept[len(kept)-1] != all[len(all)-1] {
			t.Fatalf("%d points, from %v to %v", len(kept), kept[0], kept[len(kept)-1])
		}
		width, low, high := max(thinned.width, 1), map[int64]float64{}, map[int64]float64{}
		for i, p := range kept {
			if i > 0 && p.ms <= kept[i-1].ms {
				t.Fatalf("%v follows %v", p, kept[i-1])
			}
			if i > 0 && !p.gap() && !kept[i-1].gap() && kept[i-1].ms < int64(outage*every) && p.ms >= int64(resumed*every) {
				t.Fatalf("a line crosses the outage, from %v to %v", kept[i-1], p)
			}
			if _, seen := low[p.ms/width]; !p.gap() && !seen {
				low[p.ms/width], high[p.ms/width] = p.value, p.value
			} else if !p.gap() {
				low[p.ms/width], high[p.ms/width] = min(low[p.ms/width], p.value), max(high[p.ms/width], p.value)
			}
		}
		for _, p := range all {
			if p.value < low[p.ms/width] || p.value > high[p.ms/width] {
				t.Fatalf("%v lies outside what was kept of its %d ms", p, width)
			}
		}
	})
}

func TestALevelStretchKeepsOnlyItsEnds(t *testing.T) {
	level := track{patience: time.Minute}
	for i, value := range []float64{1, 1, 1, 1, 2, 2, 2} {
		level.add(time.Duration(i)*time.Millisecond, value)
	}
	if want := []point{{0, 1}, {3, 1}, {4, 2}, {6, 2}}; !slices.Equal(level.points, want) || level.series(0).Thinned {
		t.Errorf("got %v, want %v", level.points, want)
	}
}

func TestManyEventsMergeAndKeepTheirTotal(t *testing.T) {
	var many tally
	const n = 50_000
	for i := range n {
		many.reach(time.Duration(i)*100*time.Millisecond, new(float64(2*i+2)))
	}
	total := 0.0
	for _, e := range many.events {
		total += e.Count
	}
	if last := many.events[len(many.events)-1]; len(many.events) > mostEvents || total != 2*n || last.To != (n-1)*100 {
		t.Errorf("%d events count %v, and end at %d", len(many.events), total, last.To)
	}
}
