package render

import (
	"slices"
	"strings"

	"cellmeter/delta"
)

// fitted shortens a summary until its status, at the top, stays on the screen. It ends with the footer.
func (t *Table) fitted(screen Screen, dir string) string {
	whole, shortened := "", "Shortened to fit; --format json has it all.\n"
	if dir = Plain(dir); dir != "" {
		whole, shortened = "\nSummary and evidence: "+dir+"\n", "Full summary and evidence: "+dir+"\n"
	}
	text := t.Text(screen) + whole
	for _, shorten := range []func(){
		func() { t.drop("") },
		func() { t.dropAdvice(false) },
		func() { t.drop("Mean times") },
		func() { t.drop("Model") },
		func() { t.drop("Expected") },
		func() { t.drop("GPU energy") },
		func() { t.dropAdvice(true) },
		func() { t.drop("Hit rates") },
		func() { t.drop("Host cache") },
		func() { t.dropMessages(false) },
		func() { t.dropMessages(true) },
	} {
		if screen.holds(text) {
			break
		}
		shorten()
		text = t.Text(screen) + shortened
	}
	return text
}

// drop removes the rows with a label, or the blank lines.
func (t *Table) drop(label string) {
	t.rows = slices.DeleteFunc(t.rows, func(row [2]string) bool { return row[0] == label && (label != "" || row[1] == "") })
}

func isFinding(row [2]string, invalidating bool) bool {
	code := delta.Code(row[0])
	return slices.Contains(delta.Codes(), code) && code.Invalidates() == invalidating
}

// dropAdvice keeps the first sentence of findings, which says what was seen.
func (t *Table) dropAdvice(invalidating bool) {
	for i, row := range t.rows {
		if seen, _, more := strings.Cut(row[1], ". "); more && isFinding(row, invalidating) {
			t.rows[i][1] = seen + "."
		}
	}
}

// dropMessages leaves only the codes of findings.
func (t *Table) dropMessages(invalidating bool) {
	var codes phrases
	t.rows = slices.DeleteFunc(t.rows, func(row [2]string) bool {
		if isFinding(row, invalidating) {
			codes = append(codes, row[0])
		}
		return isFinding(row, invalidating)
	})
	if len(codes) > 0 {
		t.Row(map[bool]string{true: "Not valid", false: "Findings"}[invalidating], slices.Compact(codes).String())
	}
}
