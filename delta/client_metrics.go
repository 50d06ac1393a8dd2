package delta

import "fmt"

// ClientMetrics are the figures that only the load generator knows. docs/results.md defines them.
type ClientMetrics struct {
	TTFT              Observed[Distribution] `json:"ttft_ms,omitzero"`
	TimeToFirstOutput Observed[Distribution] `json:"time_to_first_output_ms,omitzero"`
	TPOT              Observed[Distribution] `json:"tpot_ms,omitzero"`
	ITL               Observed[Distribution] `json:"itl_ms,omitzero"`
	E2E               Observed[Distribution] `json:"e2e_ms,omitzero"`
	DecodeRate        Observed[Distribution] `json:"decode_tok_s,omitzero"`
	PrefillRate       Observed[Distribution] `json:"effective_prefill_tok_s,omitzero"`
	PromptTokens      Observed[Distribution] `json:"prompt_tokens,omitzero"`
	CompletionTokens  Observed[Distribution] `json:"completion_tokens,omitzero"`
	ContextTokens     Figure                 `json:"context_tokens,omitzero"`
	Throughput        Figure                 `json:"throughput_tok_s,omitzero"`
}

const noneCompleted = "the client completed no request"

// requestFigure returns one figure of a request, or nil with whether the request should have had one.
type requestFigure func(ClientRequest) (value *float64, applies bool)

func (c *ClientReading) metrics() ClientMetrics {
	m := ClientMetrics{
		TTFT:              c.distribution("ttft_ms", func(r ClientRequest) (*float64, bool) { return r.TTFTMS, true }),
		TimeToFirstOutput: c.distribution("time_to_first_output_ms", func(r ClientRequest) (*float64, bool) { return r.FirstOutputMS, true }),
		TPOT:              c.distribution("tpot_ms", ClientRequest.tpot),
		ITL: c.distribution("itl_ms", func(r ClientRequest) (*float64, bool) {
			return nil, r.CompletionTokens == nil || *r.CompletionTokens > 1
		}),
		E2E:              c.distribution("e2e_ms", func(r ClientRequest) (*float64, bool) { return r.E2EMS, true }),
		DecodeRate:       c.distribution("decode_tok_s", ClientRequest.decodeRate),
		PrefillRate:      c.distribution("effective_prefill_tok_s", ClientRequest.prefillRate),
		PromptTokens:     c.distribution("prompt_tokens", func(r ClientRequest) (*float64, bool) { return asFloat(r.PromptTokens), true }),
		CompletionTokens: c.distribution("completion_tokens", func(r ClientRequest) (*float64, bool) { return asFloat(r.CompletionTokens), true }),
		Throughput:       c.throughput(),
	}
	switch prompts := m.PromptTokens; {
	case !prompts.Known():
		m.ContextTokens.Basis = prompts.Basis
	case prompts.Observation.Max == nil:
		m.ContextTokens = unknownFigure(c.hinted("the results do not give the longest prompt"))
	default:
		m.ContextTokens = Figure{Basis: prompts.Basis, Value: prompts.Observation.Max}
	}
	return m
}

func (c *ClientReading) distribution(name string, figure requestFigure) Observed[Distribution] {
	unknown := func(reason string) Observed[Distribution] { return Observed[Distribution]{Basis: notCollected(reason)} }
	if reason := c.unusable(); reason != "" {
		return unknown(reason)
	}
	if c.Totals.Completed == 0 {
		return unknown(noneCompleted)
	}
	if stated, ok := c.Stated[name]; ok {
		return Observed[Distribution]{c.statedBasis(stated), &stated.Distribution}
	}
	var values []float64
	lacking := 0
	for _, r := range c.Requests {
		if r.Outcome != ClientCompleted {
			continue
		}
		if value, applies := figure(r); value != nil && Float(*value).Finite() {
			values = append(values, *value)
		} else if applies {
			lacking++
		}
	}
	basis := c.measured()
	switch {
	case len(values) == 0 && lacking == 0 && len(c.Requests) > 0:
		return unknown("no request streamed a token after its first")
	case len(values) == 0:
		return unknown(c.hinted("the results do not give it"))
	case lacking > 0:
		basis = basis.weakened(Partial, c.describeMissing(int64(lacking)))
	}
	return Observed[Distribution]{basis, NewDistribution(values)}
}

func (c *ClientReading) describeMissing(requestCount int64) string {
	return fmt.Sprintf("the results lack it for %d of %d completed requests", requestCount, c.Totals.Completed)
}

func (c *ClientReading) statedBasis(stated ClientStatistics) Basis {
	basis, what := c.measured(), "the results state only their own percentiles"
	if stated.Interpolated {
		what += ", interpolated rather than nearest-rank"
		basis = basis.weakened(Estimated, c.hinted(what))
	}
	switch {
	case stated.MissingRequests > 0:
		return basis.weakened(Partial, c.describeMissing(stated.MissingRequests))
	case stated.P95 == nil:
		return basis.weakened(Partial, c.hinted(what+", and no p95"))
	case stated.P50 == nil:
		return basis.weakened(Partial, c.hinted(what+", and no median"))
	case stated.Samples == nil:
		return basis.weakened(Estimated, c.hinted(what+", and not how many requests they cover"))
	}
	return basis
}

func (c *ClientReading) throughput() Figure {
	if reason := c.unusable(); reason != "" {
		return unknownFigure(reason)
	}
	if c.Totals.GeneratedTokens == nil {
		return unknownFigure(c.hinted("the results do not count the generated tokens"))
	}
	if c.DurationSeconds == nil || *c.DurationSeconds < 1e-9 {
		return unknownFigure(c.hinted("the results do not say how long the run took"))
	}
	return Figure{Basis: c.measured(), Value: new(Float(float64(*c.Totals.GeneratedTokens) / *c.DurationSeconds))}
}

// tpot does not apply to a request whose whole answer came at once.
func (r ClientRequest) tpot() (*float64, bool) {
	switch {
	case r.CompletionTokens != nil && *r.CompletionTokens < 2:
		return nil, false
	case r.CompletionTokens == nil || r.FirstOutputMS == nil || r.E2EMS == nil:
		return nil, true
	case *r.E2EMS <= *r.FirstOutputMS:
		return nil, false
	}
	return new((*r.E2EMS - *r.FirstOutputMS) / float64(*r.CompletionTokens-1)), true
}

func (r ClientRequest) decodeRate() (*float64, bool) {
	tpot, applies := r.tpot()
	if tpot == nil {
		return nil, applies
	}
	return new(1000 / *tpot), true
}

func (r ClientRequest) prefillRate() (*float64, bool) {
	if r.PromptTokens == nil || r.FirstOutputMS == nil {
		return nil, true
	}
	return new(float64(*r.PromptTokens) / (*r.FirstOutputMS / 1000)), true
}

func asFloat(count *int64) *float64 {
	if count == nil {
		return nil
	}
	return new(float64(*count))
}
