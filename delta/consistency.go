package delta

import (
	"fmt"
	"strings"
)

// subsetRules lists counts that cannot exceed another. Every ratio in a summary divides one of these pairs.
var subsetRules = []struct {
	part, whole Role
	dependent   Role // derived from the pair on some engines
}{
	{roleCachedTokens, roleInputTokens, rolePrefillTokens},
	{rolePrefillTokens, roleInputTokens, roleCachedTokens},
	{rolePrefixHits, rolePrefixQueries, ""},
	{roleAcceptedTokens, roleDraftTokens, ""},
	{roleHostHits, roleHostLookups, ""},
}

// A shorter mean queue time is the engine's handoff to its scheduler, during which no gauge shows a request as waiting.
const minQueueSeconds = 0.001

// checkConsistency holds one engine's figures against each other, and downgrades those that disagree.
// Totals and phases are sums of checked figures.
func (t *tally) checkConsistency() {
	// Prefill is counted as it is computed, and input once.
	prefillMayRepeat := !t.figures[rolePreemptions].provedZero() || !t.figures[roleAborted].provedZero()
	for _, rule := range subsetRules {
		if rule.part != rolePrefillTokens || !prefillMayRepeat {
			t.checkSubset(rule.part, rule.whole, rule.dependent)
		}
	}
	for _, role := range []Role{roleKVUsage, roleAcceptance} {
		if f := t.figures[role]; f.Value != nil && !isFraction(*f.Value) {
			t.figures[role] = unknownFigure(t.addContradiction("%s gives %s for %s, which is not between 0 and 1", f.Source, f.Value, role.describe()))
		}
	}
	queue := t.phases[roleQueueTime]
	if queue.sum == nil || t.peak.waiting > 0 || queue.sum.Float64() <= minQueueSeconds*queue.count().Float64() {
		return
	}
	for _, role := range []Role{roleWaiting, roleWaitingByReason} {
		f := t.figures[role]
		f.Basis = f.weakened(Estimated, "requests spent time in the queue and no sample saw one waiting, so that peak is too low")
		t.figures[role] = f
	}
}

func (t *tally) checkSubset(partRole, wholeRole, dependentRole Role) {
	part, whole := t.figures[partRole], t.figures[wholeRole]
	low, _ := part.Bounds()
	_, high := whole.Bounds()
	if high == nil || part.Value == nil || part.Value.Cmp(*high) <= 0 {
		return
	}
	if low.Cmp(*high) <= 0 { // an estimate was too high, which contradicts nothing
		t.figures[partRole] = bounded(low, high, part.Source, part.Reason)
		return
	}
	reason := t.addContradiction("the engine counted %s %s and only %s %s", low, partRole.describe(), high, wholeRole.describe())
	t.figures[partRole] = Figure{Status: Estimated, Reason: reason, Source: part.Source, Min: &Number{}, Max: high}
	t.figures[wholeRole] = Figure{Basis: whole.weakened(Estimated, reason), Value: whole.Value}
	if dependentRole != "" {
		t.figures[dependentRole] = unknownFigure(reason)
	}
}

func (t *tally) addContradiction(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	t.contradictions = append(t.contradictions, text)
	return text
}

func (t *tally) listContradictions() (found []Finding) {
	for _, text := range t.contradictions {
		found = append(found, finding(Inconsistent, "%s, so those figures are not measured. This release counts them by other rules than its profile assumes; the native deltas are exact.", text))
	}
	return found
}

// fraction is a ratio that lies between 0 and 1. Sums over engines can leave that range when some lack one of the counts.
func fraction(part, whole Figure, whenNothing string) Figure {
	f := ratio(part, whole, whenNothing)
	if f.Value != nil && !isFraction(*f.Value) {
		return unknownFigure(fmt.Sprintf("%s gives %s, which is not between 0 and 1", f.Source, f.Value))
	}
	if f.Max != nil && !isFraction(*f.Max) {
		f.Max = new(Float(1))
	}
	return f
}

func isFraction(n Number) bool { return n.Float64() >= 0 && n.Float64() <= 1 }

func (r Role) describe() string { return strings.ReplaceAll(string(r), "_", " ") }
