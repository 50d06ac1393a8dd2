package delta

import (
	"cmp"
	"math"
)

// Expect is what the client says that it completed. Nil is not checked.
type Expect struct {
	Requests        *int64 `json:"requests,omitempty"`
	InputTokens     *int64 `json:"input_tokens,omitempty"`
	GeneratedTokens *int64 `json:"generated_tokens,omitempty"`
	RefusedRequests *int64 `json:"refused_requests,omitempty"`
	// WarmupRequests were completed too, and are in none of the other totals.
	WarmupRequests *int64 `json:"warmup_requests,omitempty"`
}

// with returns x with the totals that other gives in place of its own.
func (x Expect) with(other Expect) Expect {
	return Expect{
		cmp.Or(other.Requests, x.Requests), cmp.Or(other.InputTokens, x.InputTokens),
		cmp.Or(other.GeneratedTokens, x.GeneratedTokens), cmp.Or(other.RefusedRequests, x.RefusedRequests),
		cmp.Or(other.WarmupRequests, x.WarmupRequests),
	}
}

// Outcome is how an expected total compares with the engines' count.
type Outcome string

// The outcomes.
const (
	Matched    Outcome = "matched"
	Consistent Outcome = "consistent" // within the bounds of an inexact count or an inexact total
	Unchecked  Outcome = "unchecked"  // the engines do not count it
	TooFew     Outcome = "too_few"    // the engines counted less than the client
	TooMany    Outcome = "too_many"
)

// Expectation is one total of the client's, checked.
type Expectation struct {
	Engine   string `json:"engine,omitempty"` // empty for the total over all
	Metric   string `json:"metric"`
	Expected int64  `json:"expected"`
	Warmup   int64  `json:"warmup,omitempty"` // what warm-ups outside Expected add to it
	// Factor is how often the engine counts each: the samples of a request, when there are several.
	Factor  float64 `json:"factor,omitempty"`
	Counted *Number `json:"counted"`
	Outcome Outcome `json:"outcome"`
}

const (
	metricRequests  = "requests"
	metricWarmups   = "warmup_requests"
	metricInput     = "input_tokens"
	metricGenerated = "generated_tokens"
	metricRefused   = "refused_requests"
)

func (e Expectation) isMismatch() bool { return e.Outcome == TooFew || e.Outcome == TooMany }

func (e Expectation) isWorkMismatch() bool { return e.isMismatch() && e.Metric != metricRefused }

// allowance says how the engines' count may differ from one total of the client's.
type allowance struct {
	warmup       int64
	factor       float64 // how often the engine counts each; 0 is once
	below, above float64 // the margins of a total that is not exact
}

func (a *allowance) addMargin(margin float64, alsoAbove bool) {
	if a.below += margin; alsoAbove {
		a.above += margin
	}
}

type allowances struct{ requests, input, generated, refused allowance }

func (a *allowances) allowMoreTokens() { a.input.above, a.generated.above = math.Inf(1), math.Inf(1) }

func (x Expect) check(figures map[Role]Figure, allowed allowances) (checked []Expectation) {
	for _, total := range []struct {
		metric   string
		role     Role
		expected *int64
		allowance
	}{
		{metricRequests, roleRequests, x.Requests, allowed.requests},
		{metricInput, roleInputTokens, x.InputTokens, allowed.input},
		{metricGenerated, roleGeneratedTokens, x.GeneratedTokens, allowed.generated},
		{metricRefused, roleRefused, x.RefusedRequests, allowed.refused},
	} {
		if total.expected == nil {
			continue
		}
		f, expected := figures[total.role], float64(*total.expected+total.warmup)
		e := Expectation{Metric: total.metric, Expected: *total.expected, Warmup: total.warmup, Counted: f.Value, Outcome: Consistent}
		// A total can count each sample's prompt, as the engine does, or each request's.
		if total.factor > 1 && (f.Value == nil || f.Value.Float64() != expected) {
			expected, e.Factor = expected*total.factor, total.factor
		}
		switch low, high := f.Bounds(); {
		case !f.Known():
			e.Outcome = Unchecked
		case low.Float64() > expected+total.above:
			e.Outcome, e.Counted = TooMany, &low
		case high != nil && high.Float64() < expected-total.below:
			e.Outcome, e.Counted = TooFew, high
		case f.Status == Measured && low.Float64() == expected:
			e.Outcome = Matched
		}
		checked = append(checked, e)
	}
	return checked
}

func mismatches(checked []Expectation) (found []Finding) {
	for _, e := range checked {
		if !e.isMismatch() {
			continue
		}
		expected := Float(float64(e.Expected+e.Warmup) * cmp.Or(e.Factor, 1))
		gap, cause := e.Counted.Sub(expected), "more. Likely causes are other traffic, retries and aborted requests."
		if gap.Float64() < 0 {
			gap, cause = expected.Sub(*e.Counted), "fewer. Requests may have gone to another server, or the client counts differently."
			if e.Metric == metricRequests {
				cause += " It may also have saved errors inside streams as successes, which only its per-request detail shows."
			}
		} else if e.Metric == metricRequests && e.Engine == "" {
			cause += " If they were warm-ups, give their number with --expect warmup_requests=N."
		}
		what := Role(e.Metric).describe()
		if e.Warmup > 0 {
			what += " with its warm-ups"
		}
		if e.Factor > 0 {
			what += " over all samples"
		}
		f := finding(Mismatch, "the client reports %s %s and %s counted %s: %s %s", expected, what, cmp.Or(e.Engine, "the engine"), e.Counted, gap, cause)
		f.Engine = e.Engine
		found = append(found, f)
	}
	return found
}
