package textfile_test

import (
	"strings"
	"testing"

	"cellmeter/internal/textfile"
)

func TestDecodeReadsEachByteOrderMark(t *testing.T) {
	for _, saved := range []string{"aé", "\xef\xbb\xbfaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if text, err := textfile.Decode(strings.NewReader(saved), 3); err != nil || string(text) != "aé" {
			t.Errorf("%q: got %q, %v", saved, text, err)
		}
	}
}

func TestTextOverTheLimitIsAnErrorAndNeverCut(t *testing.T) {
	if text, err := textfile.Decode(strings.NewReader("abcd"), 3); err == nil || text != nil {
		t.Errorf("got %q, %v", text, err)
	}
}
