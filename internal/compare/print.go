package compare

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// WriteText prints the comparison for a terminal.
func (c *Comparison) WriteText(w io.Writer) error { return c.write(w, &textPage{}) }

// WriteMarkdown prints the comparison for a pull request or a job summary.
func (c *Comparison) WriteMarkdown(w io.Writer) error { return c.write(w, &markdownPage{}) }

func (c *Comparison) write(w io.Writer, out page) error {
	out.heading(fmt.Sprintf("Compared by %s: %s against %s", c.By, strings.Join(c.Arms[1:], ", "), c.Baseline))
	for _, key := range slices.Sorted(maps.Keys(c.ArmLabels)) {
		var values []string
		for _, arm := range c.Arms {
			if value := c.ArmLabels[key][arm]; value != "" {
				values = append(values, value+" in "+arm)
			}
		}
		out.item(fmt.Sprintf("The label %s differs with the arm and pairs nothing: %s.", key, strings.Join(values, ", ")))
	}
	for _, p := range c.Pairs {
		p.write(out, c.Baseline)
	}
	writeAsides(out, "Left out", c.LeftOut)
	if writeAsides(out, "No partner", c.Unpaired); len(c.Unpaired) > 0 {
		out.item("Cells pair by their other labels, then by name. Try --ignore-label KEY or --ignore-names if those differ for no reason.")
	}
	c.writeChecks(out)
	_, err := io.WriteString(w, out.String())
	return err
}

func (p *Pair) write(out page, baseline string) {
	out.heading(p.Workload)
	out.item(fmt.Sprintf("%s against %s", strings.Join(p.Cells, ", "), strings.Join(p.BaselineCells, ", ")))
	for _, warning := range p.Warnings {
		out.item("WARNING: " + warning)
	}
	table := [][]string{{"metric", baseline, p.Arm, "change", "test"}}
	var same, reasons []string
	notCompared := map[string][]string{}
	for _, r := range p.Metrics {
		if r.Verdict == Same && len(slices.Compact(slices.Concat(r.Baseline.Values, r.Arm.Values))) == 1 {
			same = append(same, r.Metric+" "+r.Arm.Text)
			continue
		}
		table = append(table, []string{r.Metric, r.Baseline.Text + r.Baseline.spread, r.Arm.Text + r.Arm.spread, r.judgement(), r.test()})
		if reason := r.reason(); reason != "" {
			if notCompared[reason] = append(notCompared[reason], r.Metric); len(notCompared[reason]) == 1 {
				reasons = append(reasons, reason)
			}
		}
	}
	if len(table) > 1 {
		out.table(table)
	}
	if len(same) > 0 {
		out.item("The same in every cell: " + strings.Join(same, "; ") + ".")
	}
	for _, reason := range reasons {
		out.item(fmt.Sprintf("%s: %s", strings.Join(notCompared[reason], ", "), reason))
	}
	for _, note := range p.Notes {
		out.item(note)
	}
}

func (r Row) change() string {
	if !r.isExact() {
		return r.formatChangeRange()
	}
	if r.ChangePercent == nil {
		return "from 0"
	}
	return fmt.Sprintf("%+.2f%%", *r.ChangePercent)
}

func (r Row) judgement() string {
	switch r.Verdict {
	case Unknown:
		if r.ChangePercentMin != nil && r.ChangePercentMax != nil {
			return r.change() + " undecided"
		}
		return "not compared"
	case Same, Noise:
		return "~"
	case Changed:
		return r.change()
	}
	return r.change() + " " + string(r.Verdict)
}

func (r Row) test() string {
	if r.Verdict == Unknown {
		return ""
	}
	sizes := fmt.Sprintf("n=%d", len(r.Baseline.bounds.lows))
	if count := len(r.Arm.bounds.lows); count != len(r.Baseline.bounds.lows) {
		sizes += fmt.Sprintf("+%d", count)
	}
	if r.Significant == nil {
		return "none, " + sizes
	}
	return fmt.Sprintf("p=%.3f %s", *r.P, sizes)
}

func writeAsides(out page, title string, cells []Aside) {
	if len(cells) > 0 {
		out.heading(title)
	}
	for _, cell := range cells {
		out.item(cell.Cell + ": " + cell.Reason)
	}
}

func (c *Comparison) writeChecks(out page) {
	if len(c.Checks) == 0 {
		return
	}
	var counts []string
	for _, outcome := range []Outcome{Exceeded, Unevaluated, Insignificant, Passed} {
		if n := len(slices.DeleteFunc(slices.Clone(c.Checks), func(check Check) bool { return check.Outcome != outcome })); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	out.heading("Thresholds: " + strings.Join(counts, ", "))
	for _, check := range c.Checks {
		if check.Outcome != Passed {
			out.item(fmt.Sprintf("%s: %s=%s in %s: %s", check.Outcome, check.Metric, check.Limit, strings.TrimSpace(check.Arm+" "+check.Workload), check.Reason))
		}
	}
}
