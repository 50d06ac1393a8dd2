package report

import (
	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/render"
)

// field is one figure of a cell under a flat name.
type field struct {
	name   string
	figure delta.Figure
	// A field with a heading is also a column of the tables for people.
	heading string
	unit    render.Unit
}

// value returns the figure, unless it is unknown or a 0 that only means that none were seen.
func (f field) value() *delta.Number { return usable(f.figure) }

func usable(f delta.Figure) *delta.Number {
	if f.Value == nil || f.Status != delta.Measured && f.Value.Float64() == 0 {
		return nil
	}
	return f.Value
}

// fields flattens a summary. Every summary gives the same fields in the same order, and so does nil.
func fields(s *delta.Summary) []field {
	if s == nil {
		s = &delta.Summary{}
	}
	m := &s.Metrics
	load, cache, gpu, host := campaign.Observation(m.Concurrency), campaign.Observation(m.HostCache), campaign.Observation(m.GPUMemory), campaign.Observation(m.HostMemory)
	ttft, e2e, tpot := campaign.Observation(m.TTFT), campaign.Observation(m.E2E), campaign.Observation(m.TPOT)
	all := []field{
		{name: "duration_seconds", figure: campaign.Part(delta.Basis{Status: delta.Measured}, s.DurationSeconds)},
		{"requests", m.Requests, "Requests", render.Count},
		{name: "failed_requests", figure: m.FailedRequests},
		{name: "input_tokens", figure: m.InputTokens},
		{name: "prefill_tokens", figure: m.PrefillTokens},
		{name: "cached_tokens", figure: m.CachedTokens},
		{name: "generated_tokens", figure: m.GeneratedTokens},
		{name: "requests_per_second", figure: m.RequestRate},
		{"generated_tokens_per_second", m.GenerationRate, "Tokens", render.Rate},

		{name: "count", figure: clientCount(s)},
		{name: "throughput_tok_s", figure: m.Throughput},
		{"median_ttft_ms", campaign.Part(m.TTFT.Basis, ttft.P50), "TTFT p50", render.Milliseconds},
		{name: "p95_ttft_ms", figure: campaign.Part(m.TTFT.Basis, ttft.P95)},
		{name: "median_tpot_ms", figure: campaign.Part(m.TPOT.Basis, tpot.P50)},
		{name: "p95_tpot_ms", figure: campaign.Part(m.TPOT.Basis, tpot.P95)},
		{name: "median_e2e_ms", figure: campaign.Part(m.E2E.Basis, e2e.P50)},
		{name: "p95_e2e_ms", figure: campaign.Part(m.E2E.Basis, e2e.P95)},

		{"engine_max", campaign.Part(m.Concurrency.Basis, load.EngineMax), "Running", render.Count},
		{name: "waiting_max", figure: campaign.Part(m.Concurrency.Basis, load.WaitingMax)},
		{"preemptions", m.Preemptions, "Preempted", render.Count},
		{"refused_requests", m.RefusedRequests, "Refused", render.Count},
		{"ooms", m.OOMStatus.Figure, "OOMs", render.Count},

		{name: "kv_cache_tokens", figure: m.KVCacheTokens},
		{name: "kv_cache_bytes", figure: m.KVCacheBytes},
		{"kv_cache_peak_usage", m.KVCachePeakUsage, "KV peak", render.Percent},
		{name: "prefix_cache_hit_rate", figure: m.PrefixCacheHitRate},
		{name: "lookups", figure: campaign.Part(m.HostCache.Basis, cache.Lookups)},
		{name: "admitted", figure: campaign.Part(m.HostCache.Basis, cache.Admitted)},
		{name: "no_match", figure: campaign.Part(m.HostCache.Basis, cache.NoMatch)},
		{name: "host_fetched", figure: campaign.Part(m.HostCache.Basis, cache.HostFetched)},
		{name: "host_cache_reused_tokens", figure: campaign.Part(m.HostCache.Basis, cache.ReusedTokens)},

		{"gpu_peak_used_bytes", campaign.Part(m.GPUMemory.Basis, campaign.Whole(gpu.PeakUsedBytes)), "GPU peak", render.Size},
		{name: "gpu_min_free_bytes", figure: campaign.Part(m.GPUMemory.Basis, campaign.Whole(gpu.MinFreeBytes))},
		{name: "gpu_energy_joules", figure: m.GPUEnergyJoules},
		{"cgroup_peak_bytes", campaign.Part(m.HostMemory.Basis, campaign.Whole(host.CgroupPeakBytes)), "Host peak", render.Size},
		{name: "cgroup_limit_bytes", figure: campaign.Part(m.HostMemory.Basis, campaign.Whole(host.CgroupLimitBytes))},
		{name: "host_available_bytes", figure: campaign.Part(m.HostMemory.Basis, campaign.Whole(host.HostAvailableBytes))},

		{name: "load_seconds", figure: m.LoadSeconds},
		{name: "warmup_requests", figure: m.WarmupRequests},
		{name: "aborted_requests", figure: m.AbortedRequests},
		{name: "p99_itl_ms", figure: campaign.Part(m.ITL.Basis, campaign.Observation(m.ITL).P99)},
		{name: "max_itl_ms", figure: campaign.Part(m.ITL.Basis, campaign.Observation(m.ITL).Max)},
	}
	for i, f := range all {
		// Only a missing or edited summary has such a figure.
		if f.figure.Status == "" || f.figure.Status == delta.Measured && f.figure.Value == nil {
			all[i].figure = delta.Figure{Status: delta.NotCollected}
		}
	}
	return all
}

// clientCount is the number of requests that the client completed: from its results, or else from --expect.
func clientCount(s *delta.Summary) delta.Figure {
	measured := delta.Basis{Status: delta.Measured}
	m := &s.Metrics
	for _, d := range []delta.Observed[delta.Distribution]{m.E2E, m.PromptTokens, m.TimeToFirstOutput} {
		if samples := campaign.Observation(d).Samples; samples != nil && d.Status == delta.Measured {
			return campaign.Part(measured, samples)
		}
	}
	for _, e := range s.Expectations {
		if e.Metric == "requests" && e.Engine == "" {
			return campaign.Part(measured, campaign.Whole(&e.Expected))
		}
	}
	return delta.Figure{}
}
