package delta_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

func TestFiguresThatTheEngineDoesNotProve(t *testing.T) {
	const noProofOfSuccess = `{"metrics": {"failed_requests": {"status": "estimated", "value": null, "min": 0}, "oom_status": {"observation": {"gpu_ooms": null}}}}`
	const models = "nv_inference_request_success{model=\"ensemble\"} $\nnv_inference_request_success{model=\"llm\"} $"
	const aborts = "sglang:num_requests_total $\nsglang:num_aborted_requests_total $"
	busy := vllmPages(slices.Repeat([]vllm{{Running: 4}}, 10)...)
	runScrapeCases(t, []scrapeCase{
		{"TensorRT-LLM counts only some errors", pagesOf(`trtllm_request_error_total{http_code="400"} $`, "2", "2"), "", noProofOfSuccess},
		{"SGLang fails streams with a 200", pagesOf(`sglang:http_responses_total{method="POST",status_code="200"} $`, "2", "9"), "", noProofOfSuccess},
		{"SGLang counts running aborts as finished", pagesOf(aborts, "5,1", "15,4"), "aborted", metricIs("requests", `{"status": "estimated", "value": 10, "min": 7, "max": 10}`)},
		{"SGLang with no new abort", pagesOf(aborts, "5,1", "15,1"), "", metricIs("requests", `{"status": "measured", "value": 10}`)},
		{"one Triton model", pagesOf(models, "0,0", "0,8"), "", metricIs("requests", `{"status": "measured", "value": 8}`)},
		{"a Triton ensemble", pagesOf(models, "0,0", "8,8"), "", metricIs("requests", `{"status": "estimated", "value": 8, "min": 8, "max": 16}`)},
		{"another server answers at the end", []string{vllm{Requests: 5}.Page(), "sglang:num_requests_total 9\n"}, "engine_lost reset",
			`{"metrics": {"refused_requests": {"value": null}, "prefill_tokens": ` + unknownMetric + `, "oom_status": {"observation": {"gpu_ooms": null}}}}`},
		{"a peak with a gap", slices.Concat(vllmPages(vllm{}), busy, []string{failedScrape, vllm{Requests: 4}.Page()}), "gap",
			`{"metrics": {"concurrency": {"status": "estimated"}, "requests": {"status": "measured"}}}`},
	})
}

func TestScrapesWhileSettlingDoNotMakeAPeakMeasured(t *testing.T) {
	c := newScrapeCell(t, delta.Setup{})
	c.round(vllm{}.Page())
	c.mark(delta.MarkStop)
	s := c.end(vllmPages(append(slices.Repeat([]vllm{{Running: 1}}, 20), vllm{Requests: 64})...)...)
	scripted.Holds(t, s, metricIs("concurrency", `{"status": "estimated", "observation": {"engine_max": 1}}`))
}

func TestCellWithoutItsFirstReadingsIsNotValid(t *testing.T) {
	c := newScrapeCell(t, delta.Setup{LongestInterval: time.Second})
	c.rounds = 1 // past the one that marks the start
	s := c.end(vllm{Requests: 8}.Page())
	wantCodes(t, s, "interrupted")
	scripted.Holds(t, s, metricIs("requests", `{"status": "estimated", "min": 0, "max": null}`))
}

func TestSeriesThatChurnAreLeftOutPastTheLimit(t *testing.T) {
	const perPage = delta.MaxVanished / 5
	c := newScrapeCell(t, delta.Setup{})
	for round := range 9 {
		var page strings.Builder
		for i := range perPage {
			fmt.Fprintf(&page, "request_age{id=\"%d\"} 1\n", round*perPage+i)
		}
		c.round(vllm{Requests: round}.Page() + page.String())
	}
	c.add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkPhase, Label: "late"}})
	s := c.end(vllm{Requests: 9}.Page())
	wantCodes(t, s, "gap")
	scripted.Holds(t, s.Metrics, `{"requests": {"status": "measured", "value": 9}, "refused_requests": {"status": "measured", "value": 0}}`)
	if kept := len(s.Engines["e"].Gauges); kept > delta.MaxVanished+3*perPage {
		t.Errorf("%d series were kept", kept)
	}

	// The first error makes a new series, which the refusals need.
	s = c.end(vllm{Requests: 9, ServerErrors: 1}.Page())
	for _, metrics := range []delta.Metrics{s.Metrics, s.Phases[1].Metrics} {
		scripted.Holds(t, metrics, `{"refused_requests": {"status": "estimated", "max": null}}`)
	}
}

func TestLoggedRetractionShowsThatTheCounterIsMissing(t *testing.T) {
	for counter, want := range map[string][2]string{
		"absent": {`{"status": "estimated", "value": 1, "min": 1, "max": null}`, unknownMetric},
		"3":      {`{"status": "measured", "value": 0}`, `{"status": "measured", "value": 0}`},
	} {
		pages := pagesOf("sglang:num_requests_total $\nsglang:num_retracted_requests_total $", "0,"+counter, "8,"+counter)
		c := newScrapeCell(t, delta.Setup{Engines: []delta.EngineSetup{{Name: "e", Log: delta.LogSetup{Source: "journal"}}}})
		c.round(pages[0])
		c.phase("measured")
		filter := delta.NewLogFilter(delta.BuiltinProfiles())
		filter.Add([]byte("[TP0] KV cache pool is full. Retract requests. #retracted_reqs: 2"), time.Time{})
		c.add(delta.Reading{Log: &delta.LogReading{Engine: "e", Lines: filter.Take(), Final: true}})
		s := c.end(pages[1])
		scripted.Holds(t, s.Metrics.Preemptions, want[0])
		scripted.Holds(t, s.Phases[0].Metrics.Preemptions, want[1])
		scripted.Holds(t, s.Metrics.OOMStatus.Observation, `{"gpu_ooms": 0}`)
	}
}
