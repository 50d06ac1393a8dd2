package delta_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

type vllm = scripted.VLLM

func sglangRetractions(ranks int, groups ...int) []string {
	const idle = "sglang:num_running_reqs 0\n"
	var page strings.Builder
	for group, count := range groups {
		for rank := range ranks {
			fmt.Fprintf(&page, "sglang:num_retracted_requests_total{dp_rank=\"%d\",tp_rank=\"%d\"} %d\n", group, group*ranks+rank, count)
		}
	}
	return []string{idle, idle + page.String()}
}

func metricIs(name, want string) string { return fmt.Sprintf(`{"metrics": {%q: %s}}`, name, want) }

const unknownMetric = `{"status": "not_collected", "value": null}`

func TestStatus(t *testing.T) {
	busy := func(samples int) []string {
		return vllmPages(slices.Concat([]vllm{{}}, slices.Repeat([]vllm{{Running: 4, Waiting: 2}}, samples), []vllm{{Requests: 6}})...)
	}
	runScrapeCases(t, []scrapeCase{
		{"no preemption counter, and not known to create one", pagesOf("llamacpp:prompt_tokens_total $", "0", "5"), "",
			`{"metrics": {"preemptions": ` + unknownMetric + `, "admission_status": {"observation": {"preemptions": null, "refused_requests": null, "ooms": null}}}}`},
		{"a vLLM build without the preemption counter", pagesOf("vllm:prompt_tokens_total $", "0", "5"), "", metricIs("preemptions", unknownMetric)},
		{"SGLang creates its counter on first use", sglangRetractions(0), "", metricIs("preemptions", `{"status": "measured", "value": 0}`)},
		{"eight SGLang ranks each report 4 retractions", sglangRetractions(8, 4), "preempted", metricIs("preemptions", `{"status": "measured", "value": 4}`)},
		{"two data-parallel groups report 4 and 3", sglangRetractions(4, 4, 3), "preempted", metricIs("preemptions", `{"status": "measured", "value": 7}`)},
		{"aborts are not requests", vllmPages(vllm{}, vllm{Requests: 3, Aborted: 2}), "aborted", metricIs("requests", `{"status": "measured", "value": 3}`)},
		{"input is prefill plus cached", vllmPages(vllm{}, vllm{Input: 100, Cached: 30}), "",
			`{"metrics": {"input_tokens": {"value": 100}, "prefill_tokens": {"value": 70}, "cached_tokens": {"value": 30}}}`},
		{"FLARE's input includes both cache tiers", pagesOf("flare_prefill_tokens_total $\nflare_cache_reused_tokens_total $\nflare_host_cache_reused_tokens_total $", "0,0,0", "70,20,10"), "",
			metricIs("input_tokens", `{"status": "measured", "value": 100}`)},
		{"FLARE cannot prove that it refused none", pagesOf("flare_requests_failed_total $", "0", "0"), "", metricIs("refused_requests", unknownMetric)},
		{"vLLM with no new error refused none", vllmPages(vllm{ServerErrors: 2}, vllm{ServerErrors: 2, Requests: 1}), "",
			`{"metrics": {"refused_requests": {"status": "measured", "value": 0}, "oom_status": {"status": "partial", "observation": {"gpu_ooms": 0, "host_kills": null}}}}`},
		{"vLLM's grouped statuses only bound the refusals", vllmPages(vllm{}, vllm{ServerErrors: 3}), "",
			`{"metrics": {"refused_requests": {"status": "estimated", "min": 0, "max": 3}, "admission_status": {"observation": {"refused_requests": null}},
			"oom_status": {"observation": {"gpu_ooms": null}}}}`},
		{"TGI counts refusals apart from failures", pagesOf("tgi_queue_size 0\ntgi_request_failure{err=\"overloaded\"} $\ntgi_request_failure{err=\"validation\"} $", "absent,absent", "5,2"), "refused failed",
			`{"metrics": {"refused_requests": {"status": "measured", "value": 5}, "failed_requests": {"status": "measured", "value": 2}}}`},
		{"a peak of ten samples is measured", busy(10), "queued", metricIs("concurrency", `{"status": "measured", "observation": {"engine_max": 4, "waiting_max": 2}}`)},
		{"a peak of nine is estimated", busy(9), "queued", metricIs("concurrency", `{"status": "estimated", "observation": {"engine_max": 4}}`)},
		{"work that no sample saw has no peak", vllmPages(vllm{}, vllm{Requests: 6}), "", metricIs("concurrency", `{"status": "not_collected", "observation": null}`)},
		{"busy at the start", vllmPages(vllm{Running: 1}, vllm{}), "busy_at_begin", `{"kind": "vllm"}`},
	})
}

func TestAbortsAdd3010PromptTokensAndNoFinishedRequest(t *testing.T) {
	expect := delta.Expect{Requests: new(int64(8)), InputTokens: new(int64(8000))}
	summary := newScrapeCell(t, delta.Setup{Expect: expect}).end(vllmPages(vllm{}, vllm{Requests: 8, Input: 11010})...)
	if wantCodes(t, summary, "mismatch"); len(summary.Findings) != 1 || !strings.Contains(strings.ReplaceAll(summary.Findings[0].Message, ",", ""), " 3010 ") {
		t.Errorf("want one finding that names the 3,010: %+v", summary.Findings)
	}
}

func TestClientTotalsSettleGroupedStatuses(t *testing.T) {
	summary := newScrapeCell(t, delta.Setup{Expect: delta.Expect{RefusedRequests: new(int64(2))}}).end(vllmPages(vllm{}, vllm{ServerErrors: 3})...)
	wantCodes(t, summary, "refused failed")
	scripted.Holds(t, summary.Metrics, `{"refused_requests": {"status": "measured", "value": 2}, "failed_requests": {"value": 1}}`)
}

func twoEngines(t *testing.T) *scrapeCell {
	return newScrapeCell(t, delta.Setup{Engines: []delta.EngineSetup{{Name: "a"}, {Name: "b"}}})
}

func TestSeveralEnginesAddUpAndPeakTogether(t *testing.T) {
	c := twoEngines(t)
	for _, running := range [][2]int{{0, 0}, {5, 1}, {3, 4}, {1, 5}} {
		c.round(vllmPages(vllm{Running: running[0]}, vllm{Running: running[1]})...)
	}
	c.round(vllmPages(vllm{Requests: 2, Queue: []float64{1, 2}}, vllm{Requests: 1, Queue: []float64{3}})...)
	scripted.Holds(t, c.end(), `{"valid": true, "metrics": {"requests": {"status": "measured", "value": 3}, "kv_cache_tokens": {"value": 131072},
		"concurrency": {"observation": {"engine_max": 7}}, "engine_phase_histograms": {"value": {"request_queue": {"count": 3, "sum": 6}}}},
		"engines": {"a": {"metrics": {"requests": {"value": 2}, "concurrency": {"observation": {"engine_max": 5}}}}, "b": {"metrics": {"requests": {"value": 1}}}}}`)
}

func TestTotalIsPartialWhenOneEngineCannotTell(t *testing.T) {
	c := twoEngines(t)
	c.round(vllm{}.Page(), "llamacpp:prompt_tokens_total 0\n")
	c.round(vllm{}.Page(), "llamacpp:prompt_tokens_total 9\n")
	scripted.Holds(t, c.end().Metrics, `{"preemptions": {"status": "partial"}, "admission_status": {"observation": {"preemptions": null}}}`)
}

func TestDuplicatesAreToldFromTwins(t *testing.T) {
	for name, c := range map[string]struct {
		started [2]float64
		queue   [2]float64
		codes   string
		total   int
	}{
		"one engine behind two URLs":           {[2]float64{1700000000.25, 1700000000.25}, [2]float64{0.123456789012, 0.123456789012}, "duplicate_engine", 10},
		"one engine that prints no start time": {queue: [2]float64{0.123456789012, 0.123456789012}, codes: "duplicate_engine", total: 10},
		"twins under equal load":               {started: [2]float64{1700000000.25, 1700000003.5}, total: 20},
		"twins that print no start time":       {total: 20},
		"twins started in one clock tick":      {started: [2]float64{1700000000.25, 1700000000.25}, queue: [2]float64{0.123456789012, 0.123456789999}, total: 20},
	} {
		t.Run(name, func(t *testing.T) {
			cell := twoEngines(t)
			cell.round(vllmPages(vllm{Started: c.started[0]}, vllm{Started: c.started[1]})...)
			cell.round(vllmPages(vllm{Started: c.started[0], Requests: 10, Queue: c.queue[:1]}, vllm{Started: c.started[1], Requests: 10, Queue: c.queue[1:]})...)
			summary := cell.end()
			wantCodes(t, summary, c.codes)
			scripted.Holds(t, summary, metricIs("requests", fmt.Sprintf(`{"value": %d}`, c.total)))
		})
	}
}
