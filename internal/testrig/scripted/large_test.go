package scripted

import (
	"bytes"
	"testing"
)

func TestLargePagesAre68KBWithATenthOfTheLinesChanged(t *testing.T) {
	pages := LargePages(50)
	for i, page := range pages[1:] {
		before, after := bytes.Split(pages[i], []byte("\n")), bytes.Split(page, []byte("\n"))
		changed := 0
		for j := range after {
			if !bytes.Equal(before[j], after[j]) {
				changed++
			}
		}
		if len(page) < 67_500 || len(page) > 69_700 || changed != (len(after)-1)/10 {
			t.Fatalf("page %d has %d bytes, and %d of its %d lines changed", i+1, len(page), changed, len(after)-1)
		}
	}
}
