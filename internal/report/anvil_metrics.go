package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
)

// blocked is anvil's status for a metric that something kept from being measured.
const blocked delta.Status = "blocked"

type anvilMetric struct {
	Status      delta.Status         `json:"status"`
	Value       *delta.Number        `json:"value,omitempty"`
	Observation map[string]any       `json:"observation,omitempty"` // numbers, null where unknown, and accounting
	Reason      string               `json:"reason,omitempty"`
	Evidence    []delta.EvidenceFile `json:"evidence,omitempty"`
}

type numbers map[string]*delta.Number

// anvilMetrics returns the 17 metrics of a serving comparison, with exactly the keys that anvil allows.
func anvilMetrics(m *delta.Metrics, cited []delta.EvidenceFile) map[string]anvilMetric {
	admission, load, gpu, host := campaign.Observation(m.AdmissionStatus), campaign.Observation(m.Concurrency), campaign.Observation(m.GPUMemory), campaign.Observation(m.HostMemory)
	metrics := map[string]anvilMetric{
		"admission_status": anvilObserved(m.AdmissionStatus.Basis, "", numbers{
			"refused_requests": admission.RefusedRequests, "preemptions": admission.Preemptions, "ooms": admission.OOMs,
		}),
		"concurrency": anvilObserved(concurrencyBasis(m), "", numbers{"requested": load.Requested, "client_max": load.ClientMax, "engine_max": load.EngineMax}),
		"gpu_memory": anvilObserved(m.GPUMemory.Basis, gpu.Accounting, numbers{
			"peak_used_bytes": campaign.Whole(gpu.PeakUsedBytes), "min_free_bytes": campaign.Whole(gpu.MinFreeBytes),
		}),
		"host_memory": anvilObserved(hostBasis(m), host.Accounting, numbers{
			"cgroup_current_bytes": campaign.Whole(host.CgroupCurrentBytes), "cgroup_peak_bytes": campaign.Whole(host.CgroupPeakBytes),
			"cgroup_limit_bytes": campaign.Whole(host.CgroupLimitBytes), "host_available_bytes": campaign.Whole(host.HostAvailableBytes),
		}),
		"oom_status": anvilValued(m.OOMStatus.Figure), "kv_cache_bytes": anvilValued(m.KVCacheBytes), "kv_cache_tokens": anvilValued(m.KVCacheTokens),
		"context_tokens": anvilValued(m.ContextTokens), "throughput_tok_s": anvilValued(m.Throughput),
	}
	for name, d := range map[string]delta.Observed[delta.Distribution]{
		"ttft_ms": m.TTFT, "time_to_first_output_ms": m.TimeToFirstOutput, "tpot_ms": m.TPOT, "e2e_ms": m.E2E,
		"decode_tok_s": m.DecodeRate, "effective_prefill_tok_s": m.PrefillRate, "prompt_tokens": m.PromptTokens, "completion_tokens": m.CompletionTokens,
	} {
		seen := campaign.Observation(d)
		metrics[name] = anvilObserved(d.Basis, "", numbers{"samples": seen.Samples, "p50": seen.P50, "p95": seen.P95})
	}
	for name, metric := range metrics {
		if metric.Status != delta.NotCollected {
			metric.Evidence = cited
			metrics[name] = metric
		}
	}
	return metrics
}

// withBasis starts a metric. Anvil has no partial.
func withBasis(b delta.Basis) anvilMetric {
	switch b.Status {
	case delta.Measured:
		return anvilMetric{Status: delta.Measured}
	case delta.Estimated, delta.Partial:
		return anvilMetric{Status: delta.Estimated, Reason: cmp.Or(b.Reason, "the summary says that it is "+string(b.Status))}
	}
	return anvilMetric{Status: delta.NotCollected, Reason: cmp.Or(b.Reason, "the summary does not have it")}
}

// doubted lowers a measured basis to an estimate.
func doubted(b delta.Basis, reason string) delta.Basis {
	if b.Status == delta.Measured {
		return delta.Basis{Status: delta.Estimated, Reason: reason}
	}
	return b
}

func anvilValued(f delta.Figure) anvilMetric {
	if f.Value == nil && f.Status == delta.Measured {
		return withBasis(delta.Basis{})
	}
	metric := withBasis(f.Basis)
	metric.Value = usable(f)
	return metric
}

func anvilObserved(basis delta.Basis, accounting string, parts numbers) anvilMetric {
	var unknown []string
	seen := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		if seen[key] = parts[key]; parts[key] == nil {
			unknown = append(unknown, key)
		}
	}
	if len(unknown) > 0 {
		basis = doubted(basis, "unknown: "+strings.Join(unknown, ", "))
	}
	if len(unknown) == len(parts) {
		basis.Status = delta.NotCollected
		return withBasis(basis)
	}
	if accounting != "" {
		seen["accounting"] = accounting
	}
	metric := withBasis(basis)
	metric.Observation = seen
	return metric
}

func concurrencyBasis(m *delta.Metrics) delta.Basis {
	load := campaign.Observation(m.Concurrency)
	switch {
	case load.ClientMax == nil:
		return doubted(m.Concurrency.Basis, "client_max is unknown: it comes from a --results file that times each request")
	case load.Requested == nil:
		return doubted(m.Concurrency.Basis, "requested is unknown: the client's results state no limit on concurrency")
	}
	if slices.ContainsFunc([]*delta.Number{load.Requested, load.ClientMax, load.EngineMax}, func(n *delta.Number) bool { return n != nil && n.Float64() < 1 }) {
		return doubted(m.Concurrency.Basis, "a peak is 0, and anvil counts from 1")
	}
	return m.Concurrency.Basis
}

func hostBasis(m *delta.Metrics) delta.Basis {
	if host := campaign.Observation(m.HostMemory); host.CgroupPeakBytes != nil && host.CgroupLimitBytes == nil {
		return doubted(m.HostMemory.Basis, "the cgroup has no memory limit, and anvil needs a number for it")
	}
	return m.HostMemory.Basis
}
