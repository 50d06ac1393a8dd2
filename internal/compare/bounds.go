package compare

import (
	"fmt"
	"math"

	"golang.org/x/perf/benchmath"

	"cellmeter/delta"
)

// bounds holds the range of a metric in each repeat of one arm. A measured value is both of its ends.
type bounds struct {
	lows, highs []float64
	low, high   float64 // the medians of those, between which the arm's true median lies
}

// collectBounds returns nil unless every figure is measured or has a bound.
func collectBounds(figures []delta.Figure) *bounds {
	var b bounds
	for _, f := range figures {
		if f.Status == delta.Measured && f.Value == nil || f.Status != delta.Measured && f.Min == nil && f.Max == nil {
			return nil
		}
		low, high := f.Bounds()
		b.lows, b.highs = append(b.lows, low.Float64()), append(b.highs, math.Inf(1))
		if high != nil {
			b.highs[len(b.highs)-1] = high.Float64()
		}
	}
	b.low, b.high = computeMedian(b.lows), computeMedian(b.highs)
	return &b
}

func computeMedian(values []float64) float64 {
	sorted := sample(values).Values
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func omitInfinite(value float64) *float64 {
	if math.IsInf(value, 0) || math.IsNaN(value) {
		return nil
	}
	return &value
}

// judge sets the verdict. A change stands only when it holds, and is significant, at the bounds that favor it least.
func (r *Row) judge() {
	base, arm := r.Baseline.bounds, r.Arm.bounds
	isExact := r.isExact()
	if !isExact {
		r.ChangePercentMin, r.ChangePercentMax = omitInfinite(100*(arm.low/base.high-1)), omitInfinite(100*(arm.high/base.low-1))
	}
	hasRisen, hasFallen := arm.low > base.high, arm.high < base.low
	if !isExact && !hasRisen && !hasFallen {
		return
	}
	from, to := base.lows, arm.highs
	if hasRisen {
		from, to = base.highs, arm.lows
	}
	if len(from) > 1 && len(to) > 1 {
		test := benchmath.AssumeNothing.Compare(sample(from), sample(to))
		if r.P = &test.P; testable(len(from), len(to)) {
			r.Significant = new(test.P <= test.Alpha)
		}
	}
	switch {
	case !hasRisen && !hasFallen:
		r.Verdict = Same
	case r.Significant != nil && !*r.Significant:
		r.Verdict = Noise
	case r.Better == Neither:
		r.Verdict = Changed
	case hasRisen == (r.Better == Higher):
		r.Verdict = Better
	default:
		r.Verdict = Worse
	}
}

func (r Row) isExact() bool { return r.Baseline.Reason == "" && r.Arm.Reason == "" }

func (r Row) hasBounds() bool { return r.Baseline.bounds != nil && r.Arm.bounds != nil }

// formatChangeRange describes the change between bounded figures.
func (r Row) formatChangeRange() string {
	low, high := r.ChangePercentMin, r.ChangePercentMax
	switch {
	case low != nil && high != nil:
		return fmt.Sprintf("%+.1f%% to %+.1f%%", *low, *high)
	case low != nil:
		return fmt.Sprintf("%+.1f%% or more", *low)
	}
	return "from 0"
}
