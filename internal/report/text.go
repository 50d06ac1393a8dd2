package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"cellmeter/internal/campaign"
	"cellmeter/internal/render"
)

func writeText(w io.Writer, c *campaign.Campaign, options Options) error {
	o := newOverview(c)
	fmt.Fprintf(w, "%s\n\n", render.Plain(o.headline))
	for _, row := range aligned(o.rows, render.Plain) {
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "  "), " "))
	}
	var notes render.Table
	if o.footnote != "" {
		notes.Line("")
		notes.Line(o.footnote)
	}
	for _, s := range o.sections {
		notes.Line("")
		notes.Line(s.title)
		for _, note := range s.notes {
			notes.Row("  "+note[0], note[1])
		}
	}
	_, err := io.WriteString(w, notes.Text(options.Screen))
	return err
}

// aligned escapes and pads a table in place: text to the left, numbers to the right.
func aligned(rows [][]string, escape func(string) string) [][]string {
	for column := range rows[0] {
		width := 0
		for _, row := range rows {
			row[column] = escape(row[column])
			width = max(width, utf8.RuneCountInString(row[column]))
		}
		if column < textColumns {
			width = -width
		}
		for _, row := range rows {
			row[column] = fmt.Sprintf("%*s", width, row[column])
		}
	}
	return rows
}
