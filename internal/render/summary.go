package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cellmeter/delta"
)

// Summary words a cell for one screen: its status first, then the work, caches, memory and findings.
// Dir is where the cell is stored, if it is.
func Summary(s *delta.Summary, dir string, screen Screen) string {
	var t Table
	s, _ = s.Narrow(s.Phase)
	m := &s.Metrics
	t.Line(headline(s))
	t.Row("Preemptions", status(m.Preemptions))
	t.Row("Refusals", status(m.RefusedRequests))
	t.Row("OOM", oom(m.OOMStatus))
	t.Line("")
	if unrecognised(s) {
		t.Row("Counters", movers(s))
	} else {
		workRows(&t, s)
		cacheRows(&t, m)
	}
	memoryRows(&t, m)
	if len(s.Findings) > 0 {
		t.Line("")
	}
	const mostOfACode = 3
	told := map[delta.Code]int{}
	for _, f := range s.Findings {
		if told[f.Code]++; told[f.Code] <= mostOfACode {
			t.Row(string(f.Code), f.Message)
		} else if told[f.Code] == mostOfACode+1 {
			t.Row(string(f.Code), "and more; the JSON summary has them all")
		}
	}
	return t.fitted(screen, dir)
}

func headline(s *delta.Summary) string {
	parts := phrases{"valid"}
	if !s.Valid {
		parts = phrases{"NOT VALID"}
	}
	if s.Phase != "" {
		parts.add("phase %s", s.Phase)
	}
	parts.number("%s", s.DurationSeconds, Duration)
	if load := s.Metrics.LoadSeconds; load.Min != nil && load.Min.Float64() > 0 {
		parts.figure("%s under load", load, Duration)
	}
	var kinds []string
	for _, engine := range s.Engines {
		kinds = append(kinds, engine.Kind)
	}
	slices.Sort(kinds)
	engines := strings.Join(slices.Compact(kinds), " and ")
	if len(s.Engines) > 1 {
		engines = fmt.Sprintf("%d engines (%s)", len(s.Engines), engines)
	}
	parts.add("%s", engines)
	if c := s.Command; c != nil && c.ExitStatus != 0 {
		parts.add("%s exited with %d", c.Program, c.ExitStatus)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		parts.add("%s=%s", key, s.Labels[key])
	}
	return s.Cell + ": " + parts.String()
}

func status(f delta.Figure) string {
	if f.Status == delta.Measured {
		return Amount(f, Count)
	}
	return Amount(f, Count) + ": " + f.Reason
}

func oom(s delta.OOMStatus) string {
	part := func(n *delta.Number) string {
		if n == nil {
			return unknown
		}
		return Count(*n)
	}
	host := part(s.Observation.HostKills)
	if proved := s.Observation.ProvedHostKills; proved != nil {
		host = Count(*proved) + " to " + host + " (a kill may not be the engine's)"
	}
	split := fmt.Sprintf("host %s, GPU %s", host, part(s.Observation.GPUOOMs))
	switch s.Status {
	case delta.Measured:
		return fmt.Sprintf("%s (%s)", Count(*s.Value), split)
	case delta.NotCollected:
		return status(s.Figure)
	}
	return split + ": " + s.Reason
}

func workRows(t *Table, s *delta.Summary) {
	m := &s.Metrics
	var requests, load, tokens, input, phases phrases
	requests.figure("%s completed", m.Requests, Count)
	if warmups := m.WarmupRequests.Value; len(requests) > 0 && warmups != nil && warmups.Float64() > 0 {
		requests[0] += " (" + Count(*warmups) + " warm-up)"
	}
	requests.estimate("%s", m.RequestRate, Rate)
	requests.figure("%s failed", m.FailedRequests, Count)
	if aborts := m.AbortedRequests; aborts.Value != nil && aborts.Value.Float64() > 0 {
		requests.figure("%s aborted", aborts, Count)
	}
	t.Row("Requests", requests.or(m.Requests.Basis))

	input.figure("%s prefill", m.PrefillTokens, Count)
	input.figure("%s cached", m.CachedTokens, Count)
	if tokens.figure("%s input", m.InputTokens, Count); len(tokens) > 0 && len(input) > 0 {
		tokens[0] += " (" + input.String() + ")"
	} else if len(tokens) == 0 {
		tokens = input
	}
	tokens.figure("%s generated", m.GeneratedTokens, Count)
	tokens.estimate("%s", m.GenerationRate, Rate)
	t.Row("Tokens", tokens.or(m.GeneratedTokens.Basis))

	if c := m.Concurrency.Observation; c != nil {
		load.number("%s running", c.EngineMax, Count)
		load.number("%s waiting", c.WaitingMax, Count)
	}
	t.Row("Peak load", load.or(m.Concurrency.Basis)+qualifier(m.Concurrency.Basis))

	for _, phase := range []string{"queue", "prefill", "decode"} {
		phases.number(phase+" %s", m.EnginePhaseHistograms.Value["request_"+phase].Mean, Duration)
	}
	if len(phases) > 0 {
		t.Row("Mean times", phases.String())
	}
	var client phrases
	for _, latency := range []struct {
		name string
		of   delta.Observed[delta.Distribution]
	}{{"TTFT", m.TTFT}, {"TPOT", m.TPOT}, {"end to end", m.E2E}} {
		if d := latency.of.Observation; d != nil && d.P50 != nil {
			client.add("%s %s", latency.name, Milliseconds(*d.P50))
		}
	}
	if itl := m.ITL.Observation; len(client) > 0 && itl != nil && itl.Max != nil {
		t.Row("Client p50", fmt.Sprintf("%s; longest ITL %s", client, Milliseconds(*itl.Max)))
	} else if len(client) > 0 {
		t.Row("Client p50", client.String())
	}
	if len(s.Expectations) > 0 {
		t.Row("Expected", expectations(s.Expectations))
	}
	byEngine, byPhase := make([]share, 0, len(s.Engines)), make([]share, 0, len(s.Phases))
	for _, name := range slices.Sorted(maps.Keys(s.Engines)) {
		byEngine = append(byEngine, share{name, s.Engines[name].Metrics})
	}
	for _, phase := range s.Phases {
		byPhase = append(byPhase, share{phase.Label, phase.Metrics})
	}
	if len(byEngine) > 1 {
		t.Row("Engines", shares(byEngine))
	}
	if len(byPhase) > 0 {
		t.Row("Phases", shares(byPhase))
	}
}

// qualifier marks an observation that is weaker than measured, and leaves the reason to the JSON.
func qualifier(b delta.Basis) string {
	if b.Status == delta.Estimated {
		return " (estimated)"
	}
	return ""
}

func expectations(checked []delta.Expectation) string {
	var parts phrases
	for _, outcome := range []delta.Outcome{delta.TooMany, delta.TooFew, delta.Matched, delta.Consistent, delta.Unchecked} {
		var metrics phrases
		for _, e := range checked {
			if e.Outcome == outcome && !slices.Contains(metrics, e.Metric) {
				metrics.add("%s", e.Metric)
			}
		}
		if len(metrics) > 0 {
			parts.add("%s: %s", strings.ReplaceAll(string(outcome), "_", " "), metrics)
		}
	}
	return strings.Join(parts, "; ")
}

// share is one engine's or one phase's part of the work.
type share struct {
	name    string
	metrics delta.Metrics
}

func shares(all []share) string {
	const most = 6
	var parts phrases
	for _, s := range all {
		switch {
		case len(parts) == most:
			return fmt.Sprintf("%s and %d more", parts, len(all)-most)
		case s.metrics.Requests.Known():
			parts.add("%s %s requests", s.name, Amount(s.metrics.Requests, Count))
		default:
			parts.add("%s %s tokens", s.name, Amount(s.metrics.GeneratedTokens, Count))
		}
	}
	return parts.String()
}

func unrecognised(s *delta.Summary) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(s.Engines)), func(e delta.EngineSummary) bool { return e.Kind != "generic" })
}

// movers lists the first counters that moved, for an engine whose names mean nothing to us.
func movers(s *delta.Summary) string {
	const most = 6
	var moved phrases
	for _, engine := range s.Engines {
		for key, gain := range engine.NativeCounterDeltas {
			if gain.Float64() != 0 && !strings.Contains(key, "_bucket{") {
				f := delta.Figure{Status: delta.Measured, Value: &gain}
				if inexact, ok := engine.Inexact[key]; ok {
					f.Status, f.Min, f.Max = delta.Estimated, inexact.Min, inexact.Max
				}
				moved.add("%s %s", key, Amount(f, Count))
			}
		}
	}
	if slices.Sort(moved); len(moved) > most {
		return fmt.Sprintf("%s and %d more in the JSON summary", moved[:most], len(moved)-most)
	}
	return cmp.Or(moved.String(), "none moved")
}
