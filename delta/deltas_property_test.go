package delta_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

func TestPercentileBoundsHoldTheNearestRankWithinItsBucket(t *testing.T) {
	scripted.Check(t, func(rt *rapid.T) {
		seconds := rapid.Map(rapid.OneOf(rapid.IntRange(1, 3000), rapid.IntRange(1, 9_000_000)), func(ms int) float64 { return float64(ms) / 1000 })
		c, observed := newScrapeCell(t, delta.Setup{}), rapid.SliceOfN(seconds, 0, 5).Draw(rt, "before the cell")
		c.round(scripted.VLLM{Queue: observed}.Page())
		earlier := len(observed)
		for _, interval := range rapid.SliceOfN(rapid.SliceOfN(seconds, 1, 6), 1, 8).Draw(rt, "intervals") {
			observed = append(observed, interval...)
			c.round(scripted.VLLM{Queue: observed}.Page())
		}
		h, sorted := c.end().Metrics.EnginePhaseHistograms.Value["request_queue"], slices.Sorted(slices.Values(observed[earlier:]))
		for percent, p := range map[int]*delta.Percentile{50: h.P50, 95: h.P95, 99: h.P99} {
			truth := sorted[(percent*len(sorted)+99)/100-1]
			if p.Min != nil && p.Min.Float64() > min(truth, p.Estimate.Float64()) || p.Max != nil && p.Max.Float64() < max(truth, p.Estimate.Float64()) {
				rt.Fatalf("p%d is %v, reported as %v within %v to %v", percent, truth, p.Estimate, p.Min, p.Max)
			}
			for _, bucket := range h.Buckets[:len(h.Buckets)-1] {
				edge, _ := delta.ParseNumber(bucket.LE)
				if (p.Min == nil || p.Min.Cmp(edge) < 0) && (p.Max == nil || p.Max.Cmp(edge) > 0) {
					rt.Fatalf("the bounds of p%d, %v to %v, straddle the bucket edge %v", percent, p.Min, p.Max, edge)
				}
			}
		}
	})
}

func TestDeltaIsExactOrItsBoundsHoldTheTruth(t *testing.T) {
	scripted.Check(t, func(rt *rapid.T) {
		c, value, truth, started := newScrapeCell(t, delta.Setup{}), rapid.IntRange(0, 100).Draw(rt, "first"), 0, 1.7e9
		events := rapid.SliceOfN(rapid.SampledFrom([]string{"read", "read", "malformed", "absent", "failed", "restart"}), 1, 8).Draw(rt, "events")
		for i, event := range slices.Concat([]string{rapid.SampledFrom([]string{"read", "malformed"}).Draw(rt, "first event")}, events, []string{"read"}) {
			if event == "restart" {
				value, started = 0, started+1
			}
			if gain := rapid.IntRange(0, 50).Draw(rt, "gain"); i > 0 {
				value, truth = value+gain, truth+gain
			}
			text := map[string]string{"malformed": "oops", "absent": "absent"}[event]
			if text == "" {
				text = delta.Float(float64(value)).String()
			}
			if page := pagesOf("process_start_time_seconds $\n"+counterPage, delta.Float(started).String()+","+text)[0]; event == "failed" {
				c.round(failedScrape)
			} else {
				c.round(page)
			}
		}
		engine, want := c.end().Engines["e"], delta.Float(float64(truth))
		gain := engine.NativeCounterDeltas["x_total"]
		if bounds, inexact := engine.Inexact["x_total"]; !inexact && gain != want || inexact && (bounds.Min.Cmp(want) > 0 || bounds.Max != nil && bounds.Max.Cmp(want) < 0) {
			rt.Fatalf("the truth is %d; the delta is %v, within %v to %v", truth, gain, bounds.Min, bounds.Max)
		}
	})
}
