package render

import (
	"io"

	"cellmeter/internal/recorder"
)

// Checks writes what can be measured, and how to fix the rest.
func Checks(w io.Writer, checks []recorder.Check) error {
	var t Table
	for i, c := range checks {
		if i == 0 || c.Engine != checks[i-1].Engine {
			if i > 0 {
				t.Line("")
			}
			if c.Engine == "" {
				t.Line("This machine")
			} else {
				t.Line("Engine \"" + c.Engine + "\"")
			}
		}
		mark := "  no   "
		if c.OK {
			mark = "  ok   "
		}
		if t.Row(mark+c.Subject, c.Detail); c.Fix != "" {
			t.Row(" ", "fix: "+c.Fix)
		}
	}
	return t.Print(w)
}
