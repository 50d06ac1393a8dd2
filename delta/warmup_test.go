package delta_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

func TestWarmupsAreToldFromOtherTraffic(t *testing.T) {
	const runStart = 10 * time.Second
	// The client's file has 10 waves of 4 requests. Extra is what else the engine serves.
	copies := func(start time.Duration, count int) []timedRequest { return makeWaves(start, 1, count) }
	other := func(start time.Duration) []timedRequest { return []timedRequest{{start, 10 * ms, 77, 33}} }
	for name, c := range map[string]struct {
		extra       []timedRequest
		hasPattern  bool
		hasDetail   bool
		warmupCount int // -1 is a mismatch
	}{
		"nothing extra":                             {nil, true, true, 0},
		"a test request just before":                {copies(runStart-time.Second, 1), true, true, 1},
		"copies just before, with no detail":        {copies(runStart-time.Second, 3), true, false, 3},
		"a copy during the run":                     {copies(runStart+3*time.Second, 1), true, true, -1},
		"a copy during the run, with no detail":     {copies(runStart+3*time.Second, 1), true, false, -1},
		"a test request and a copy during the run":  {slices.Concat(copies(runStart-time.Second, 1), copies(runStart+3*time.Second, 1)), true, true, -1},
		"a copy after the run":                      {copies(runStart+13*time.Second, 1), true, true, -1},
		"any request well before, from any harness": {other(runStart - 3*time.Second), false, false, 1},
		"another request during the run":            {other(runStart + 3*time.Second), false, true, -1},
		"a wave of other requests after the run":    {slices.Repeat(other(runStart+10*time.Second+800*ms), 4), false, true, -1},
		"another request after the run":             {other(runStart + 11*time.Second), false, true, -1},
	} {
		t.Run(name, func(t *testing.T) {
			client := &delta.ClientReading{DurationSeconds: new(10.0)}
			requests := slices.Repeat([]delta.ClientRequest{{PromptTokens: new(int64(200)), CompletionTokens: new(int64(100))}}, 40)
			if client.Totals = delta.TotalRequests(requests); c.hasDetail {
				client.Requests = requests
			}
			if c.hasPattern {
				client.Warmup = &delta.WarmupPattern{}
			}
			cell := timedCell{engines: [][]timedRequest{slices.Concat(makeWaves(runStart, 10, 4), c.extra)}, duration: 30 * time.Second, interval: 700 * ms, client: client}
			s := cell.record(t).Summary()
			if c.warmupCount < 0 {
				wantCodes(t, s, "mismatch")
				scripted.Holds(t, s, metricIs("warmup_requests", unknownMetric))
				return
			}
			wantCodes(t, s, "")
			scripted.Holds(t, s, metricIs("generated_tokens_per_second", `{"status": "measured", "value": 400}`))
			if count := s.Metrics.WarmupRequests.Value; count == nil || int(count.Float64()) != c.warmupCount {
				t.Errorf("there are %v warm-ups, expected %d", count, c.warmupCount)
			}
		})
	}
}

func summarizeWithClient(t *testing.T, client delta.ClientReading, pages ...string) delta.Summary {
	c := newScrapeCell(t, delta.Setup{})
	c.add(delta.Reading{Client: &client})
	return c.end(pages...)
}

func TestWarmupOnAnEngineThatCountsNoRequests(t *testing.T) {
	client := delta.ClientReading{
		Warmup: &delta.WarmupPattern{}, DurationSeconds: new(2.0),
		Totals: delta.ClientTotals{Completed: 8, InputTokens: new(int64(800)), GeneratedTokens: new(int64(400))},
	}
	s := summarizeWithClient(t, client, pagesOf("llamacpp:tokens_predicted_total $", "0", "450")...)
	scripted.Holds(t, s, `{"valid": true, "metrics": {"warmup_requests": {"value": 1}, "generated_tokens_per_second": {"value": 200}}}`)
	wantCodes(t, summarizeWithClient(t, client, pagesOf("llamacpp:tokens_predicted_total $", "0", "433")...), "mismatch")
}

func TestAbortsAreValidOnlyWhenTheClientGaveUpOnThem(t *testing.T) {
	after := vllm{Requests: 8, Input: 1000, Generated: 95}.Page() + "vllm:time_to_first_token_seconds_count{engine=\"0\"} 10\n"
	client := delta.ClientReading{Totals: delta.ClientTotals{Completed: 8, InputTokens: new(int64(800)), GeneratedTokens: new(int64(80))}}
	wantCodes(t, summarizeWithClient(t, client, vllm{}.Page(), after), "mismatch aborted")
	client.Totals.Unexplained = 2
	s := summarizeWithClient(t, client, vllm{}.Page(), after)
	wantCodes(t, s, "aborted")
	scripted.Holds(t, s.Metrics, `{"aborted_requests": {"status": "measured", "value": 2}, "refused_requests": {"status": "measured", "value": 0}}`)
}

func TestErrorsInsideStreamsLeaveRefusalsUnproved(t *testing.T) {
	s := summarizeWithClient(t, delta.ClientReading{Totals: delta.ClientTotals{Completed: 8, Unexplained: 2}}, vllmPages(vllm{}, vllm{Requests: 8})...)
	scripted.Holds(t, s, `{"valid": true, "metrics": {"refused_requests": {"status": "estimated", "min": 0, "max": 2}, "failed_requests": {"min": 0, "max": 2}}}`)
	s = summarizeWithClient(t, delta.ClientReading{Totals: delta.ClientTotals{Completed: 10}}, pagesOf("sglang:num_requests_total $", "0", "8")...)
	scripted.Holds(t, s, `{"valid": false, "metrics": {"refused_requests": {"status": "not_collected"}}}`)
}

func TestRequestsWithoutTokensMayHaveFailedWhenRefusalsAreGiven(t *testing.T) {
	after := vllm{Requests: 8}.Page() + `http_requests_total{handler="/v1/completions",method="POST",status="2xx"} 10
vllm:time_to_first_token_seconds_count{engine="0"} 8
`
	for _, expect := range []delta.Expect{{}, {RefusedRequests: new(int64(0))}} {
		s := newScrapeCell(t, delta.Setup{Expect: expect}).end(vllm{}.Page(), after)
		scripted.Holds(t, s.Metrics, `{"failed_requests": {"status": "estimated", "min": 0, "max": 2}}`)
	}
}

func TestOldSGLangShowsPreemptionsInAGauge(t *testing.T) {
	const page = "sglang:num_requests_total 1\nsglang:num_retracted_reqs{tp_rank=\"0\"} $\nsglang:num_retracted_reqs{tp_rank=\"1\"} $"
	runScrapeCases(t, []scrapeCase{
		{"it rises", pagesOf(page, "0,0", "7,7", "3,3"), "preempted", metricIs("preemptions", `{"status": "estimated", "value": 7, "min": 7, "max": null}`)},
		{"earlier work left it", pagesOf(page, "7,7", "7,7", "0,0"), "", metricIs("preemptions", `{"value": 0}`)},
	})
}

func TestSeveralMetricsFallingTogetherAreARestart(t *testing.T) {
	const page = "a_total $\nb_total $\nc_total $"
	runScrapeCases(t, []scrapeCase{
		{"three", pagesOf(page, "9,9,9", "1,1,1"), "restart", `{"inexact": {"a_total": {"why": "restart"}}}`},
		{"two", pagesOf(page, "9,9,9", "1,1,10"), "reset", `{"inexact": {"a_total": {"why": "reset"}, "c_total": null}}`},
	})
}

func TestPatternWithoutTiming(t *testing.T) {
	const firstTokens = "vllm:time_to_first_token_seconds_count{engine=\"0\"} %d\n"
	totals := delta.ClientTotals{Completed: 32, InputTokens: new(int64(6411)), GeneratedTokens: new(int64(3217))}
	for name, c := range map[string]struct {
		after      vllm
		startCount int
		expect     delta.Expect
		codes      string
	}{
		"a test request":                  {vllm{Requests: 33, Input: 6600, Generated: 3300}, 33, delta.Expect{}, ""},
		"four copies":                     {vllm{Requests: 36, Input: 6411 + 4*91, Generated: 3500}, 36, delta.Expect{}, ""},
		"four different prompts":          {vllm{Requests: 36, Input: 6411 + 365, Generated: 3500}, 36, delta.Expect{}, "mismatch"},
		"one request larger than the run": {vllm{Requests: 33, Input: 500_000, Generated: 100_000}, 33, delta.Expect{}, "mismatch"},
		"another client's aborts":         {vllm{Requests: 33, Input: 9000, Generated: 4000}, 45, delta.Expect{}, "mismatch aborted"},
		"a wrong total from the user":     {vllm{Requests: 33, Input: 6600, Generated: 3300}, 33, delta.Expect{GeneratedTokens: new(int64(1))}, "mismatch"},
	} {
		t.Run(name, func(t *testing.T) {
			cell := newScrapeCell(t, delta.Setup{Expect: c.expect})
			cell.add(delta.Reading{Client: &delta.ClientReading{Totals: totals, Warmup: &delta.WarmupPattern{}, EstimatedInput: true}})
			wantCodes(t, cell.end(vllm{}.Page(), c.after.Page()+fmt.Sprintf(firstTokens, c.startCount)), c.codes)
		})
	}
}

func TestMoreWarmupsThanRequestsAreAMismatch(t *testing.T) {
	wantCodes(t, newScrapeCell(t, delta.Setup{Expect: delta.Expect{WarmupRequests: new(int64(50))}}).end(vllmPages(vllm{}, vllm{Requests: 3})...), "mismatch")
}

func TestWarmupBesideAbortsThatSGLangCountsAsFinished(t *testing.T) {
	client := delta.ClientReading{Warmup: &delta.WarmupPattern{MaxGeneratedTokens: 32}, Totals: delta.ClientTotals{Completed: 10, Unexplained: 2}}
	s := summarizeWithClient(t, client, pagesOf("sglang:num_requests_total $\nsglang:num_aborted_requests_total $", "0,0", "13,2")...)
	scripted.Holds(t, s, `{"valid": true, "metrics": {"warmup_requests": {"status": "estimated", "value": 1}}}`)
}

func TestDurationShorterThanTheLoadGivesNoRate(t *testing.T) {
	client := &delta.ClientReading{DurationSeconds: new(0.01), Totals: delta.ClientTotals{Completed: 40}}
	s := timedCell{engines: [][]timedRequest{makeWaves(time.Second, 10, 4)}, duration: 12 * time.Second, interval: 700 * ms, client: client}.record(t).Summary()
	requireFigure(t, "the rate", s.Metrics.GenerationRate, delta.Estimated, 400)
}
