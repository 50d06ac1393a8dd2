package delta

import (
	"math"
	"slices"
)

// warmups are requests that the client sent and its file does not mention. Nil tokens are unknown.
type warmups struct {
	count                        int64
	inputTokens, generatedTokens *int64
	source                       string
	doubt                        string // why count is not exact
}

// excess is what the engines counted beyond the client's file. Nil is unknown.
type excess struct{ requests, inputTokens, generatedTokens *int64 }

func (r *reconciler) findExcess() excess {
	subtract := func(role Role, expected *int64, factor float64) *int64 {
		if counted := r.figures[role]; counted.Status == Measured && expected != nil {
			return new(int64(counted.Value.Float64()/factor) - *expected)
		}
		return nil
	}
	x := r.client.expect()
	return excess{
		subtract(roleRequests, x.Requests, 1), subtract(roleInputTokens, x.InputTokens, r.samplesPerRequest),
		subtract(roleGeneratedTokens, x.GeneratedTokens, 1),
	}
}

// inferWarmups explains the excess by its timing, or by the load generator's pattern. Otherwise its count is 0.
func (r *reconciler) inferWarmups() warmups {
	extra, first := r.findExcess(), r.client.describeFirstRequest()
	found := r.countExtraRequests(extra, first)
	if found.count <= 0 {
		return warmups{}
	}
	timing, early := r.timing.judgeWarmups(float64(found.count)*r.samplesPerRequest, r.client.DurationSeconds)
	isExact := extra.generatedTokens != nil && !r.client.EstimatedGenerated && !r.abortsUsedTokens
	if timing == timingProved && isExact && early.generated != float64(*extra.generatedTokens) {
		timing = timingConsistent // the early requests are not all of the excess
	}
	switch {
	case timing == timingProved:
		found.source, found.generatedTokens = "requests that finished before the client's measured run", new(int64(early.generated))
		if !math.IsNaN(early.input) {
			found.inputTokens = new(int64(early.input / r.samplesPerRequest))
		}
		return found
	case timing == timingRefuted, r.client.Warmup == nil:
		return warmups{}
	case timing == timingUnknown && found.count > 1 && found.count >= r.client.Totals.Completed:
		return warmups{} // as likely a second run of the client
	}
	if first.isInferred && timing == timingConsistent { // a whole mean can be chance, and the timing is better evidence
		first = firstRequest{}
	}
	found.source = "copies of the first prompt, as " + r.client.Format + " sends them"
	if first.inputTokens != nil {
		found.inputTokens = new(found.count * *first.inputTokens)
	}
	if first.generatedTokens != nil {
		found.generatedTokens = new(found.count * *first.generatedTokens)
	}
	if !r.fitsCopies(found, extra, timing) {
		return warmups{}
	}
	return found
}

// countExtraRequests goes by the generated tokens on an engine that counts no requests.
func (r *reconciler) countExtraRequests(extra excess, first firstRequest) warmups {
	requests, tokens, totals := r.figures[roleRequests], extra.generatedTokens, r.client.Totals
	const maxLengthOverMean = 8
	switch low, _ := requests.Bounds(); {
	case extra.requests != nil:
		return warmups{count: *extra.requests}
	case requests.Known():
		return warmups{count: int64(low.Float64()) - r.client.served().Completed, doubt: requests.Reason}
	case tokens == nil || *tokens <= 0 || totals.Completed == 0:
	case first.generatedTokens != nil && *tokens%*first.generatedTokens == 0:
		return warmups{count: *tokens / *first.generatedTokens}
	case first.generatedTokens == nil && *tokens <= maxLengthOverMean**totals.GeneratedTokens/totals.Completed:
		return warmups{count: 1, doubt: "the engine counts no requests, and the extra tokens fit one answer"}
	}
	return warmups{}
}

// fitsCopies reports whether the excess has the size of copies of one prompt.
func (r *reconciler) fitsCopies(w warmups, extra excess, timing timingVerdict) bool {
	isLikely := w.count == 1 || timing == timingConsistent
	hasKnownAnswer := w.generatedTokens != nil && extra.generatedTokens != nil
	x := r.client.expect()
	// No copy is longer than all of the client's answers together.
	isTooLong := extra.generatedTokens != nil && *extra.generatedTokens > 2*w.count*max(*x.GeneratedTokens, 1)
	switch {
	case r.abortsUsedTokens:
		return isLikely
	case isTooLong, hasKnownAnswer && *w.generatedTokens != *extra.generatedTokens:
		return false
	case extra.inputTokens == nil:
		return isLikely || hasKnownAnswer
	case w.inputTokens == nil:
		return isLikely || *extra.inputTokens > 0 && *extra.inputTokens%w.count == 0
	}
	// A chat template, a special token or an image adds the same to every planned prompt.
	requestCount := *x.Requests + w.count
	remainder := *extra.inputTokens - *w.inputTokens
	if remainder >= 0 && remainder%requestCount == 0 {
		return true
	}
	// A prompt that is decoded and tokenized again changes its length a little, so more evidence is needed.
	margin := computeMargin(*x.InputTokens, requestCount, maxTemplateTokens)
	if timing == timingConsistent {
		return float64(remainder) >= -margin // checkFile limits what is above
	}
	const maxShortfall = 0.01
	shortfall := maxShortfall * float64(*x.InputTokens)
	if r.client.Warmup.MaxGeneratedTokens > 0 { // an answer of that length is hardly chance
		shortfall = margin
	}
	return (hasKnownAnswer || w.count == 1) && float64(remainder) >= -shortfall && float64(remainder) <= margin
}

// firstRequest is the size of one warm-up that copies the client's first request. Nil is unknown.
type firstRequest struct {
	inputTokens, generatedTokens *int64
	isInferred                   bool // from totals that divide evenly
}

func (c *ClientReading) describeFirstRequest() (first firstRequest) {
	t := c.Totals
	switch {
	case c.Warmup == nil || t.Completed == 0 || t.GeneratedTokens == nil:
		return first
	case len(c.Requests) > 0:
		first.inputTokens = c.Requests[0].PromptTokens
		// Answers that stop by themselves can differ between two runs of one prompt.
		tokens := c.Requests[0].CompletionTokens
		if tokens != nil && !slices.ContainsFunc(c.Requests, func(r ClientRequest) bool { return r.CompletionTokens != nil && *r.CompletionTokens != *tokens }) {
			first.generatedTokens = tokens
		}
	case t.InputTokens != nil && *t.InputTokens%t.Completed == 0 && *t.GeneratedTokens%t.Completed == 0:
		first = firstRequest{new(*t.InputTokens / t.Completed), new(*t.GeneratedTokens / t.Completed), true}
	}
	if first.generatedTokens == nil || *first.generatedTokens == 0 {
		first.generatedTokens = nil
	} else if limit := c.Warmup.MaxGeneratedTokens; limit > 0 {
		first.generatedTokens = new(min(*first.generatedTokens, limit))
	}
	return first
}
