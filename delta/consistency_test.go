package delta_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

// Each page has counters, then gauges. They are drawn apart from each other, so they often disagree.
var unrelatedSeries = [][2]string{
	{`vllm:request_success_total vllm:prompt_tokens_total vllm:prompt_tokens_cached_total vllm:prompt_tokens_by_source_total{source="local_compute"}
		vllm:prefix_cache_hits_total vllm:prefix_cache_queries_total vllm:spec_decode_num_draft_tokens_total vllm:spec_decode_num_accepted_tokens_total
		vllm:num_preemptions_total vllm:request_queue_time_seconds_count vllm:request_queue_time_seconds_sum`,
		`vllm:num_requests_running vllm:kv_cache_usage_perc`},
	{`sglang:num_requests_total sglang:prompt_tokens_total sglang:cached_tokens_total`, `sglang:num_running_reqs sglang:token_usage sglang:spec_accept_rate`},
	{`flare_prompt_tokens_total flare_prefill_tokens_total flare_cache_reused_tokens_total flare_preemptions_total flare_host_cache_lookups_total flare_host_cache_hits_total`,
		`flare_active_requests flare_total_kv_tokens flare_free_kv_tokens`},
}

// drawPages returns the successive pages of one engine, which lacks some of its series.
func drawPages(rt *rapid.T, pageCount int) []string {
	series, pages := rapid.SampledFrom(unrelatedSeries).Draw(rt, "engine"), make([]string, pageCount)
	for isGauge, names := range series {
		for name := range strings.FieldsSeq(names) {
			if rapid.IntRange(0, 4).Draw(rt, "present") == 0 {
				continue
			}
			value, step := 0.0, float64(rapid.IntRange(0, 6).Draw(rt, name))
			for i := range pages {
				if value += step; isGauge == 1 {
					value = step * float64(i%3) / 4
				}
				pages[i] += fmt.Sprintln(name, value)
			}
		}
	}
	for i := range pages {
		pages[i] += "vllm:num_requests_waiting 0\n"
	}
	return pages
}

func findContradiction(m delta.Metrics) error {
	cached, input := m.CachedTokens, m.InputTokens
	if _, high := input.Bounds(); high != nil && cached.Value != nil && cached.Value.Cmp(*high) > 0 {
		return fmt.Errorf("%v cached of at most %v input", cached.Value, high)
	}
	ratios := map[string]delta.Figure{"hit rate": m.PrefixCacheHitRate, "acceptance": m.SpeculativeAcceptance, "KV use": m.KVCachePeakUsage}
	if cache := m.HostCache.Observation; cache != nil {
		ratios["host hit rate"] = delta.Figure{Value: cache.HitRate}
	}
	for name, f := range ratios {
		for _, n := range []*delta.Number{f.Value, f.Min, f.Max} {
			if n != nil && (n.Float64() < 0 || n.Float64() > 1) {
				return fmt.Errorf("the %s has %v", name, n)
			}
		}
	}
	for _, f := range []delta.Figure{cached, input, m.PrefillTokens, m.PrefixCacheHitRate, m.Requests, m.RequestRate, m.LoadSeconds} {
		if f.Min != nil && f.Max != nil && f.Min.Cmp(*f.Max) > 0 || f.Status == delta.Measured && f.Value == nil {
			return fmt.Errorf("a figure is %+v %v, from %v to %v", f.Basis, f.Value, f.Min, f.Max)
		}
	}
	queue := m.EnginePhaseHistograms.Value["request_queue"].Mean
	if c := m.Concurrency; c.Status == delta.Measured && c.Observation.WaitingMax.Float64() == 0 && queue != nil && queue.Float64() > 0.001 {
		return fmt.Errorf("the mean queue time is %v beside a measured peak of 0 waiting", queue)
	}
	return nil
}

func TestNoSummaryContradictsItself(t *testing.T) {
	scripted.Check(t, func(rt *rapid.T) {
		const pageCount = 22
		c, a, b := twoEngines(t), drawPages(rt, pageCount), drawPages(rt, pageCount)
		for i := range pageCount {
			if c.round(a[i], b[i]); i%9 == 3 {
				c.phase(fmt.Sprint("phase", i%2))
			}
		}
		s := c.end()
		for _, part := range append(s.Phases, delta.Phase{Metrics: s.Metrics, Engines: s.Engines}) {
			for _, m := range []delta.Metrics{part.Metrics, part.Engines["a"].Metrics, part.Engines["b"].Metrics} {
				if err := findContradiction(m); err != nil {
					rt.Fatalf("phase %q: %v", part.Label, err)
				}
			}
		}
	})
}
