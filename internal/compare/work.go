package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	// Tokenizers and stop tokens move totals a little.
	sameWorkTolerance = 0.01
	// Repeats with random prompts differ more, and a sweep's steps by more again.
	repeatTolerance = 0.2
)

func differ(a, b, tolerance float64) bool {
	return math.Abs(a-b) > tolerance*max(math.Abs(a), math.Abs(b))
}

func workMetrics() []metric {
	return slices.DeleteFunc(slices.Clone(metrics()), func(m metric) bool { return !m.work })
}

// workDifferences words the totals in which two arms differ.
func workDifferences(base, other []*member) (found []string) {
	for _, m := range workMetrics() {
		if row, _ := m.row(base, other); row.Verdict != Unknown && row.Change != nil && differ(*row.Baseline.Median, *row.Arm.Median, sameWorkTolerance) {
			found = append(found, fmt.Sprintf("%s %s against %s", m.name, row.Baseline.Text, row.Arm.Text))
		}
	}
	return found
}

// spreads words the metrics in which the cells of one arm differ.
func spreads(arm []*member, of []metric, tolerance float64) (found []string) {
	for _, m := range of {
		if values := m.side(arm).Values; len(values) > 1 && differ(slices.Min(values), slices.Max(values), tolerance) {
			found = append(found, fmt.Sprintf("%s %s to %s", m.name, m.word(slices.Min(values)), m.word(slices.Max(values))))
		}
	}
	return found
}

// alikeWithinArms reports whether the figures allow each arm's cells to be repeats.
func alikeWithinArms(members []*member) bool {
	load, _ := metricNamed(peakRunning)
	for _, arm := range byArm(members) {
		arm = usable(arm, arm[0].arm)
		// A sampled peak wavers, but does not halve.
		if len(spreads(arm, workMetrics(), repeatTolerance))+len(spreads(arm, []metric{load}, 0.49)) > 0 {
			return false
		}
	}
	return true
}

func workWarnings(base, other []*member) []string {
	warnings := []string{}
	if found := workDifferences(base, other); len(found) > 0 {
		warnings = append(warnings, fmt.Sprintf("The arms did different work (%s), so a change may be the workload's.", strings.Join(found, "; ")))
	} else if !slices.ContainsFunc(workMetrics(), func(m metric) bool { return m.side(slices.Concat(base, other)).Median != nil }) {
		warnings = append(warnings, "Nothing shows that the arms did the same work: requests and tokens are not measured in every cell.")
	}
	for _, arm := range [][]*member{base, other} {
		if found := spreads(arm, workMetrics(), repeatTolerance); len(found) > 0 {
			warnings = append(warnings, fmt.Sprintf("The repeats of %s did different work (%s). If they are different workloads, give each a label.", arm[0].arm, strings.Join(found, "; ")))
		}
	}
	return warnings
}
