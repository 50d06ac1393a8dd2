package report

import (
	"fmt"
	"io"
	"strings"

	"cellmeter/internal/campaign"
	"cellmeter/internal/render"
)

func writeMarkdown(w io.Writer, c *campaign.Campaign, _ Options) error {
	o := newOverview(c)
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", render.Markdown(o.headline))
	for i, row := range aligned(o.rows, render.Markdown) {
		if fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | ")); i == 0 {
			fmt.Fprintf(&text, "|%s%s\n", strings.Repeat(" --- |", textColumns), strings.Repeat(" ---: |", len(row)-textColumns))
		}
	}
	if o.footnote != "" {
		fmt.Fprintf(&text, "\n%s\n", o.footnote)
	}
	for _, s := range o.sections {
		fmt.Fprintf(&text, "\n## %s\n\n", s.title)
		for _, note := range s.notes {
			fmt.Fprintf(&text, "- **%s**: %s\n", render.Markdown(note[0]), render.Markdown(note[1]))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
