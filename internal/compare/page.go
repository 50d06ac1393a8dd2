package compare

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"cellmeter/internal/render"
)

// page lays out text. Whatever it is given stays text, since names and labels can hold anything.
type page interface {
	heading(text string)
	item(text string)
	table(rows [][]string)
	fmt.Stringer
}

type textPage struct{ strings.Builder }

func (p *textPage) heading(text string) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	fmt.Fprintln(p, render.Plain(text))
}

func (p *textPage) item(text string) { fmt.Fprintln(p, " ", render.Plain(text)) }

func (p *textPage) table(rows [][]string) {
	columns := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, "\t", render.Plain(cell))
		}
		fmt.Fprintln(columns)
	}
	columns.Flush()
}

type markdownPage struct{ strings.Builder }

func (p *markdownPage) heading(text string) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	fmt.Fprintf(p, "### %s\n\n", render.Markdown(text))
}

func (p *markdownPage) item(text string) { fmt.Fprintln(p, "-", render.Markdown(text)) }

func (p *markdownPage) table(rows [][]string) {
	p.WriteString("\n")
	for i, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(p, "| %s ", render.Markdown(cell))
		}
		if p.WriteString("|\n"); i == 0 {
			fmt.Fprintf(p, "%s|\n", strings.Repeat("| --- ", len(row)))
		}
	}
	p.WriteString("\n")
}
