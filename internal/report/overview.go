package report

import (
	"fmt"
	"slices"
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/render"
)

// overview is a campaign worded for people. None of its text is escaped yet.
type overview struct {
	headline string
	rows     [][]string // the headings first; the first textColumns are not numbers
	footnote string
	sections []section
}

const textColumns = 2

type section struct {
	title string
	notes [][2]string // a cell, and what there is to say of it
}

func newOverview(c *campaign.Campaign) overview {
	o := overview{headline: headline(c)}
	o.tabulate(c)
	rejected, findings, extra := section{title: "Not accepted"}, section{title: "Findings"}, section{title: "Not in the plan"}
	for _, cell := range c.Cells {
		if cell.State != campaign.Accepted {
			rejected.notes = append(rejected.notes, [2]string{cell.Name, string(cell.State) + ": " + cell.Why})
		}
		if !cell.Required {
			extra.notes = append(extra.notes, [2]string{cell.Name, string(cell.State)})
		}
		if cell.Summary == nil {
			continue
		}
		told := map[delta.Code]bool{}
		for _, f := range cell.Summary.Findings {
			if !f.Code.Invalidates() && !told[f.Code] {
				told[f.Code], findings.notes = true, append(findings.notes, [2]string{cell.Name, string(f.Code) + ": " + f.Message})
			}
		}
	}
	o.sections = slices.DeleteFunc([]section{rejected, extra, findings}, func(s section) bool { return len(s.notes) == 0 })
	return o
}

func headline(c *campaign.Campaign) string {
	var counts, phases []string
	for _, state := range campaign.States() {
		if n := c.Count(state); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, state))
		}
	}
	text := fmt.Sprintf("%d cells: %s.", len(c.Cells), strings.Join(counts, ", "))
	if len(c.Cells) == 1 {
		text = "1 cell: " + string(c.Cells[0].State) + "."
	}
	required := 0
	for _, cell := range c.Cells {
		if cell.Required {
			required++
		}
		if cell.Summary != nil && !slices.Contains(phases, cell.Phase) {
			phases = append(phases, cell.Phase)
		}
	}
	if c.Plan != "" {
		text += fmt.Sprintf(" Required and accepted: %d of %d.", required-len(gaps(c)), required)
	}
	if len(phases) > 1 {
		text += " The figures cover different phases: choose one with --phase."
	} else if len(phases) == 1 && phases[0] != "" {
		text += fmt.Sprintf(" The figures cover the phase %q.", phases[0])
	}
	return text
}

// gaps returns the required cells that are not accepted.
func gaps(c *campaign.Campaign) []campaign.Cell {
	return slices.DeleteFunc(slices.Clone(c.Cells), func(cell campaign.Cell) bool { return !cell.Required || cell.State == campaign.Accepted })
}

// tabulate leaves out a column that no cell knows, and says so.
func (o *overview) tabulate(c *campaign.Campaign) {
	o.rows = [][]string{{"Cell", "State"}}
	flat := make([][]field, len(c.Cells))
	for i, cell := range c.Cells {
		flat[i], o.rows = fields(cell.Summary), append(o.rows, []string{cell.Name, string(cell.State)})
	}
	var unknown []string
	for column, f := range fields(nil) {
		switch {
		case f.heading == "":
			continue
		case !slices.ContainsFunc(flat, func(all []field) bool { return all[column].figure.Known() }):
			unknown = append(unknown, f.heading)
			continue
		}
		o.rows[0] = append(o.rows[0], f.heading)
		for i, cell := range c.Cells {
			text := ""
			if cell.Summary != nil {
				text = amount(flat[i][column])
			}
			o.rows[i+1] = append(o.rows[i+1], text)
		}
	}
	if len(unknown) > 0 && len(o.rows[0]) > textColumns {
		o.footnote = "Unknown in every cell: " + strings.Join(unknown, ", ") + "."
	}
}

func amount(f field) string {
	figure := f.figure
	figure.Value = f.value()
	return render.Amount(figure, f.unit)
}

// codes returns the codes of a summary's findings, each once.
func codes(s *delta.Summary) (all []string) {
	for _, f := range s.Findings {
		all = append(all, string(f.Code))
	}
	return slices.Compact(all)
}
