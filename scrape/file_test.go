package scrape_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

func parseSaved(t *testing.T, content string) (*delta.Page, error) {
	path := filepath.Join(t.TempDir(), "saved.prom")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return new(scrape.Parser).ParseFile(path)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // into memory
	w.Close()
	return packed.String()
}

func TestSavedScrapeWithCRLFABOMNoFinalNewlineOrGzip(t *testing.T) {
	const clean = "# TYPE a counter\na{x=\"é\"} 1\nb_total 25\n"
	want, err := parseSaved(t, clean)
	if err != nil || len(want.Samples) != 2 {
		t.Fatal(want, err)
	}
	for name, content := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "no final newline": strings.TrimSpace(clean), "gzip": gzipped(clean),
		"all at once": gzipped("\ufeff" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", "\r\n")),
	} {
		got, err := parseSaved(t, content)
		if diff := cmp.Diff(want, got, cmp.Transformer("text", delta.Number.String)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestHTMLJSONOrAnEmptyFileInPlaceOfAScrape(t *testing.T) {
	for content, held := range map[string]string{
		"<!DOCTYPE html>\n<html><body>Sign in</body></html>\n": "HTML",
		`{"error": "metrics are off"}`:                         "JSON",
		"[]":                                                   "JSON",
		"":                                                     "empty",
		"\n \n":                                                "empty",
		"Internal Server Error\n":                              "Internal Server Error",
		"\x89PNG\x00\x01\n":                                    "binary",
	} {
		_, err := parseSaved(t, content)
		wantError(t, err, "saved.prom", held)
		engine := scripted.Start(t, content)
		_, err = newClient(t, engine.URL).Scrape(t.Context())
		wantError(t, err, engine.URL, held)
	}
}

func TestGzipFileCutShortIsAnError(t *testing.T) {
	packed := gzipped(scripted.VLLM{}.Page())
	_, err := parseSaved(t, packed[:len(packed)-20])
	wantError(t, err, "saved.prom")
}

func TestEveryCaptureParsesInFull(t *testing.T) {
	paths, _ := filepath.Glob(testrig.Shared(t, "captures", "*", "*.prom"))
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	var parser scrape.Parser
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		samples := 0
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				samples++
			}
		}
		if page, err := parser.ParseFile(path); err != nil {
			t.Error(err)
		} else if len(page.Samples) != samples || len(page.Bad) > 0 {
			t.Errorf("%s: %d samples of %d; bad lines %+v", path, len(page.Samples), samples, page.Bad)
		}
	}
}
