package delta

import (
	"cmp"
	"fmt"
)

// tallyOutcomes works out completed, aborted, refused and failed requests from counters that each tell part of it.
func (e *engineFold) tallyOutcomes(figures map[Role]Figure) {
	refused := e.refusals(figures[roleRefused], figures[rolePossiblyRefused])
	figures[derivedSureFailures] = figures[roleFailed]
	figures[roleRefused] = refused
	figures[roleFailed] = failures(figures[roleFailed], figures[roleErrors], refused)

	// The engine's own counts of these are in samples.
	finished := figures[roleRequests]
	aborted, _ := figures[roleAborted].Bounds()
	failed, _ := figures[derivedSureFailures].Bounds()
	samples, requests := figures[roleSamples], figures[roleSampledRequests]
	hasSamples := samples.Value != nil && requests.Value != nil && samples.Value.Cmp(*requests.Value) > 0
	if hasSamples {
		low, high := requests.Bounds()
		reason := cmp.Or(requests.Reason, "requests had several samples, and the engine does not say which requests the aborted or failed ones belong to")
		figures[roleRequests] = bounded(larger(low.Sub(aborted).Sub(failed), Number{}), high, requests.Source, reason)
	}
	if started := figures[roleStarted]; started.Status == Measured && finished.Status == Measured && e.busy == "" && e.busyAtBegin == "" {
		unfinished := larger(started.Value.Sub(*finished.Value).Sub(failed), aborted)
		inferAborts(figures, unfinished, hasSamples, started.Source+" - "+finished.Source)
	}
}

// inferAborts counts the requests that an idle engine started and never finished, on engines whose counter misses them.
func inferAborts(figures map[Role]Figure, unfinished Number, hasSamples bool, source string) {
	low, high, reason := unfinished, unfinished, ""
	if hasSamples && unfinished.positive() {
		low, reason = Float(1), "the engine counts the samples that it started, and a request can have several"
	}
	completed, _ := figures[roleRequests].Bounds()
	errors, _ := figures[derivedSureFailures].Bounds()
	if accepted := figures[roleAccepted]; accepted.Status == Measured {
		unanswered := accepted.Value.Sub(completed).Sub(errors)
		if tokenless := unanswered.Sub(low); unanswered.Cmp(high) > 0 {
			high, reason = unanswered, "requests got an HTTP 200 and no token: they were aborted while waiting, or failed inside the stream"
			figures[roleFailed] = figures[roleFailed].extendMax(tokenless, reason)
		}
	}
	figures[roleAborted] = bounded(low, &high, source, reason)
}

// extendMax raises the upper bound of a count.
func (f Figure) extendMax(amount Number, reason string) Figure {
	low, high := f.Bounds()
	if high == nil || !amount.positive() {
		return f
	}
	return bounded(low, new(high.Add(amount)), f.Source, cmp.Or(f.Reason, reason))
}

func (e *engineFold) refusals(sure, possible Figure) Figure {
	low, high := sure.Bounds()
	source := sure.Source
	if logged := Float(float64(e.log.refusals)); logged.Cmp(low) > 0 {
		low, high, source = logged, nil, e.log.setup.Source
	}
	switch reason := e.dialect.UncountedRefusals; {
	case reason != "":
		if gate := e.levels[roleGateUsage]; gate != nil && gate.stats.Max.Float64() >= 1 {
			reason = "the HTTP gate was seen full, so some are likely: " + reason
		}
		reason += "; give the client's count with --expect refused_requests=N"
		if !low.positive() {
			return unknownFigure(reason)
		}
		return Figure{Status: Partial, Reason: reason, Source: source, Value: &low, Min: &low}
	case possible.Known():
		_, high = possible.Bounds()
		reason = cmp.Or(possible.Reason, fmt.Sprintf("the engine does not tell refusals from other errors, of which there were %s in all; give the client's count with --expect refused_requests=N", high))
		return bounded(low, high, weakest(Basis{Source: source}, possible.Basis).Source, reason)
	case low.positive() || sure.Known():
		return bounded(low, high, source, cmp.Or(sure.Reason, "only the log shows refusals"))
	}
	return sure
}

// failures bounds the errors that were not refusals. The two counters may count the same request.
func failures(sure, errors, refused Figure) Figure {
	if !errors.Known() {
		return sure
	}
	sureLow, sureHigh := sure.Bounds()
	errorsLow, high := errors.Bounds()
	refusedLow, refusedHigh := refused.Bounds()
	low := sureLow
	if refusedHigh != nil {
		low = larger(low, errorsLow.Sub(*refusedHigh))
	}
	if high != nil {
		if high = new(larger(high.Sub(refusedLow), Number{})); sureHigh != nil {
			high = new(high.Add(*sureHigh))
		}
	}
	source := weakest(sure.Basis, errors.Basis).Source
	return bounded(low, high, source, cmp.Or(errors.Reason, "the engine's error counters overlap, or include refusals"))
}

// gpuOOMs reads the log, or reasons that an engine which ran out of GPU memory would have shown it.
func (e *engineFold) gpuOOMs(failed Figure) Figure {
	logged := e.log.gpuOOMs()
	if logged.certain() != nil {
		return logged
	}
	if e.doubt() == "" && failed.provedZero() && e.busy == "" {
		return measuredFigure(Number{}, "the engine stayed up and no request failed")
	}
	return unknownFigure("GPU out-of-memory errors show only in the log, and " + logged.Reason)
}
