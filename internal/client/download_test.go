package client

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cellmeter/delta"
)

type entry struct {
	name, content string
	kind          byte
}

func listing(entries ...entry) (listed []delta.EvidenceFile) {
	for _, e := range entries {
		listed = append(listed, delta.EvidenceFile{Path: e.name, Bytes: int64(len(e.content)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(e.content)))})
	}
	return listed
}

func summaryOf(listed []delta.EvidenceFile) entry {
	text, _ := json.Marshal(delta.Summary{Schema: delta.Schema, Evidence: listed})
	return entry{name: "summary.json", content: string(text)}
}

func archiveOf(t *testing.T, entries ...entry) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Typeflag: e.kind, Size: int64(len(e.content))}
		if e.kind != 0 {
			header.Linkname = ".."
		}
		if err := w.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(e.content)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestUnpackTakesOnlyWhatTheSummaryLists(t *testing.T) {
	outer := t.TempDir()
	good := entry{name: "engines/e/first.prom", content: "x 1\n"}
	climbing, absolute := entry{name: "../escaped", content: "x"}, entry{name: filepath.Join(outer, "escaped"), content: "x"}
	link, through := entry{name: "up", kind: tar.TypeSymlink}, entry{name: "up/escaped", content: "x"}
	hard := entry{name: "hard", kind: tar.TypeLink}
	for name, c := range map[string]struct {
		listed, sent []entry
		want         string
	}{
		"whole":     {[]entry{good}, []entry{good}, ""},
		"climbing":  {[]entry{climbing}, []entry{climbing}, "not a file of the cell"},
		"absolute":  {[]entry{absolute}, []entry{absolute}, "not a file of the cell"},
		"symlink":   {[]entry{link, through}, []entry{link, through}, "not a file of the cell"},
		"hard link": {[]entry{hard}, []entry{hard}, "not a file of the cell"},
		"unlisted":  {[]entry{good}, []entry{good, {name: "more"}}, "not a file of the cell"},
		"twice":     {[]entry{good}, []entry{good, good}, "not a file of the cell"},
		"longer":    {[]entry{good}, []entry{{name: good.name, content: "x 1000\n"}}, "not a file of the cell"},
		"changed":   {[]entry{good}, []entry{{name: good.name, content: "x 2\n"}}, "hash"},
		"missing":   {[]entry{good}, nil, "lacks 1"},
		"relisted":  {[]entry{good}, []entry{good, summaryOf(nil)}, "lists other files"},
	} {
		dir := filepath.Join(outer, name)
		if err := os.Mkdir(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		listed := listing(c.listed...)
		err := unpack(bytes.NewReader(archiveOf(t, append(c.sent, summaryOf(listed))...)), listed, dir)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if _, err := os.Lstat(filepath.Join(outer, "escaped")); err == nil {
			t.Fatalf("%s: a file was written outside the cell", name)
		}
	}
}
