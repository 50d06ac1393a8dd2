package delta

// boundRepeatedLookups handles engines that look a request up in the prefix cache each time that they try to schedule it.
// Lookups beyond the input are repeats, and each repeated token may have been a hit.
func (e *engineFold) boundRepeatedLookups(figures map[Role]Figure) {
	input, queries := figures[roleInputTokens], figures[rolePrefixQueries]
	if !e.dialect.RepeatsLookups || input.Status != Measured || queries.Status != Measured || queries.Value.Cmp(*input.Value) < 0 {
		return
	}
	repeats := queries.Value.Sub(*input.Value)
	bound := func(role Role) {
		hits := figures[role]
		if hits.Value == nil || hits.Value.Cmp(*queries.Value) > 0 {
			return
		}
		low, high := larger(hits.Value.Sub(repeats), Number{}), smaller(*hits.Value, *input.Value)
		figures[role] = bounded(low, &high, hits.Source, "the engine counts a prefix cache hit each time that it tries to schedule a request, and it tried some more than once")
	}
	bound(rolePrefixHits)
	if cached := e.roles[roleCachedTokens]; cached != nil && cached.Estimate != "" { // it is the hits
		bound(roleCachedTokens)
	}
	if repeats.positive() {
		figures[rolePrefixQueries] = input
	}
}

// completeTokens uses input = prefill + cached, of which engines print any one or two.
func (t *tally) completeTokens(profile *Profile) {
	input, prefill, cached := t.figures[roleInputTokens], t.figures[rolePrefillTokens], t.figures[roleCachedTokens]
	switch {
	case !input.Known():
		t.figures[roleInputTokens] = sum(prefill, cached)
	case !prefill.Known():
		t.figures[rolePrefillTokens] = difference(input, cached)
	case !cached.Known():
		t.figures[roleCachedTokens] = difference(input, prefill)
	}
	preemptions := t.figures[rolePreemptions]
	if !preemptions.Known() || preemptions.provedZero() {
		return
	}
	if profile.RecountsPreempted {
		t.atMost(roleCachedTokens)
		if !input.Known() {
			t.atMost(roleInputTokens)
		}
	}
	if prefill = t.figures[rolePrefillTokens]; profile.UncountedRecompute && prefill.Known() {
		low, _ := prefill.Bounds()
		t.figures[rolePrefillTokens] = bounded(low, nil, prefill.Source, lowerBound+"no counter shows the tokens that were computed again after a preemption")
	}
}

func (t *tally) atMost(role Role) {
	if f := t.figures[role]; f.Value != nil && f.Value.positive() {
		_, f.Max = f.Bounds()
		f.Basis, f.Min = f.weakened(Estimated, "an upper bound: the engine counts a preempted request's prompt again"), nil
		t.figures[role] = f
	}
}
