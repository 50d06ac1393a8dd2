package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/render"
)

const failOnInvalid, failOnNone = "invalid", "none"

type formatValue struct{ json bool }

func (v *formatValue) Set(text string) error {
	if v.json = text == "json"; !v.json && text != "text" {
		return errors.New("give text or json")
	}
	return nil
}
func (*formatValue) String() string { return "text" }
func (*formatValue) Type() string   { return "FORMAT" }

func (v *formatValue) register(cmd *cobra.Command) { cmd.Flags().Var(v, "format", "text or json") }

// failOnValue is empty until the flag is given.
type failOnValue []string

func (v *failOnValue) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		word = strings.TrimSpace(word)
		if word != failOnInvalid && word != failOnNone && !slices.Contains(delta.Codes(), delta.Code(word)) {
			return fmt.Errorf("%q is not invalid, none or one of %v", word, delta.Codes())
		}
		*v = append(*v, word)
	}
	if len(*v) > 1 && slices.Contains(*v, failOnNone) {
		return errors.New("none cannot go with other codes")
	}
	return nil
}
func (*failOnValue) String() string { return failOnInvalid }
func (*failOnValue) Type() string   { return "LIST" }

func (v failOnValue) matches(s *delta.Summary) bool {
	onInvalid := len(v) == 0 || slices.Contains(v, failOnInvalid)
	return onInvalid && !s.Valid || slices.ContainsFunc(s.Findings, func(f delta.Finding) bool { return slices.Contains(v, string(f.Code)) })
}

// outputFlags say how a summary is printed and judged.
type outputFlags struct {
	format formatValue
	failOn failOnValue
}

func (f *outputFlags) register(cmd *cobra.Command) {
	f.format.register(cmd)
	cmd.Flags().Var(&f.failOn, "fail-on", "exit with 3 on these finding codes, on invalid, or on none")
}

// conclude prints the summary, if there is one, and returns the command's outcome.
// Dir is where the cell is stored, and failure what went wrong in making it.
func (f *outputFlags) conclude(w io.Writer, s *delta.Summary, dir string, failure error) error {
	if s == nil {
		return failure
	}
	if f.format.json {
		failure = errors.Join(failure, printJSON(w, s))
	} else {
		if len(s.Evidence) == 0 {
			dir = ""
		}
		_, err := io.WriteString(w, render.Summary(s, dir, render.ScreenOf(w)))
		failure = errors.Join(failure, err)
	}
	if f.failOn.matches(s) {
		return &exitError{statusFinding, failure}
	}
	return failure
}

func printJSON(w io.Writer, value any) error {
	text, err := evidence.EncodeJSON(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
