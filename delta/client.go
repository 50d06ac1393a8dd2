package delta

import "cmp"

// ClientReading is a load generator's result file in one normal form.
// It holds no prompts, generated text, URLs or credentials.
type ClientReading struct {
	Format string   `json:"format,omitempty"`
	File   string   `json:"file,omitempty"`  // relative to the cell's folder
	Error  string   `json:"error,omitempty"` // set instead of the rest when the file could not be read
	Notes  []string `json:"notes,omitempty"` // what was chosen from the file, and what it leaves out

	DurationSeconds *float64 `json:"duration_seconds,omitempty"`
	// DurationIsPartial is set when the duration is the span of the requests, and some that broke off have no times.
	DurationIsPartial    bool   `json:"duration_is_partial,omitempty"`
	RequestedConcurrency *int64 `json:"requested_concurrency,omitempty"`
	// BucketedPeak is the most requests that were active at any time within one second.
	BucketedPeak *int64 `json:"bucketed_peak,omitempty"`

	Totals ClientTotals `json:"totals,omitzero"`
	// Excluded were served, so are reconciled, but are in no metric: a warm-up, or answers that the client rejected.
	Excluded *ClientTotals           `json:"excluded,omitempty"`
	Workers  map[string]ClientTotals `json:"workers,omitempty"`
	// Warmup is set when the load generator sends warm-up requests that its file does not mention.
	Warmup *WarmupPattern `json:"warmup,omitempty"`
	// These are set when the client may have planned a token total, or counted it with its own tokenizer.
	EstimatedInput     bool `json:"estimated_input,omitempty"`
	EstimatedGenerated bool `json:"estimated_generated,omitempty"`

	Requests []ClientRequest `json:"requests,omitempty"` // without the excluded
	// Stated holds statistics by metric name, for the metrics that Requests cannot give.
	Stated map[string]ClientStatistics `json:"stated,omitempty"`
	// DetailHint says how to make the load generator write what the file lacks.
	DetailHint string `json:"detail_hint,omitempty"`
}

// WarmupPattern describes warm-up requests that are copies of the first prompt.
type WarmupPattern struct {
	MaxGeneratedTokens int64 `json:"max_generated_tokens,omitempty"` // 0 when the first request's limit applies
}

// ClientTotals counts requests by outcome, and the tokens of the completed ones. Nil is unknown.
type ClientTotals struct {
	Completed   int64 `json:"completed"`
	Refused     int64 `json:"refused,omitempty"`
	Failed      int64 `json:"failed,omitempty"`      // for a cause other than refusal
	Unexplained int64 `json:"unexplained,omitempty"` // either refused or failed
	// ClientSide counts those of Failed that the client cancelled or rejected itself.
	ClientSide int64 `json:"client_side,omitempty"`
	// FailuresUnknown means that the file counts only the completed requests.
	FailuresUnknown bool `json:"failures_unknown,omitempty"`

	InputTokens     *int64 `json:"input_tokens,omitempty"`
	GeneratedTokens *int64 `json:"generated_tokens,omitempty"`
}

// ClientOutcome is how a request ended for the client.
type ClientOutcome string

// The outcomes of a request.
const (
	ClientCompleted   ClientOutcome = ""
	ClientRefused     ClientOutcome = "refused"
	ClientFailed      ClientOutcome = "failed"
	ClientUnexplained ClientOutcome = "unexplained"
)

// ClientRequest is one request. Latencies run from its start. Nil is unknown.
type ClientRequest struct {
	Outcome          ClientOutcome `json:"outcome,omitempty"`
	StartMS          *float64      `json:"start_ms,omitempty"`        // on any clock that the requests share
	FirstOutputMS    *float64      `json:"first_output_ms,omitempty"` // reasoning or content
	TTFTMS           *float64      `json:"ttft_ms,omitempty"`         // content
	E2EMS            *float64      `json:"e2e_ms,omitempty"`
	PromptTokens     *int64        `json:"prompt_tokens,omitempty"`
	CompletionTokens *int64        `json:"completion_tokens,omitempty"`
}

// ClientStatistics is a distribution as a load generator worked it out.
type ClientStatistics struct {
	Distribution
	Interpolated    bool  `json:"interpolated,omitempty"`     // the percentiles are not nearest-rank
	MissingRequests int64 `json:"missing_requests,omitempty"` // completed ones that it does not cover
}

// unusable says why there are no results, or is empty.
func (c *ClientReading) unusable() string {
	switch {
	case c == nil:
		return "only the client knows it; give the load generator's result file with --results"
	case c.Error != "":
		return "the --results file could not be read: " + c.Error
	}
	return ""
}

// expect returns the totals that the engines should have counted.
func (c *ClientReading) expect() Expect {
	if c.unusable() != "" {
		return Expect{}
	}
	served := c.served()
	x := served.expect()
	if served.Unexplained == 0 && !served.FailuresUnknown {
		x.RefusedRequests = &served.Refused
	}
	return x
}

// countExcluded returns the completed requests that the file lists and leaves out of its totals.
func (c *ClientReading) countExcluded() int64 {
	if c.unusable() != "" || c.Excluded == nil {
		return 0
	}
	return c.Excluded.Completed
}

// workers returns each named worker's totals. They omit refusals, which a router may have made itself.
func (c *ClientReading) workers() map[string]Expect {
	if c.unusable() != "" || len(c.Workers) == 0 {
		return nil
	}
	expected := make(map[string]Expect, len(c.Workers))
	for name, totals := range c.Workers {
		expected[name] = totals.expect()
	}
	return expected
}

// served returns the totals with the excluded requests.
func (c *ClientReading) served() ClientTotals {
	if c.Excluded == nil {
		return c.Totals
	}
	return c.Totals.plus(*c.Excluded)
}

func (t ClientTotals) expect() Expect {
	return Expect{Requests: &t.Completed, InputTokens: t.InputTokens, GeneratedTokens: t.GeneratedTokens}
}

func (t ClientTotals) plus(other ClientTotals) ClientTotals {
	return ClientTotals{
		Completed: t.Completed + other.Completed, Refused: t.Refused + other.Refused, Failed: t.Failed + other.Failed,
		Unexplained: t.Unexplained + other.Unexplained, ClientSide: t.ClientSide + other.ClientSide, FailuresUnknown: t.FailuresUnknown || other.FailuresUnknown,
		InputTokens: addKnown(t.InputTokens, other.InputTokens), GeneratedTokens: addKnown(t.GeneratedTokens, other.GeneratedTokens),
	}
}

// TotalRequests adds requests up. A token total is unknown when a completed request lacks its count.
func TotalRequests(requests []ClientRequest) ClientTotals {
	t := ClientTotals{InputTokens: new(int64), GeneratedTokens: new(int64)}
	for _, r := range requests {
		switch r.Outcome {
		case ClientCompleted:
			t = t.plus(ClientTotals{Completed: 1, InputTokens: r.PromptTokens, GeneratedTokens: r.CompletionTokens})
		case ClientRefused:
			t.Refused++
		case ClientFailed:
			t.Failed++
		default:
			t.Unexplained++
		}
	}
	return t
}

func addKnown(a, b *int64) *int64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

func (c *ClientReading) measured() Basis {
	return Basis{Status: Measured, Source: cmp.Or(c.File, c.Format)}
}

// hinted adds to a reason how to get the missing detail.
func (c *ClientReading) hinted(reason string) string {
	if c.DetailHint == "" {
		return reason
	}
	return reason + "; " + c.DetailHint
}
