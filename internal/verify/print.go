package verify

import (
	"fmt"
	"io"
	"strings"

	"cellmeter/internal/render"
)

// WriteText prints a line for each cell, with what is wrong beneath it.
func (r Report) WriteText(w io.Writer) error {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintln(&out, render.Plain(fmt.Sprintf(format, args...))) }
	passed := 0
	for _, cell := range r.Cells {
		line("%s: %s", cell.Cell, cell.headline())
		for _, problems := range [][]Problem{cell.Problems, cell.Changes} {
			const most = 20
			for _, p := range problems[:min(most, len(problems))] {
				line("  %s %s: %s", p.Kind, p.Name, p.Message)
			}
			if len(problems) > most {
				line("  and %d more; --format json has them all", len(problems)-most)
			}
		}
		if len(cell.Problems) == 0 {
			passed++
		}
	}
	if len(r.Cells) > 1 {
		line("%d of %d cells passed.", passed, len(r.Cells))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r Result) headline() string {
	switch r.Outcome {
	case Verified:
		return fmt.Sprintf("verified, %d files, %s of scrapes", r.Files, render.SizeOf(r.ScrapeBytes))
	case Rederived:
		return "the evidence is intact; an older release made the summary, and this one derives it differently"
	case NoSummary:
		return "NO SUMMARY"
	}
	return "FAILED"
}
