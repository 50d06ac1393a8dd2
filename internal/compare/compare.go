// Package compare pairs the cells of two or more arms and says what changed.
// docs/compare.md gives the rules.
//
// Only measured and bounded figures are compared, and whatever is inferred about the
// layout of a campaign is said in the result.
package compare

import (
	"fmt"
	"slices"

	"cellmeter/internal/campaign"
)

// Schema names the format of a Comparison.
const Schema = "cellmeter.compare/v1"

// Options say how cells are paired and judged.
type Options struct {
	By           string // the label whose values are the arms
	Baseline     string // empty to choose by name
	IgnoreLabels []string
	IgnoreNames  bool // cells with the same labels are repeats, whatever their names
	Thresholds   []Threshold
}

// OptionError says that the Options do not fit the cells.
type OptionError string

func (e OptionError) Error() string { return string(e) }

func optionError(format string, args ...any) error { return OptionError(fmt.Sprintf(format, args...)) }

// Comparison is every arm against the baseline, workload by workload.
type Comparison struct {
	Schema   string   `json:"schema"`
	By       string   `json:"by"`
	Baseline string   `json:"baseline"`
	Arms     []string `json:"arms"` // the baseline first
	// ArmLabels are the labels that differ with the arm and so pair nothing: label, then arm, then value.
	ArmLabels map[string]map[string]string `json:"arm_labels"`
	Pairs     []Pair                       `json:"pairs"`
	Unpaired  []Aside                      `json:"unpaired"`
	LeftOut   []Aside                      `json:"left_out"`
	Checks    []Check                      `json:"thresholds"`
}

// Pair is one workload in the baseline and in one other arm.
type Pair struct {
	Workload      string            `json:"workload"`
	Labels        map[string]string `json:"labels"`
	Arm           string            `json:"arm"`
	BaselineCells []string          `json:"baseline_cells"`
	Cells         []string          `json:"cells"`
	DifferentWork bool              `json:"different_work"`
	Warnings      []string          `json:"warnings"`
	Notes         []string          `json:"notes"`
	Metrics       []Row             `json:"metrics"` // without those that no cell knows
}

// Aside is a cell that is missing from a comparison.
type Aside struct {
	Cell   string `json:"cell"`
	Reason string `json:"reason"`
}

// Cells compares the cells of a campaign.
func Cells(cells []campaign.Cell, options Options) (*Comparison, error) {
	c := &Comparison{Schema: Schema, By: options.By, Pairs: []Pair{}, Unpaired: []Aside{}, LeftOut: []Aside{}, Checks: []Check{}}
	members, unplaced := c.admit(cells)
	var err error
	if c.Arms, err = arms(cells, members, options); err != nil {
		return nil, err
	}
	c.Baseline = c.Arms[0]
	if c.ArmLabels, err = armLabels(members, options); err != nil {
		return nil, err
	}
	for _, w := range workloads(members, c.ArmLabels, options) {
		for _, arm := range c.Arms[1:] {
			c.pair(w, arm, options.Thresholds)
		}
	}
	for _, cell := range unplaced {
		c.cannotCheck(options.Thresholds, cell, "", "the cell is left out, and its arm and workload are unknown")
	}
	return c, nil
}

// admit returns the cells that have an arm, and the names of those that may have been meant to.
func (c *Comparison) admit(cells []campaign.Cell) (members []*member, unplaced []string) {
	originals := map[string]string{}
	for _, cell := range cells {
		var arm string
		var labelled bool
		if cell.Summary != nil {
			arm, labelled = cell.Summary.Labels[c.By]
		}
		switch {
		case cell.State != campaign.Accepted:
			c.LeftOut = append(c.LeftOut, Aside{cell.Name, fmt.Sprintf("%s: %s", cell.State, cell.Why)})
			if !labelled {
				unplaced = append(unplaced, cell.Name)
				continue
			}
		case !labelled:
			c.LeftOut = append(c.LeftOut, Aside{cell.Name, "it has no label " + c.By})
			continue
		case len(cell.Summary.Evidence) > 0:
			evidence := fmt.Sprint(cell.Summary.Evidence)
			if original, copied := originals[evidence]; copied {
				c.LeftOut = append(c.LeftOut, Aside{cell.Name, "it is a copy of " + original + ", not a repeat"})
				continue
			}
			originals[evidence] = cell.Name
		}
		members = append(members, &member{Cell: cell, arm: arm})
	}
	return members, unplaced
}

func (c *Comparison) pair(w workload, arm string, thresholds []Threshold) {
	base, other := usable(w.members, c.Baseline), usable(w.members, arm)
	if len(base) == 0 || len(other) == 0 {
		c.lack(w, arm, thresholds)
		return
	}
	p := Pair{
		Workload: w.name, Labels: w.labels, Arm: arm, BaselineCells: names(base), Cells: names(other),
		Warnings: workWarnings(base, other), Notes: append([]string{}, w.notes...), Metrics: []Row{},
	}
	p.DifferentWork = len(workDifferences(base, other)) > 0
	p.Warnings = append(p.Warnings, w.warnings...)
	if note := sampleNote(len(base), len(other)); note != "" {
		p.Notes = append(p.Notes, note)
	}
	for _, m := range metrics() {
		row, known := m.row(base, other)
		if known {
			p.Metrics = append(p.Metrics, row)
		}
		for _, t := range thresholds {
			if t.Metric == m.name {
				c.Checks = append(c.Checks, t.check(&p, row))
			}
		}
	}
	c.Pairs = append(c.Pairs, p)
}

// lack records a workload that the baseline or the arm has no usable cell for.
func (c *Comparison) lack(w workload, arm string, thresholds []Threshold) {
	if !slices.ContainsFunc(w.members, func(m *member) bool { return m.arm == arm || m.arm == c.Baseline }) {
		return // it belongs to other arms
	}
	lacking, alone := arm, usable(w.members, c.Baseline)
	if len(alone) == 0 {
		lacking, alone = c.Baseline, usable(w.members, arm)
	}
	reason := fmt.Sprintf("%s=%s has no usable cell for %s", c.By, lacking, w.name)
	for _, m := range alone {
		c.Unpaired = append(c.Unpaired, Aside{m.Name, reason})
	}
	c.cannotCheck(thresholds, w.name, arm, fmt.Sprintf("%s=%s has no usable cell", c.By, lacking))
}
