package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"cellmeter/delta"
	"cellmeter/internal/render"
)

const (
	confidence = 0.95
	// The fewest repeats that give a median an interval at that confidence.
	repeatsForInterval = 6
)

// Verdict says what became of a metric.
type Verdict string

// The verdicts.
const (
	Same    Verdict = "same"
	Better  Verdict = "better"
	Worse   Verdict = "worse"
	Changed Verdict = "changed" // neither direction is better
	Noise   Verdict = "noise"   // there are repeats enough for a test, and it finds no difference
	Unknown Verdict = "unknown" // some cell has no figure for it, or the arms' bounds overlap
)

// Row is one metric of a Pair. What cannot be computed is nil.
type Row struct {
	Metric        string    `json:"metric"`
	Better        Direction `json:"better"`
	Baseline      Side      `json:"baseline"`
	Arm           Side      `json:"arm"`
	Verdict       Verdict   `json:"verdict"`
	Change        *float64  `json:"change"`         // of the median, in the metric's unit
	ChangePercent *float64  `json:"change_percent"` // nil when the baseline is 0 and the arm is not
	// These bound the change when a cell has only bounds.
	ChangePercentMin *float64 `json:"change_percent_min"`
	ChangePercentMax *float64 `json:"change_percent_max"`
	P                *float64 `json:"p"`           // Mann-Whitney U; nil without repeats in both arms
	Significant      *bool    `json:"significant"` // nil with too few repeats for any result to be significant
}

// Side is a metric over the repeats of one arm. It has numbers only when every repeat measured or bounded it:
// the cells that did not are often those in trouble, and leaving them out would flatter the arm.
type Side struct {
	Text   string    `json:"text"`
	Values []float64 `json:"values"` // in the order of the cells
	Median *float64  `json:"median"`
	Low    *float64  `json:"low"` // with High, the 95% interval of the median
	High   *float64  `json:"high"`
	Min    *float64  `json:"min"` // with Max, the bounds of the median when a cell has only bounds
	Max    *float64  `json:"max"`
	Reason string    `json:"reason,omitempty"` // why it is not measured

	bounds *bounds
	spread string
	known  bool // some cell has a figure, if only a bound
}

func (m metric) side(cells []*member) (s Side) {
	var weak delta.Figure
	figures, measuredCount := make([]delta.Figure, len(cells)), 0
	for i, cell := range cells {
		f := m.read(&cell.Summary.Metrics)
		figures[i], s.known = f, s.known || f.Value != nil || f.Max != nil
		if f.Value != nil {
			s.Values = append(s.Values, f.Value.Float64())
		}
		if f.Status == delta.Measured && f.Value != nil {
			measuredCount++
		} else if s.Reason == "" {
			weak, s.Reason = f, fmt.Sprintf("not measured in %s: %s", cell.Name, cmp.Or(f.Reason, "its summary has no such figure"))
		}
	}
	if len(cells) == 0 {
		return s
	}
	s.bounds = collectBounds(figures)
	if s.Reason != "" && s.bounds != nil {
		s.Min, s.Max = &s.bounds.low, omitInfinite(s.bounds.high)
		median := delta.Figure{Basis: weak.Basis, Min: new(delta.Float(s.bounds.low))}
		if median.Value = median.Min; s.Max != nil {
			median.Max = new(delta.Float(*s.Max))
		}
		if s.Text = render.Amount(median, m.unit); s.bounds.low == s.bounds.high {
			s.Text = m.word(s.bounds.low)
		}
		if s.Max == nil || len(s.Values) < len(cells) {
			s.Values = nil
		} else {
			s.Median = new(computeMedian(s.Values))
		}
		return s
	}
	if s.Reason != "" {
		if s.Text = "unknown"; measuredCount > 0 {
			s.Text = fmt.Sprintf("%d of %d measured", measuredCount, len(cells))
		} else if len(cells) > 1 && s.known {
			s.Text = "not exact"
		} else if weak.Status != delta.Measured {
			s.Text = render.Amount(weak, m.unit)
		}
		s.Values = nil
		return s
	}
	summary := benchmath.AssumeNothing.Summary(sample(s.Values), confidence)
	s.Median, s.Text = &summary.Center, m.word(summary.Center)
	if !math.IsInf(summary.Lo, 0) && !math.IsInf(summary.Hi, 0) {
		s.Low, s.High = &summary.Lo, &summary.Hi
	}
	if len(s.Values) > 1 {
		s.spread = " ± " + summary.PctRangeString()
	}
	return s
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

// row compares a metric. Known is false when no cell has any figure for it.
func (m metric) row(base, other []*member) (r Row, known bool) {
	r = Row{Metric: m.name, Better: m.better, Baseline: m.side(base), Arm: m.side(other), Verdict: Unknown}
	if !r.hasBounds() {
		return r, r.Baseline.known || r.Arm.known
	}
	if r.judge(); r.Baseline.Median != nil && r.Arm.Median != nil {
		from, to := *r.Baseline.Median, *r.Arm.Median
		r.Change, r.ChangePercent = new(to-from), new(0.0)
		if to != from {
			r.ChangePercent = omitInfinite(100 * *r.Change / math.Abs(from))
		}
	}
	return r, r.Baseline.known || r.Arm.known
}

// testable reports whether samples of these sizes could differ significantly: the least p is 2 / C(n+m, n).
func testable(n, m int) bool {
	orderings := 1.0
	for i := 1; i <= n; i++ {
		orderings *= float64(m+i) / float64(i)
	}
	return min(n, m) > 1 && 2/orderings <= benchmath.DefaultThresholds.CompareAlpha
}

func sampleNote(n, m int) string {
	switch {
	case n == 1 && m == 1:
		return "A single pair has no interval and no significance: any change may be noise. Significance needs 4 repeats in each arm, an interval 6."
	case !testable(n, m):
		return fmt.Sprintf("With %d and %d cells there is no significance: any change may be noise. It needs 4 repeats in each arm, an interval 6.", n, m)
	case min(n, m) < repeatsForInterval:
		return "A 95% interval needs 6 repeats; with fewer it is ∞."
	}
	return ""
}

func (r Row) reason() string { return cmp.Or(r.Baseline.Reason, r.Arm.Reason) }
