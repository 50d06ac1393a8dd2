package delta

import (
	"cmp"
	"slices"
)

// total adds the tallies of several engines, whose joint peak is known from their scrapes.
func total(names []string, tallies []tally, peak load) tally {
	if len(tallies) == 1 {
		return tallies[0]
	}
	attributed := func(i int, b Basis) Basis {
		if b.Reason != "" {
			b.Reason = names[i] + ": " + b.Reason
		}
		return b
	}
	all := tally{figures: map[Role]Figure{}, peak: peak, phases: map[Role]distribution{}}
	all.idle = !slices.ContainsFunc(tallies, func(t tally) bool { return !t.idle })
	for role := range tallies[0].figures {
		var parts []Figure
		for i, t := range tallies {
			if part := t.figures[role]; role != roleKVUsage || !t.idle || all.idle {
				part.Basis = attributed(i, part.Basis)
				parts = append(parts, part)
			}
		}
		all.figures[role] = combine(role, parts)
	}
	var phased []Basis
	for i, t := range tallies {
		phased = append(phased, attributed(i, t.phased))
		for role, d := range t.phases {
			addPhase(all.phases, role, d)
		}
	}
	all.phased = weakest(phased...)
	return all
}

func combine(role Role, parts []Figure) Figure {
	f := sum(parts...)
	if f.Value == nil || role != roleKVUsage && role != roleAcceptance {
		return f
	}
	// Fractions do not add up: usage is the worst engine's, acceptance their mean.
	var worst Number
	known := 0.0
	for _, part := range parts {
		if part.Value != nil {
			worst, known = larger(worst, *part.Value), known+1
		}
	}
	if role == roleKVUsage {
		return Figure{Basis: f.Basis, Value: &worst}
	}
	return Figure{Basis: f.Basis, Value: new(Float(f.Value.Float64() / known))}
}

// then returns one engine's tally over two spans.
func (t tally) then(later tally) tally {
	both := tally{figures: map[Role]Figure{}, phases: merged(t.phases, later.phases, distribution.plus), phased: weakest(t.phased, later.phased)}
	both.idle = t.idle && later.idle
	both.peak.raise(t.peak)
	both.peak.raise(later.peak)
	for role, a := range t.figures {
		switch b := later.figures[role]; {
		case slices.Contains(peakRoles, role) && t.idle && !later.idle:
			both.figures[role] = b
		case slices.Contains(peakRoles, role) && later.idle && !t.idle:
			both.figures[role] = a
		case slices.Contains(peakRoles, role):
			f := Figure{Basis: weakest(a.Basis, b.Basis), Value: cmp.Or(a.Value, b.Value)}
			if a.Value != nil && b.Value != nil {
				f.Value = new(larger(*a.Value, *b.Value))
			}
			both.figures[role] = f
		default:
			both.figures[role] = combine(role, []Figure{a, b})
		}
	}
	return both
}

// thin drops what a sparse phase does not report.
func (t *tally) thin() {
	kept := slices.Concat(workRoles, []Role{roleCachedTokens, rolePreemptions, roleRefused, roleFailed, roleErrors, derivedSureFailures, roleAborted, roleSamples, roleSampledRequests})
	all := t.figures
	t.figures, t.phases = make(map[Role]Figure, len(kept)), nil
	for _, role := range kept {
		t.figures[role] = all[role]
	}
}
