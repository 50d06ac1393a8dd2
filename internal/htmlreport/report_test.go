package htmlreport

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig/cells"
)

func render(tb testing.TB, dir string, options campaign.Options) []byte {
	tb.Helper()
	c, err := campaign.Load([]string{dir}, options)
	must(tb, err)
	var page bytes.Buffer
	must(tb, Write(&page, c))
	return page.Bytes()
}

func save(t *testing.T, name string, content []byte) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestTheSameCellsGiveTheSameFile(t *testing.T) {
	out := t.TempDir()
	for i, name := range []string{"a", "b", "c", "d"} {
		cells.Write(t, out, cells.Script{Name: name, Histograms: i % 2, Engines: []string{"x", "y"}})
	}
	page := render(t, out, campaign.Options{})
	if !bytes.Equal(page, render(t, out, campaign.Options{})) {
		t.Error("two reports of the same cells differ")
	}
	if !bytes.Contains(page, []byte("Copyright (c) 2022 Leon Sorokin")) {
		t.Error("the page lacks uPlot's licence")
	}
}
