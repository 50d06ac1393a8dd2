package delta

import (
	"cmp"
	"math"
	"slices"
)

// The most that a chat template and special tokens are taken to add to a prompt, and a tokenizer's error to an answer.
const maxTemplateTokens, maxAnswerErrorTokens = 128, 8

// computeMargin is how far the truth may be from a token total that the client planned or counted with its own tokenizer.
func computeMargin(total, requestCount, perRequest int64) float64 {
	const relativeError = 0.1
	return relativeError*float64(total) + float64(requestCount*perRequest)
}

// reconciler checks the client's totals against the engines' counts in one span.
type reconciler struct {
	client  *ClientReading
	given   Expect // by the user
	figures map[Role]Figure
	timing  spanTiming

	samplesPerRequest float64 // the engine counts a prompt once for each sample
	abortsUsedTokens  bool    // the client aborted requests, and its totals leave out their tokens
	hasForeignAborts  bool    // the engines aborted more than that
}

// reconciliation is the result.
type reconciliation struct {
	expectations   []Expectation
	warmupRequests Figure
	// The rates over the client's measured run; nil where that is not known.
	requestRate, generationRate *Figure
}

func (a *Accumulator) newReconciler(o outcome, all tally) *reconciler {
	r := &reconciler{client: a.client, given: a.setup.Expect, figures: all.figures, timing: o.timing, samplesPerRequest: 1}
	if samples, requests := all.figures[roleSamples], all.figures[roleSampledRequests]; samples.Status == Measured && requests.Status == Measured && requests.Value.positive() {
		r.samplesPerRequest = max(samples.Value.Float64()/requests.Value.Float64(), 1)
	}
	if r.client.unusable() == "" {
		served := r.client.served()
		aborts, _ := r.figures[roleAborted].Bounds()
		errors, _ := r.figures[derivedSureFailures].Bounds()
		brokenCount := served.Unexplained + served.ClientSide
		r.hasForeignAborts = !served.FailuresUnknown && aborts.Float64() > float64(brokenCount)*r.samplesPerRequest
		mayHaveAborts := brokenCount > 0 && !r.figures[roleAborted].provedZero() && !r.hasForeignAborts
		r.abortsUsedTokens = mayHaveAborts || errors.positive() && brokenCount+served.Failed > 0
	}
	return r
}

func (a *Accumulator) reconcile(o outcome, all tally) reconciliation {
	r := a.newReconciler(o, all)
	listedCount := r.client.countExcluded()
	var unlisted warmups
	if given := r.given.WarmupRequests; given != nil {
		unlisted = warmups{count: max(*given-listedCount, 0), source: "--expect"}
	} else if r.client.unusable() == "" {
		unlisted = r.inferWarmups()
	}
	ofFile := r.checkFile(unlisted)
	result := reconciliation{expectations: r.overrideWithGiven(ofFile, unlisted)}
	if given := r.given.WarmupRequests; given != nil && a.expected().Requests == nil {
		// With no total beside it, the engines must still have completed that many.
		check := Expect{Requests: given}.check(r.figures, allowances{requests: allowance{above: math.Inf(1)}})[0]
		check.Metric = metricWarmups
		result.expectations = append(result.expectations, check)
	}
	isFileReconciled := isReconciled(ofFile)
	switch {
	case slices.ContainsFunc(result.expectations, Expectation.isWorkMismatch):
		result.warmupRequests = unknownFigure("the client's totals and the engine's differ")
	case isFileReconciled || r.given.WarmupRequests != nil || isReconciled(result.expectations):
		result.warmupRequests = measuredFigure(Float(float64(listedCount+unlisted.count)), cmp.Or(unlisted.source, "the client"))
		if doubt := cmp.Or(unlisted.doubt, r.figures[roleRequests].Reason); r.given.WarmupRequests == nil && (unlisted.doubt != "" || r.figures[roleRequests].Status == Estimated) {
			result.warmupRequests.Basis = result.warmupRequests.weakened(Estimated, doubt)
		}
	default:
		result.warmupRequests = unknownFigure(cmp.Or(r.client.unusable(), "the engine counts none of the client's totals"))
	}
	if isFileReconciled && !a.resultsPredate {
		result.requestRate, result.generationRate = r.computeRates(unlisted)
	}
	result.expectations = append(result.expectations, a.checkWorkers(o, unlisted.count > 0 && isFileReconciled)...)
	return result
}

func isReconciled(checked []Expectation) bool {
	isChecked := func(e Expectation) bool { return e.Metric != metricRefused && e.Outcome != Unchecked }
	return slices.ContainsFunc(checked, isChecked) && !slices.ContainsFunc(checked, Expectation.isWorkMismatch)
}

// allowWarmups returns the allowances for warm-ups and for samples, with no margin for an estimate.
func (r *reconciler) allowWarmups(w warmups) allowances {
	allowTokens := func(tokens *int64) allowance {
		if w.count > 0 && tokens == nil && !r.hasForeignAborts {
			return allowance{above: math.Inf(1)}
		}
		return allowance{warmup: *cmp.Or(tokens, new(int64))}
	}
	allowed := allowances{requests: allowance{warmup: w.count}, input: allowTokens(w.inputTokens), generated: allowTokens(w.generatedTokens)}
	if n := r.samplesPerRequest; n == math.Trunc(n) {
		allowed.input.factor = n
	} else { // requests differ in n, and nothing says which had the long prompts
		allowed.input.above = math.Inf(1)
	}
	return allowed
}

func (r *reconciler) checkFile(unlisted warmups) []Expectation {
	x := r.client.expect()
	if x.Requests == nil {
		return nil
	}
	allowed := r.allowWarmups(unlisted)
	requestCount := *x.Requests + unlisted.count
	if r.abortsUsedTokens {
		allowed.allowMoreTokens()
	}
	aborts, _ := r.figures[roleAborted].Bounds()
	if r.client.EstimatedGenerated && x.GeneratedTokens != nil {
		allowed.generated.addMargin(computeMargin(*x.GeneratedTokens, requestCount, maxAnswerErrorTokens), !aborts.positive())
	}
	if r.client.EstimatedInput && x.InputTokens != nil {
		allowed.input.below = computeMargin(*x.InputTokens, requestCount, maxAnswerErrorTokens) * r.samplesPerRequest
		if r.figures[roleAborted].provedZero() && r.figures[roleRequests].Status == Measured {
			// Every prompt belongs to a request that is checked, so more input is images or a long template, and not other traffic.
			allowed.input.above = math.Inf(1)
		} else if !aborts.positive() {
			allowed.input.above += computeMargin(*x.InputTokens, requestCount, maxTemplateTokens) * r.samplesPerRequest
		}
	}
	allowed.refused.below = math.Inf(1) // something in front of the engine, such as a router, can refuse requests too
	return x.check(r.figures, allowed)
}

// overrideWithGiven puts the user's totals in place of the file's. They are exact, and may include the warm-ups that were inferred.
func (r *reconciler) overrideWithGiven(ofFile []Expectation, unlisted warmups) (checked []Expectation) {
	ofUser := r.given.check(r.figures, r.allowWarmups(warmups{count: *cmp.Or(r.given.WarmupRequests, new(int64))}))
	if unlisted.count == 0 {
		unlisted = warmups{}
	} else if r.client.unusable() == "" { // warm-ups of unknown size are what the file lacks
		extra := r.findExcess()
		unlisted.inputTokens, unlisted.generatedTokens = cmp.Or(unlisted.inputTokens, extra.inputTokens), cmp.Or(unlisted.generatedTokens, extra.generatedTokens)
	}
	withInferred := r.given.check(r.figures, r.allowWarmups(unlisted))
	for _, metric := range []string{metricRequests, metricInput, metricGenerated, metricRefused} {
		hasMetric := func(e Expectation) bool { return e.Metric == metric }
		if i := slices.IndexFunc(ofUser, hasMetric); i >= 0 && ofUser[i].Outcome == TooMany && r.given.WarmupRequests == nil {
			checked = append(checked, withInferred[i])
		} else if i >= 0 {
			checked = append(checked, ofUser[i])
		} else if i = slices.IndexFunc(ofFile, hasMetric); i >= 0 {
			checked = append(checked, ofFile[i])
		}
	}
	return checked
}

// computeRates divides the engines' totals, less the warm-ups, by the duration that the client states.
func (r *reconciler) computeRates(unlisted warmups) (requestRate, generationRate *Figure) {
	c := r.client
	if c.DurationSeconds == nil || *c.DurationSeconds < 1e-9 {
		return nil, nil
	}
	// A duration that leaves out some of the work would give too high a rate.
	load := r.timing.load.measure(0)
	isShorterThanLoad := c.Excluded == nil && unlisted.count == 0 && *c.DurationSeconds < (1-measuredWidth)*load.min.Seconds()
	if isShorterThanLoad || c.DurationIsPartial && r.abortsUsedTokens {
		return nil, nil
	}
	duration := measuredFigure(Float(*c.DurationSeconds), "the client's duration")
	divide := func(count Figure) *Figure {
		if count.Value == nil {
			return nil
		}
		return new(ratio(count, duration, ""))
	}
	requestRate = divide(r.figures[roleRequests].subtractCount(c.countExcluded() + unlisted.count))

	warmupTokens := cmp.Or(c.Excluded, &ClientTotals{GeneratedTokens: new(int64)}).GeneratedTokens
	if unlisted.count > 0 {
		warmupTokens = addKnown(warmupTokens, unlisted.generatedTokens)
	}
	switch generated := r.figures[roleGeneratedTokens]; {
	case warmupTokens != nil && *warmupTokens > 0 && c.EstimatedGenerated:
		generated = generated.subtractCount(*warmupTokens)
		generationRate = divide(Figure{Basis: generated.weakened(Estimated, "the client counted its warm-ups' tokens with its own tokenizer"), Value: generated.Value})
	case warmupTokens != nil:
		generationRate = divide(generated.subtractCount(*warmupTokens))
	case generated.Known() && c.Totals.GeneratedTokens != nil && !c.EstimatedGenerated:
		generationRate = divide(measuredFigure(Float(float64(*c.Totals.GeneratedTokens)), c.measured().Source))
	}
	return requestRate, generationRate
}

// checkWorkers checks each engine, where the client's results name the workers.
func (a *Accumulator) checkWorkers(o outcome, hasUnlistedWarmups bool) (checked []Expectation) {
	workers := a.client.workers()
	if !slices.ContainsFunc(a.setup.Engines, func(e EngineSetup) bool { _, named := workers[e.Name]; return named }) {
		return nil
	}
	for i, engine := range a.setup.Engines {
		expected, served := workers[engine.Name]
		if !served {
			expected = Expect{Requests: new(int64)}
		}
		r := a.newReconciler(o, o.engines[i].tally)
		allowed := r.allowWarmups(warmups{})
		if hasUnlistedWarmups { // any worker may have served them
			allowed.requests.above = math.Inf(1)
		}
		if hasUnlistedWarmups || r.abortsUsedTokens {
			allowed.allowMoreTokens()
		}
		for _, e := range expected.check(r.figures, allowed) {
			e.Engine = engine.Name
			checked = append(checked, e)
		}
	}
	return checked
}

// applyTo sets the figures that rest on the client's totals.
func (r reconciliation) applyTo(m *Metrics) {
	m.WarmupRequests = r.warmupRequests
	if m.LoadSeconds == (Figure{}) { // a sparse phase has no rates
		return
	}
	m.RequestRate, m.GenerationRate = *cmp.Or(r.requestRate, &m.RequestRate), *cmp.Or(r.generationRate, &m.GenerationRate)
}
