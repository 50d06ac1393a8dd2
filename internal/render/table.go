// Package render words summaries and progress for a terminal.
package render

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Plain makes text safe for a terminal: names, labels and messages can hold anything.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return '?'
		}
		return r
	}, text)
}

// Screen is the size of a terminal. The zero value is no terminal, where nothing is wrapped or shortened.
type Screen struct{ Columns, Lines int }

// ScreenOf returns the size of the terminal that w is, if it is one.
func ScreenOf(w io.Writer) Screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return Screen{}
	}
	columns, lines, _ := term.GetSize(int(file.Fd())) // a serial line has no size
	return Screen{cmp.Or(max(columns, 0), 80), cmp.Or(max(lines, 0), 24)}
}

// holds reports whether text leaves the last line free for the prompt.
func (s Screen) holds(text string) bool {
	if s.Lines == 0 {
		return true
	}
	lines := 0
	for line := range strings.Lines(text) {
		lines += 1 + max(utf8.RuneCountInString(line)-2, 0)/s.Columns
	}
	return lines < s.Lines
}

// Table is rows of a label and a text. On a terminal, a long text wraps under itself.
type Table struct{ rows [][2]string }

// Row adds a label and its text.
func (t *Table) Row(label, text string) {
	t.rows = append(t.rows, [2]string{Plain(label), Plain(text)})
}

// Line adds text that spans both columns.
func (t *Table) Line(text string) { t.Row("", text) }

// Print writes the rows.
func (t *Table) Print(w io.Writer) error {
	_, err := io.WriteString(w, t.Text(ScreenOf(w)))
	return err
}

// Text lays the rows out for a screen.
func (t *Table) Text(screen Screen) string {
	indent := 0
	for _, row := range t.rows {
		indent = max(indent, utf8.RuneCountInString(row[0])+2)
	}
	var out strings.Builder
	for _, row := range t.rows {
		if row[0] == "" {
			fmt.Fprintln(&out, row[1])
			continue
		}
		label := row[0]
		for _, line := range wrap(row[1], screen.Columns-indent) {
			fmt.Fprintf(&out, "%-*s%s\n", indent, label, line)
			label = ""
		}
	}
	return out.String()
}

func wrap(text string, width int) (lines []string) {
	const narrowest = 20
	if width < narrowest {
		return []string{text}
	}
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && utf8.RuneCountInString(line+word) >= width {
			lines, line = append(lines, line), ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return append(lines, line)
}
