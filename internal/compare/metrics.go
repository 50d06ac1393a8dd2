package compare

import (
	"slices"
	"sync"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/render"
)

// Direction is the way in which a metric improves.
type Direction string

// The directions.
const (
	Higher  Direction = "higher"
	Lower   Direction = "lower"
	Neither Direction = "neither"
)

const peakRunning = "concurrency.engine_max"

// metric is one number of a summary, named after its place in the JSON.
type metric struct {
	name   string
	better Direction
	unit   render.Unit
	work   bool // it says what was asked of the engine rather than how that went
	read   func(*delta.Metrics) delta.Figure
}

func (m metric) word(value float64) string { return m.unit(delta.Float(value)) }

func metricNamed(name string) (metric, bool) {
	if i := slices.IndexFunc(metrics(), func(m metric) bool { return m.name == name }); i >= 0 {
		return metrics()[i], true
	}
	return metric{}, false
}

func directed() (names []string) {
	for _, m := range metrics() {
		if m.better != Neither {
			names = append(names, m.name)
		}
	}
	return names
}

var metrics = sync.OnceValue(func() (all []metric) {
	type (
		in  = *delta.Metrics
		out = delta.Figure
	)
	add := func(name string, better Direction, unit render.Unit, read func(in) out) {
		all = append(all, metric{name: name, better: better, unit: unit, read: read})
	}
	work := func(name string, read func(in) out) {
		add(name, Neither, render.Count, read)
		all[len(all)-1].work = true
	}
	client := func(name string, better Direction, unit render.Unit, read func(in) delta.Observed[delta.Distribution], statistics ...string) {
		for _, statistic := range statistics {
			add(name+"."+statistic, better, unit, func(m in) out {
				d := campaign.Observation(read(m))
				return campaign.Part(read(m).Basis, map[string]*delta.Number{"p50": d.P50, "p95": d.P95, "p99": d.P99, "max": d.Max}[statistic])
			})
		}
	}
	work("requests", func(m in) out { return m.Requests })
	work("input_tokens", func(m in) out { return m.InputTokens })
	work("generated_tokens", func(m in) out { return m.GeneratedTokens })
	// The client's setting is exact even when the sampled peaks beside it are not.
	work("concurrency.requested", func(m in) out {
		return campaign.Part(delta.Basis{Status: delta.Measured}, campaign.Observation(m.Concurrency).Requested)
	})

	add("requests_per_second", Higher, render.Rate, func(m in) out { return m.RequestRate })
	add("generated_tokens_per_second", Higher, render.Rate, func(m in) out { return m.GenerationRate })
	add("throughput_tok_s", Higher, render.Rate, func(m in) out { return m.Throughput })
	client("ttft_ms", Lower, render.Milliseconds, func(m in) delta.Observed[delta.Distribution] { return m.TTFT }, "p50", "p95", "p99")
	client("time_to_first_output_ms", Lower, render.Milliseconds, func(m in) delta.Observed[delta.Distribution] { return m.TimeToFirstOutput }, "p50", "p95", "p99")
	client("tpot_ms", Lower, render.Milliseconds, func(m in) delta.Observed[delta.Distribution] { return m.TPOT }, "p50", "p95", "p99")
	client("itl_ms", Lower, render.Milliseconds, func(m in) delta.Observed[delta.Distribution] { return m.ITL }, "p50", "p99", "max")
	client("e2e_ms", Lower, render.Milliseconds, func(m in) delta.Observed[delta.Distribution] { return m.E2E }, "p50", "p95", "p99")
	client("decode_tok_s", Higher, render.Rate, func(m in) delta.Observed[delta.Distribution] { return m.DecodeRate }, "p50")
	client("effective_prefill_tok_s", Higher, render.Rate, func(m in) delta.Observed[delta.Distribution] { return m.PrefillRate }, "p50")
	// An engine's histogram gives an exact mean, and only estimates of its percentiles.
	for _, phase := range []string{"request_queue", "request_prefill", "request_decode"} {
		add(phase+".mean", Lower, render.Duration, func(m in) out { return mean(m.EnginePhaseHistograms, phase) })
	}

	add("preemptions", Lower, render.Count, func(m in) out { return m.Preemptions })
	add("refused_requests", Lower, render.Count, func(m in) out { return m.RefusedRequests })
	add("failed_requests", Lower, render.Count, func(m in) out { return m.FailedRequests })
	add("aborted_requests", Lower, render.Count, func(m in) out { return m.AbortedRequests })
	add("oom_status", Lower, render.Count, func(m in) out { return m.OOMStatus.Figure })
	add(peakRunning, Neither, render.Count, func(m in) out {
		return campaign.Part(m.Concurrency.Basis, campaign.Observation(m.Concurrency).EngineMax)
	})
	add("concurrency.waiting_max", Lower, render.Count, func(m in) out {
		return campaign.Part(m.Concurrency.Basis, campaign.Observation(m.Concurrency).WaitingMax)
	})

	add("prefill_tokens", Lower, render.Count, func(m in) out { return m.PrefillTokens })
	add("cached_tokens", Higher, render.Count, func(m in) out { return m.CachedTokens })
	add("prefix_cache_hit_rate", Higher, render.Percent, func(m in) out { return m.PrefixCacheHitRate })
	add("host_cache.hit_rate", Higher, render.Percent, func(m in) out { return campaign.Part(m.HostCache.Basis, campaign.Observation(m.HostCache).HitRate) })
	add("host_cache.host_cache_reused_tokens", Higher, render.Count, func(m in) out {
		return campaign.Part(m.HostCache.Basis, campaign.Observation(m.HostCache).ReusedTokens)
	})
	add("speculative_acceptance_rate", Higher, render.Percent, func(m in) out { return m.SpeculativeAcceptance })
	add("kv_cache_tokens", Higher, render.Count, func(m in) out { return m.KVCacheTokens })
	add("kv_cache_bytes", Neither, render.Size, func(m in) out { return m.KVCacheBytes })
	add("kv_cache_peak_usage", Lower, render.Percent, func(m in) out { return m.KVCachePeakUsage })

	add("runtime_model_load_memory", Lower, render.Size, func(m in) out { return m.ModelLoadMemory })
	add("gpu_memory.peak_used_bytes", Lower, render.Size, func(m in) out {
		return campaign.Part(m.GPUMemory.Basis, campaign.Whole(campaign.Observation(m.GPUMemory).PeakUsedBytes))
	})
	add("gpu_memory.min_free_bytes", Higher, render.Size, func(m in) out {
		return campaign.Part(m.GPUMemory.Basis, campaign.Whole(campaign.Observation(m.GPUMemory).MinFreeBytes))
	})
	add("gpu_energy_joules", Lower, render.Energy, func(m in) out { return m.GPUEnergyJoules })
	add("host_memory.cgroup_peak_bytes", Lower, render.Size, func(m in) out {
		return campaign.Part(m.HostMemory.Basis, campaign.Whole(campaign.Observation(m.HostMemory).CgroupPeakBytes))
	})
	return all
})

func mean(histograms delta.Valued[map[string]delta.Histogram], name string) delta.Figure {
	h, basis := histograms.Value[name], histograms.Basis
	if h.Inexact != "" && basis.Status == delta.Measured {
		basis.Status, basis.Reason = delta.Estimated, "observations may be missing: "+string(h.Inexact)
	}
	return campaign.Part(basis, h.Mean)
}
