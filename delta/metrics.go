package delta

// counts gives the figures that even a sparse phase has.
func (t *tally) counts() Metrics {
	f := t.figures
	return Metrics{
		Preemptions: f[rolePreemptions], Requests: f[roleRequests],
		InputTokens: f[roleInputTokens], PrefillTokens: f[rolePrefillTokens], CachedTokens: f[roleCachedTokens], GeneratedTokens: f[roleGeneratedTokens],
	}
}

// metrics words a tally as the summary's figures.
func (t *tally) metrics(machine machineFigures, loadSeconds Figure) Metrics {
	f := t.figures
	m := t.counts()
	m.RefusedRequests, m.FailedRequests, m.OOMStatus = f[roleRefused], f[roleFailed], oomStatus(machine.kills, f[derivedGPUOOMs])
	m.AbortedRequests, m.LoadSeconds = f[roleAborted], loadSeconds
	m.WarmupRequests = unknownFigure("the client's totals are not about this phase or engine alone")
	m.RequestRate, m.GenerationRate = divideByLoad(f[roleRequests], loadSeconds), divideByLoad(f[roleGeneratedTokens], loadSeconds)
	m.Concurrency, m.QueueWaitingByReason, m.EnginePhaseHistograms = t.concurrency(), t.waitingByReason(), t.phaseHistograms()
	m.KVCacheTokens, m.KVCacheBytes, m.KVCachePeakUsage, m.ModelLoadMemory = f[roleKVTokens], f[roleKVBytes], f[roleKVUsage], f[roleModelBytes]
	m.PrefixCacheHitRate, m.SpeculativeAcceptance, m.HostCache = t.prefixCacheHitRate(), t.speculativeAcceptance(), t.hostCache()
	m.GPUMemory, m.GPUEnergyJoules, m.HostMemory = machine.gpuMemory, machine.energy, machine.hostMemory
	m.AdmissionStatus = Observed[Admission]{
		Basis:       weakest(m.RefusedRequests.Basis, m.Preemptions.Basis, m.OOMStatus.Basis),
		Observation: &Admission{m.RefusedRequests.certain(), m.Preemptions.certain(), m.OOMStatus.certain()},
	}
	m.AdmissionStatus.Source = ""
	return m
}

func oomStatus(hostKills, gpuOOMs Figure) OOMStatus {
	if !hostKills.Known() {
		hostKills.Reason = "kernel OOM kills are unknown: " + hostKills.Reason
	}
	status := OOMStatus{Figure: sum(hostKills, gpuOOMs), Observation: OOMCounts{HostKills: hostKills.certain(), GPUOOMs: gpuOOMs.certain()}}
	if proved, _ := hostKills.Bounds(); hostKills.Value != nil && proved.Cmp(*hostKills.Value) < 0 {
		status.Observation.ProvedHostKills = &proved
	}
	if hostKills.Reason != "" && gpuOOMs.Reason != "" {
		status.Reason = hostKills.Reason + "; " + gpuOOMs.Reason
	}
	return status
}

func (t *tally) concurrency() Observed[Concurrency] {
	running, waiting := t.figures[roleRunning], t.figures[roleWaiting]
	c := Observed[Concurrency]{Basis: weakest(running.Basis, waiting.Basis)}
	if !c.Known() {
		return c
	}
	c.Observation = &Concurrency{}
	if running.Known() {
		c.Observation.EngineMax = new(Float(t.peak.running))
	}
	if waiting.Known() {
		c.Observation.WaitingMax = new(Float(t.peak.waiting))
	}
	return c
}

func (t *tally) waitingByReason() Valued[map[string]Number] {
	v := Valued[map[string]Number]{Basis: t.figures[roleWaitingByReason].Basis}
	if v.Known() {
		v.Value = map[string]Number{}
		for reason, peak := range t.peak.byReason {
			v.Value[reason] = Float(peak)
		}
	}
	return v
}

func (t *tally) phaseHistograms() Valued[map[string]Histogram] {
	v := Valued[map[string]Histogram]{Basis: t.phased}
	if v.Known() {
		v.Value = map[string]Histogram{}
		for role, d := range t.phases {
			v.Value[string(role)] = d.histogram()
		}
	}
	return v
}

// prefixCacheHitRate is the engine's own rate, or else the share of the input that came from a cache.
func (t *tally) prefixCacheHitRate() Figure {
	hits, queries := t.figures[rolePrefixHits], t.figures[rolePrefixQueries]
	if !hits.Known() || !queries.Known() {
		hits, queries = t.figures[roleCachedTokens], t.figures[roleInputTokens]
	}
	return fraction(hits, queries, "the prefix cache was not consulted")
}

func (t *tally) speculativeAcceptance() Figure {
	if sampled := t.figures[roleAcceptance]; sampled.Known() && !t.figures[roleDraftTokens].Known() {
		return sampled
	}
	return fraction(t.figures[roleAcceptedTokens], t.figures[roleDraftTokens], "no tokens were drafted")
}

func (t *tally) hostCache() Observed[HostCache] {
	var bases []Basis
	read := func(role Role) *Number {
		bases = append(bases, t.figures[role].Basis)
		return t.figures[role].Value
	}
	cache := HostCache{
		Lookups: read(roleHostLookups), Hits: read(roleHostHits), Admitted: read(roleHostAdmitted), NoMatch: read(roleHostNoMatch),
		HostFetched: read(roleHostFetched), ReusedTokens: read(roleHostTokens), BytesIn: read(roleHostBytesIn), BytesOut: read(roleHostBytesOut),
		HitRate: fraction(t.figures[roleHostHits], t.figures[roleHostLookups], "").Value,
	}
	if basis := weakest(bases...); basis.Known() {
		return Observed[HostCache]{basis, &cache}
	}
	return Observed[HostCache]{Basis: bases[0]}
}

// results lists what the figures say about the engine.
func (m *Metrics) results() (found []Finding) {
	some := func(n *Number) bool { return n != nil && n.positive() }
	counted := func(f Figure) string {
		if f.Status == Measured {
			return f.Value.String()
		}
		return "at least " + f.Value.String()
	}
	if kills, proved := m.OOMStatus.Observation.HostKills, m.OOMStatus.Observation.ProvedHostKills; proved != nil {
		found = append(found, finding(OOM, "OOM kills: %s, of which %s may not be the engine's. They were counted in a cgroup that holds other processes too; 'journalctl -k' names each victim.", kills, kills.Sub(*proved)))
	} else if some(kills) {
		found = append(found, finding(OOM, "OOM kills in the engine's cgroup: %s. It ran out of host memory; raise its limit or lower its use.", kills))
	}
	if incidents := m.OOMStatus.Observation.GPUOOMs; some(incidents) {
		found = append(found, finding(OOM, "GPU out-of-memory incidents in the log: %s. Leave more memory beside the KV cache, or lower the batch size.", incidents))
	}
	if some(m.RefusedRequests.Value) {
		found = append(found, finding(Refused, "requests refused for lack of capacity: %s. Latencies describe only those that got in.", counted(m.RefusedRequests)))
	}
	if some(m.FailedRequests.Value) {
		found = append(found, finding(Failed, "requests that ended in an error: %s. Latencies and rates describe only the others; the engine's log should say why.", counted(m.FailedRequests)))
	}
	if some(m.AbortedRequests.Value) {
		found = append(found, finding(Aborted, "requests that started and never finished: %s. The client hung up or timed out; their tokens are in the totals.", counted(m.AbortedRequests)))
	}
	if some(m.Preemptions.Value) {
		found = append(found, finding(Preempted, "preemptions: %s. The KV cache ran out; enlarge it, or lower the concurrency or the context.", counted(m.Preemptions)))
	}
	if c := m.Concurrency.Observation; c != nil && some(c.WaitingMax) {
		found = append(found, finding(Queued, "requests were seen waiting, up to %s at once. Client latencies include that wait.", c.WaitingMax))
	}
	return found
}
