package delta

import (
	"cmp"
	"slices"
	"strings"
)

// Known reports whether anything is known of the figure.
func (b Basis) Known() bool { return b.Status != NotCollected }

// Bounds returns the range that holds the true value of a count. A nil high is unbounded.
func (f Figure) Bounds() (low Number, high *Number) {
	switch {
	case f.Status == Measured:
		return *f.Value, f.Value
	case f.Min != nil:
		return *f.Min, f.Max
	}
	return Number{}, f.Max
}

// certain returns the value, unless it is a 0 that only means that none were seen.
func (f Figure) certain() *Number {
	if f.Status == Measured || f.Value != nil && f.Value.positive() {
		return f.Value
	}
	return nil
}

func (f Figure) isPositive() bool { return f.Value != nil && f.Value.positive() }

func (f Figure) provedZero() bool {
	_, high := f.Bounds()
	return high != nil && !high.positive()
}

// bounded is a count that lies between two bounds. It has no value while 0 is only one of the possibilities.
func bounded(low Number, high *Number, source, reason string) Figure {
	if high != nil && high.Cmp(low) <= 0 {
		return measuredFigure(low, source)
	}
	f := Figure{Status: Estimated, Reason: reason, Source: source, Min: &low, Max: high}
	if low.positive() {
		f.Value = &low
	}
	return f
}

// weakest combines the bases of a figure's parts. It is partial when only some are unknown.
func weakest(parts ...Basis) Basis {
	total := Basis{Status: Measured}
	var sources []string
	for _, part := range parts {
		total = total.weakened(part.Status, part.Reason)
		for source := range strings.SplitSeq(part.Source, " + ") {
			if source != "" && !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	if !total.Known() && slices.ContainsFunc(parts, Basis.Known) {
		total.Status = Partial
	}
	total.Source = strings.Join(sources, " + ")
	return total
}

// sum adds counts, with their bounds.
func sum(parts ...Figure) Figure {
	if len(parts) == 1 {
		return parts[0]
	}
	var value *Number
	low, high := Number{}, &Number{}
	bases := make([]Basis, len(parts))
	for i, part := range parts {
		bases[i] = part.Basis
		if part.Value != nil {
			value = new(cmp.Or(value, &Number{}).Add(*part.Value))
		}
		partLow, partHigh := part.Bounds()
		if low = low.Add(partLow); high != nil && partHigh != nil {
			high = new(high.Add(*partHigh))
		} else {
			high = nil
		}
	}
	total := Figure{Basis: weakest(bases...), Value: value}
	if total.Known() && total.Status != Measured {
		if total.Min, total.Max = &low, high; slices.ContainsFunc(parts, func(f Figure) bool { return f.Known() && f.Value == nil }) {
			total.Value = total.certain()
		}
	}
	return total
}

// difference returns whole minus part, for counts of which one includes the other.
func difference(whole, part Figure) Figure {
	if whole.Status == Measured && part.Status == Estimated && part.Min != nil && part.Max != nil {
		low, high := larger(whole.Value.Sub(*part.Max), Number{}), whole.Value.Sub(*part.Min)
		return bounded(low, &high, whole.Source+" - "+part.Source, part.Reason)
	}
	if whole.Value == nil || part.Value == nil {
		return unknownFigure(weakest(whole.Basis, part.Basis).Reason)
	}
	rest := Figure{Basis: weakest(whole.Basis, part.Basis), Value: new(larger(whole.Value.Sub(*part.Value), Number{}))}
	if rest.certain() == nil {
		return unknownFigure(rest.Reason)
	}
	rest.Source = whole.Source + " - " + part.Source
	return rest
}

// lessUpTo widens a count that may include some of the aborts.
func (f Figure) lessUpTo(aborts Figure) Figure {
	if f.Value == nil || !f.Value.positive() || aborts.Value == nil || !aborts.Value.positive() {
		return f
	}
	low, high := f.Bounds()
	f.Basis = f.weakened(Estimated, "an upper bound: the engine counts a request that was aborted while it ran as finished")
	f.Min, f.Max = new(larger(low.Sub(*aborts.Value), Number{})), high
	return f
}

// subtractCount takes an exact amount from a count and its bounds.
func (f Figure) subtractCount(amount int64) Figure {
	for _, n := range []**Number{&f.Value, &f.Min, &f.Max} {
		if *n != nil {
			*n = new(larger((*n).Sub(Float(float64(amount))), Number{}))
		}
	}
	return f
}

// ratio returns part over whole, with part's bounds when whole is exact. Nothing over nothing is unknown, for the given reason.
func ratio(part, whole Figure, whenNothing string) Figure {
	basis := weakest(part.Basis, whole.Basis)
	hasBounds := whole.Status == Measured && part.Status != Measured
	switch {
	case whole.Value == nil, part.Value == nil && (!hasBounds || part.Max == nil):
		return unknownFigure(basis.Reason)
	case whole.Value.Float64() < 1e-9:
		return unknownFigure(whenNothing)
	}
	if basis.Source = part.Source; whole.Source != "" {
		basis.Source += " / " + whole.Source
	}
	basis.Reason = strings.TrimPrefix(basis.Reason, lowerBound)
	divide := func(n *Number) *Number {
		if n == nil {
			return nil
		}
		return new(Float(n.Float64() / whole.Value.Float64()))
	}
	f := Figure{Basis: basis, Value: divide(part.Value)}
	if hasBounds {
		f.Min, f.Max = divide(part.Min), divide(part.Max)
	}
	return f
}
