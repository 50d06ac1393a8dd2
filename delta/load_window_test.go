package delta_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

// checkFigure returns an error unless the bounds hold the truth and the value, and a measured value is within 2% of the truth.
func checkFigure(name string, f delta.Figure, truth float64) error {
	const rounding = 1e-6
	if f.Value == nil {
		return fmt.Errorf("%s has no value: %s", name, f.Reason)
	}
	value := f.Value.Float64()
	isBelow := f.Min != nil && min(truth, value) < f.Min.Float64()*(1-rounding)
	isAbove := f.Max != nil && max(truth, value) > f.Max.Float64()*(1+rounding)
	if isBelow || isAbove || f.Status == delta.Measured && math.Abs(value/truth-1) > 0.021 || f.Min == nil && f.Max == nil {
		return fmt.Errorf("%s is %s %v, from %v to %v, and the truth is %v", name, f.Status, f.Value, f.Min, f.Max, truth)
	}
	return nil
}

func drawTimedCell(rt *rapid.T) timedCell {
	drawMS := func(label string, low, high int) time.Duration {
		return time.Duration(rapid.IntRange(low, high).Draw(rt, label)) * ms
	}
	c := timedCell{interval: drawMS("interval", 100, 2000)}
	for range rapid.IntRange(1, 2).Draw(rt, "engines") {
		var requests []timedRequest
		var firstToken time.Duration
		arrival := drawMS("start-up", 1, 9000)
		for range rapid.IntRange(1, 8).Draw(rt, "requests") {
			// First tokens come in the order of arrival.
			firstToken = max(firstToken, arrival+drawMS("ttft", 1, 2000))
			requests = append(requests, timedRequest{arrival, firstToken - arrival, 100, rapid.IntRange(1, 300).Draw(rt, "output")})
			arrival += drawMS("pause", 0, 4000)
		}
		c.engines = append(c.engines, requests)
	}
	c.duration = time.Hour
	_, end := c.findLoad()
	c.duration = end + drawMS("shutdown", 1, 3000)
	return c
}

func TestBoundsOverTheLoadWindowHoldTheTruth(t *testing.T) {
	scripted.Check(t, func(rt *rapid.T) {
		c := drawTimedCell(rt)
		start, end := c.findLoad()
		load, m := (end - start).Seconds(), c.record(t).Summary().Metrics
		for _, err := range []error{
			checkFigure("load_seconds", m.LoadSeconds, load), checkFigure("energy", m.GPUEnergyJoules, 500*load),
			checkFigure("the token rate", m.GenerationRate, m.GeneratedTokens.Value.Float64()/load),
			checkFigure("the request rate", m.RequestRate, m.Requests.Value.Float64()/load),
		} {
			if err != nil {
				rt.Fatal(err)
			}
		}
	})
}

func requireFigure(t *testing.T, name string, f delta.Figure, status delta.Status, truth float64) {
	t.Helper()
	if err := checkFigure(name, f, truth); err != nil || f.Status != status {
		t.Errorf("%s is %s, expected %s; %v", name, f.Status, status, err)
	}
}

func TestLongLoadIsMeasuredThoughTheCellIdlesBeforeAndAfter(t *testing.T) {
	long := timedRequest{300*time.Second + 250*ms, 10 * ms, 100, 30_000}
	s := timedCell{engines: [][]timedRequest{{long, long}}, duration: 15 * time.Minute, interval: time.Second}.record(t).Summary()
	requireFigure(t, "load_seconds", s.Metrics.LoadSeconds, delta.Measured, 300)
	requireFigure(t, "the rate", s.Metrics.GenerationRate, delta.Measured, 200)
	requireFigure(t, "energy", s.Metrics.GPUEnergyJoules, delta.Measured, 150_000)
	if mean := s.Engines["e0"].Gauges[`vllm:num_requests_running{engine="0",model_name="m"}`].Mean.Float64(); math.Abs(mean-2) > 0.02 {
		t.Errorf("the mean of running requests is %v, expected 2", mean)
	}
	scripted.Holds(t, s, `{"duration_seconds": 900}`)
}

func TestPausesAndOtherEnginesCountInTheMean(t *testing.T) {
	s := timedCell{
		engines:  [][]timedRequest{{{5 * time.Second, 10 * ms, 100, 1000}, {35 * time.Second, 10 * ms, 100, 1000}}, {{45 * time.Second, 10 * ms, 100, 1000}}},
		duration: 70 * time.Second, interval: 100 * ms,
	}.record(t).Summary()
	requireFigure(t, "one engine's rate", s.Engines["e1"].Metrics.GenerationRate, delta.Measured, 20)
	for engine, expected := range map[string]float64{"e0": 0.4, "e1": 0.2} {
		if mean := s.Engines[engine].Gauges[`vllm:num_requests_running{engine="0",model_name="m"}`].Mean.Float64(); math.Abs(mean-expected) > 0.01 {
			t.Errorf("the mean of %s is %v, expected %v", engine, mean, expected)
		}
	}
}

func TestEachVisitToAPhaseHasItsOwnLoadWindow(t *testing.T) {
	s := timedCell{
		engines: [][]timedRequest{slices.Concat(makeWaves(5*time.Second, 20, 2), makeWaves(40*time.Second, 5, 1), makeWaves(70*time.Second, 20, 2))},
		marks:   map[time.Duration]string{0: "a", 30 * time.Second: "b", 50 * time.Second: "a", 55 * time.Second: "b", 60 * time.Second: "a"},

		duration: 100 * time.Second, interval: 100 * ms,
	}.record(t).Summary()
	a := s.Phases[0].Metrics
	requireFigure(t, "the load of a", a.LoadSeconds, delta.Measured, 40)
	requireFigure(t, "the rate of a", a.GenerationRate, delta.Measured, 200)
	requireFigure(t, "the rate of b", s.Phases[1].Metrics.GenerationRate, delta.Estimated, 100)
	if energy := a.GPUEnergyJoules.Value.Float64(); math.Abs(energy/20_000-1) > 0.01 {
		t.Errorf("the energy of a is %v, expected 20000", energy)
	}
}

func TestLoadOfSeveralHostsRunsFromTheFirstWorkToTheLast(t *testing.T) {
	var fleet delta.Fleet
	for i, start := range []time.Duration{5 * time.Second, 25 * time.Second} {
		cell := timedCell{engines: [][]timedRequest{makeWaves(start, 30, i+1)}, duration: time.Minute, interval: 100 * ms}
		fleet.Hosts = append(fleet.Hosts, delta.FleetHost{Name: fmt.Sprint("h", i), Engines: []string{"e0"}, Readings: cell.record(t)})
	}
	m := fleet.Summary().Metrics
	requireFigure(t, "load_seconds", m.LoadSeconds, delta.Measured, 50)
	requireFigure(t, "the rate", m.GenerationRate, delta.Measured, 180)
	requireFigure(t, "energy", m.GPUEnergyJoules, delta.Estimated, 2*(30*500+20*100))
}

func TestTwoSnapshotsGiveALowerBoundOnTheRate(t *testing.T) {
	s := timedCell{engines: [][]timedRequest{makeWaves(9*time.Second, 10, 4)}, duration: 20 * time.Second, interval: time.Hour}.record(t).Summary()
	scripted.Holds(t, s.Metrics, `{"generated_tokens_per_second": {"status": "estimated", "value": 200, "min": 200, "max": null},
		"load_seconds": {"status": "estimated", "min": 0, "max": 20}, "gpu_energy_joules": {"status": "estimated", "max": 6000}}`)
}

func TestIdleSamplesDoNotMakeAPeakMeasured(t *testing.T) {
	s := timedCell{engines: [][]timedRequest{makeWaves(30*time.Second+500*ms, 3, 4)}, duration: time.Minute, interval: time.Second}.record(t).Summary()
	scripted.Holds(t, s.Metrics.Concurrency, `{"status": "estimated", "reason": "the peak rests on 3 samples and may be too low", "observation": {"engine_max": 4}}`)
}

func TestStaleGaugeDoesNotExtendTheLoad(t *testing.T) {
	const page = "sglang:num_running_reqs $\nsglang:generation_tokens_total $"
	pages := pagesOf(page, slices.Concat([]string{"0,0", "4,100", "4,200", "4,300"}, slices.Repeat([]string{"4,400"}, 30), []string{"0,400"})...)
	scripted.Holds(t, newScrapeCell(t, delta.Setup{}).end(pages...), metricIs("load_seconds", `{"min": 2, "max": 4}`))
}

func TestFailedScrapeBeforeTheLoadIsNoLoad(t *testing.T) {
	c, idle := twoEngines(t), vllm{}.Page()
	for second := range 20 {
		if second == 1 || second == 2 {
			c.round(idle, failedScrape)
		} else {
			c.round(idle, idle)
		}
	}
	for range 20 {
		c.round(vllm{Running: 4}.Page(), idle)
	}
	if mean := c.end().Engines["a"].Gauges[`vllm:num_requests_running{engine="0",model_name="m"}`].Mean.Float64(); mean < 3.9 {
		t.Errorf("the mean of running requests is %v, expected about 4", mean)
	}
}
