package render

import "cellmeter/delta"

func cacheRows(t *Table, m *delta.Metrics) {
	var kv, hits, host phrases
	kv.figure("%s tokens", m.KVCacheTokens, Count)
	kv.figure("%s", m.KVCacheBytes, Size)
	kv.figure("peak use %s", m.KVCachePeakUsage, Percent)
	t.Row("KV cache", kv.or(m.KVCacheTokens.Basis))

	hits.figure("prefix cache %s", m.PrefixCacheHitRate, Percent)
	hits.figure("speculative drafts %s", m.SpeculativeAcceptance, Percent)
	if len(hits) > 0 {
		t.Row("Hit rates", hits.String())
	}
	if c := m.HostCache.Observation; c != nil {
		host.number("%s lookups", c.Lookups, Count)
		host.number("%s hit", c.HitRate, Percent)
		host.number("%s tokens reused", c.ReusedTokens, Count)
		host.number("%s in", c.BytesIn, Size)
		host.number("%s out", c.BytesOut, Size)
		t.Row("Host cache", host.String()+qualifier(m.HostCache.Basis))
	}
}

func memoryRows(t *Table, m *delta.Metrics) {
	var gpu, host phrases
	if g := m.GPUMemory.Observation; g != nil && g.PeakUsedBytes != nil && g.MinFreeBytes != nil {
		gpu.add("peak %s used, least %s free", SizeOf(*g.PeakUsedBytes), SizeOf(*g.MinFreeBytes))
		if len(g.Devices) > 1 {
			gpu.add("the worst of %d devices", len(g.Devices))
		}
	}
	t.Row("GPU memory", gpu.or(m.GPUMemory.Basis)+caveat(gpu, m.GPUMemory.Basis))
	if m.ModelLoadMemory.Known() {
		t.Row("Model", Amount(m.ModelLoadMemory, Size)+" after loading")
	}
	if m.GPUEnergyJoules.Known() {
		t.Row("GPU energy", formatEstimate(m.GPUEnergyJoules, Energy))
	}

	if h := m.HostMemory.Observation; h != nil {
		if h.CgroupPeakBytes != nil {
			if host.add("peak %s", SizeOf(*h.CgroupPeakBytes)); h.CgroupLimitBytes != nil {
				host[0] += " of " + SizeOf(*h.CgroupLimitBytes)
			}
			if h.AnonymousBytes != nil && h.PageCacheBytes != nil {
				host[0] += " (" + SizeOf(*h.AnonymousBytes) + " anonymous, " + SizeOf(*h.PageCacheBytes) + " page cache)"
			}
		}
		if h.HostAvailableBytes != nil {
			host.add("least %s available", SizeOf(*h.HostAvailableBytes))
		}
	}
	t.Row("Host memory", host.or(m.HostMemory.Basis)+caveat(host, m.HostMemory.Basis))
}

// caveat says what is missing from an observation of which something was told.
func caveat(told phrases, b delta.Basis) string {
	if len(told) > 0 && b.Status == delta.Partial {
		return "; " + b.Reason
	}
	return qualifier(b)
}
