package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Threshold is the most that a metric's median may worsen.
type Threshold struct {
	Metric  string
	Limit   float64
	Percent bool // of the baseline; otherwise Limit is in the metric's unit
}

// ParseThreshold reads METRIC=5% or METRIC=5.
func ParseThreshold(text string) (t Threshold, err error) {
	name, limit, _ := strings.Cut(text, "=")
	t.Metric = strings.TrimSpace(name)
	if m, known := metricNamed(t.Metric); !known || m.better == Neither {
		return t, fmt.Errorf("%q is not a metric that can regress; those are %s", t.Metric, strings.Join(directed(), ", "))
	}
	limit, t.Percent = strings.CutSuffix(strings.TrimSpace(limit), "%")
	if t.Limit, err = strconv.ParseFloat(limit, 64); err != nil || t.Limit < 0 || math.IsNaN(t.Limit) || math.IsInf(t.Limit, 0) {
		return t, fmt.Errorf("give a limit of 0 or more: %[1]s=5%% of the baseline, or %[1]s=5 in the metric's unit", t.Metric)
	}
	return t, nil
}

func (t Threshold) limit() string {
	if t.Percent {
		return fmt.Sprint(t.Limit, "%")
	}
	return fmt.Sprint(t.Limit)
}

// Outcome is what a Check found.
type Outcome string

// The outcomes. Exceeded and Unevaluated fail.
const (
	Passed        Outcome = "passed"
	Insignificant Outcome = "insignificant" // over the limit, but the repeats cannot tell it from noise
	Exceeded      Outcome = "exceeded"
	Unevaluated   Outcome = "unevaluated"
)

// Check is one threshold applied to one workload in one arm.
type Check struct {
	Metric   string  `json:"metric"`
	Limit    string  `json:"limit"`
	Workload string  `json:"workload"`
	Arm      string  `json:"arm"`
	Outcome  Outcome `json:"outcome"`
	Reason   string  `json:"reason,omitempty"` // set unless it passed
}

func (c Check) failed() bool { return c.Outcome == Exceeded || c.Outcome == Unevaluated }

// Failed reports whether a threshold was exceeded or could not be evaluated.
func (c *Comparison) Failed() bool { return slices.ContainsFunc(c.Checks, Check.failed) }

func (t Threshold) check(p *Pair, r Row) Check {
	c := Check{Metric: t.Metric, Limit: t.limit(), Workload: p.Workload, Arm: p.Arm, Outcome: Passed}
	if !r.hasBounds() {
		c.Outcome, c.Reason = Unevaluated, r.reason()
		return c
	}
	base, arm := r.Baseline.bounds, r.Arm.bounds
	atBest, atWorst := t.isExceeded(base.high, arm.low, r.Better), t.isExceeded(base.low, arm.high, r.Better)
	if r.Better == Higher {
		atBest, atWorst = atWorst, atBest
	}
	switch {
	case atBest:
		c.Outcome, c.Reason = Exceeded, fmt.Sprintf("%s to %s (%s)", r.Baseline.Text, r.Arm.Text, r.change())
		if !r.isExact() {
			c.Reason = fmt.Sprintf("%s against %s (%s)", r.Arm.Text, r.Baseline.Text, r.change())
		}
		if r.Verdict == Noise {
			c.Outcome, c.Reason = Insignificant, fmt.Sprintf("%s, but p=%.3f", c.Reason, *r.P)
		}
	case atWorst:
		c.Outcome, c.Reason = Unevaluated, r.reason()
	}
	return c
}

// isExceeded tests one pair of values, either of which may be an infinite bound.
func (t Threshold) isExceeded(baseline, arm float64, better Direction) bool {
	if math.IsInf(baseline, 1) || math.IsInf(arm, 1) {
		return math.IsInf(baseline, 1) == (better == Higher)
	}
	worsening, allowed := arm-baseline, t.Limit
	if better == Higher {
		worsening = -worsening
	}
	if t.Percent {
		allowed *= math.Abs(baseline) / 100
	}
	const rounding = 1 + 1e-9 // so that exactly 5% is within 5%
	return worsening > allowed*rounding
}

func (c *Comparison) cannotCheck(thresholds []Threshold, workload, arm, reason string) {
	for _, t := range thresholds {
		c.Checks = append(c.Checks, Check{t.Metric, t.limit(), workload, arm, Unevaluated, reason})
	}
}
