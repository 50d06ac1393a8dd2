package main

import (
	"strings"
	"testing"
)

// The tables are labelled with these figures.
func TestAnEndlessPageHasItsSeriesAndATenthOfThemChange(t *testing.T) {
	for _, want := range []int{400, 20_000} {
		page := newEndlessPage(want, 0)
		before := map[string]bool{}
		for line := range strings.Lines(string(page.next())) {
			before[line] = true
		}
		series, changed := map[string]bool{}, 0
		for line := range strings.Lines(string(page.next())) {
			if name, _, _ := strings.Cut(line, " "); name != "#" {
				series[name] = true
			}
			if !before[line] {
				changed++
			}
		}
		if got := len(series); got < want-10 || got > want+10 {
			t.Errorf("asked for %d series, got %d", want, got)
		}
		if changed < want/20 || changed > want/5 {
			t.Errorf("%d of %d series changed, want about a tenth", changed, want)
		}
	}
}
