package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
)

func printed(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// repeats gives each value to a cell, as both its request rate and its preemptions.
func repeats(base, other []float64) (cells []campaign.Cell) {
	for arm, values := range [][]float64{base, other} {
		for i, value := range values {
			cell := parseCells(fmt.Sprintf("%[1]s-rep%[2]d %[1]s", []string{"base", "new"}[arm], i))[0]
			cell.Summary.Metrics.RequestRate, cell.Summary.Metrics.Preemptions = measured(value), measured(value)
			cells = append(cells, cell)
		}
	}
	return cells
}

func gated(t *testing.T, cells []campaign.Cell, threshold string) (*Comparison, Row) {
	t.Helper()
	parsed, err := ParseThreshold(threshold)
	if err != nil {
		t.Fatal(err)
	}
	c := compared(t, cells, Options{Thresholds: []Threshold{parsed}})
	if _, err := json.Marshal(c); err != nil {
		t.Fatal(err)
	}
	for _, p := range c.Pairs {
		if i := slices.IndexFunc(p.Metrics, func(r Row) bool { return r.Metric == parsed.Metric }); i >= 0 {
			return c, p.Metrics[i]
		}
	}
	return c, Row{}
}

func TestVerdictsAndThresholds(t *testing.T) {
	type v = []float64
	for _, c := range []struct {
		base, other v
		threshold   string
		verdict     Verdict
		outcome     Outcome
		says        string
	}{
		{v{100}, v{90}, "requests_per_second=5%", Worse, Exceeded, "-10.00% worse"},
		{v{100}, v{90}, "preemptions=5%", Better, Passed, "none, n=1"},
		{v{100}, v{110}, "requests_per_second=0", Better, Passed, "single pair"},
		{v{0.3}, v{0.315}, "preemptions=5%", Worse, Passed, "1 passed"},
		{v{0}, v{1}, "preemptions=500%", Worse, Exceeded, "from 0 worse"},
		{v{0}, v{2}, "preemptions=2", Worse, Passed, "1 passed"},
		{v{0}, v{3}, "preemptions=2", Worse, Exceeded, "0 to 3"},
		{v{0, 0, 0, 0}, v{0, 0, 0, 0}, "preemptions=0", Same, Passed, "The same in every cell"},
		{v{10, 11, 12}, v{20, 21, 22}, "preemptions=5%", Worse, Exceeded, "With 3 and 3 cells there is no significance"},
		{v{10, 11, 12, 13}, v{20, 21, 22, 23}, "preemptions=5%", Worse, Exceeded, "p=0.029 n=4"},
		{v{10, 30, 12, 13}, v{11, 21, 22, 9}, "preemptions=5%", Noise, Insignificant, "1 insignificant"},
	} {
		result, row := gated(t, repeats(c.base, c.other), c.threshold)
		text := printed(t, result.WriteText)
		if row.Verdict != c.verdict || result.Checks[0].Outcome != c.outcome || result.Failed() != (c.outcome == Exceeded) || !strings.Contains(text, c.says) {
			t.Errorf("%+v: got %s and %+v in:\n%s", c, row.Verdict, result.Checks, text)
		}
	}
}

func TestIntervalAndSignificance(t *testing.T) {
	_, r := gated(t, repeats([]float64{105, 100, 101, 102, 103, 104}, []float64{80, 81, 82, 83, 84, 85}), "preemptions=0")
	// Six samples give their whole range as the interval, and two of the 924 orderings separate the arms.
	if *r.Baseline.Median != 102.5 || *r.Baseline.Low != 100 || *r.Baseline.High != 105 || math.Abs(*r.P-2.0/924) > 1e-12 || !*r.Significant || r.Baseline.Values[0] != 105 {
		t.Errorf("got %+v", r)
	}
	if _, r = gated(t, repeats([]float64{1}, []float64{2}), "preemptions=0"); r.P != nil || r.Significant != nil || r.Arm.Low != nil {
		t.Errorf("a single pair has statistics: %+v", r)
	}
}

func TestWhatIsNotMeasuredIsNotComparedAndDoesNotPass(t *testing.T) {
	low := new(delta.Float(1))
	for says, figure := range map[string]delta.Figure{
		"unknown": {Basis: delta.Basis{Status: delta.NotCollected, Reason: "the cause"}},
		"about 1": {Basis: delta.Basis{Status: delta.Partial, Reason: "the cause"}, Value: low},
	} {
		for says, other := range map[string][]float64{says: {5}, "2 of 3 measured": {5, 5, 5}} {
			cells := repeats([]float64{5}, other)
			cells[1].Summary.Metrics.Preemptions = figure
			c, r := gated(t, cells, "preemptions=5%")
			if r.Verdict != Unknown || r.Change != nil || r.Arm.Median != nil || r.Arm.Text != says || !c.Failed() || c.Checks[0].Reason != "not measured in new-rep0: the cause" {
				t.Errorf("%s: got %+v and %+v", says, r, c.Checks)
			}
		}
	}
}

func TestAChangeStandsOnlyWhenItHoldsAtBothBounds(t *testing.T) {
	between := func(low, high float64) delta.Figure {
		f := delta.Figure{Status: delta.Estimated, Reason: "the cause", Value: new(delta.Float(low)), Min: new(delta.Float(low))}
		if !math.IsInf(high, 1) {
			f.Max = new(delta.Float(high))
		}
		return f
	}
	unbounded := math.Inf(1)
	for _, c := range []struct {
		base, other delta.Figure
		verdict     Verdict
		outcome     Outcome
		text        string
	}{
		{between(100, 110), between(170, 190), Better, Passed, "+54.5% to +90.0% better"},
		{between(100, 110), between(80, 90), Worse, Exceeded, "-27.3% to -10.0% worse"},
		{between(100, 110), between(90, 99), Worse, Unevaluated, "-18.2% to -1.0% worse"},
		{between(100, 102), between(99, 103), Unknown, Passed, "-2.9% to +3.0% undecided"},
		{between(100, 110), between(100, 110), Unknown, Unevaluated, "undecided"},
		{measured(100), between(120, unbounded), Better, Passed, "+20.0% or more better"},
		{measured(100), between(20, unbounded), Unknown, Unevaluated, "not compared"},
		{between(100, unbounded), measured(50), Worse, Exceeded, "at least 100/s"},
		{between(100, unbounded), between(500, unbounded), Unknown, Unevaluated, "not compared"},
	} {
		cells := repeats([]float64{0}, []float64{0})
		cells[0].Summary.Metrics.RequestRate, cells[1].Summary.Metrics.RequestRate = c.base, c.other
		result, row := gated(t, cells, "requests_per_second=5%")
		if text := printed(t, result.WriteText); row.Verdict != c.verdict || result.Checks[0].Outcome != c.outcome || !strings.Contains(text, c.text) {
			t.Errorf("expected %s, %s and %q; got %s and %+v in:\n%s", c.verdict, c.outcome, c.text, row.Verdict, result.Checks, text)
		}
	}
}

func TestThresholdWithoutFiguresFails(t *testing.T) {
	for name, cells := range map[string][]campaign.Cell{
		"no cell has the metric": parseCells("base base; new new"),
		"no partner":             append(repeats([]float64{1}, []float64{1}), parseCells("base-c8 base")...),
		"both arms invalid":      append(repeats([]float64{1}, []float64{1}), parseCells("base-c8 base @state=invalid; new-c8 new @state=invalid")...),
		"a broken cell":          append(repeats([]float64{1}, []float64{1}), campaign.Cell{Name: "x", State: campaign.Broken}),
	} {
		if c, _ := gated(t, cells, "preemptions=0"); !c.Failed() || c.Checks[len(c.Checks)-1].Outcome != Unevaluated {
			t.Errorf("%s: got %+v", name, c.Checks)
		}
	}
}

func TestBadThresholds(t *testing.T) {
	for _, text := range []string{"", "ttft=5%", "requests=5%", "preemptions", "preemptions=-1", "preemptions=NaN", "preemptions=Inf%", "ttft_ms.p95=5ms"} {
		if _, err := ParseThreshold(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestUnknownWorkIsNotTakenAsTheSame(t *testing.T) {
	cells := repeats([]float64{1}, []float64{1})
	if warnings := compared(t, cells, Options{}).Pairs[0].Warnings; len(warnings) > 0 {
		t.Errorf("the same work gave %q", warnings)
	}
	cells[0].Summary.Metrics.InputTokens = delta.Figure{}
	if warnings := compared(t, cells, Options{}).Pairs[0].Warnings; !strings.Contains(fmt.Sprint(warnings), "Nothing shows") {
		t.Errorf("got %q", warnings)
	}
}

func TestNamesAndLabelsStayText(t *testing.T) {
	const odd = "\x1b[2J\n\t<b>|[x](y)`\u202e"
	cells := repeats([]float64{1}, []float64{2})
	cells[1].Summary.Labels["arm"], cells[1].Name = odd, odd
	for _, cell := range cells {
		cell.Summary.Labels[odd] = odd
	}
	c := compared(t, cells, Options{})
	if text := printed(t, c.WriteText); strings.ContainsAny(text, "\x1b\t\u202e") || !strings.Contains(text, "?[2J??<b>") {
		t.Errorf("got %q", text)
	}
	if text := printed(t, c.WriteMarkdown); strings.ContainsAny(text, "\x1b\t\u202e") || strings.Contains(text, "<b>") || !strings.Contains(text, "| ?\\[2J??&lt;b\\>\\|\\[x\\](y)\\`? |") {
		t.Errorf("got %q", text)
	}
}
