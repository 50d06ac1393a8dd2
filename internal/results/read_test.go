package results

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func saved(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "results.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestErrorsNameTheFileTheLineAndTheCause(t *testing.T) {
	const ok = `{"status": 200}` + "\n"
	for text, want := range map[string]string{
		" \n":                          "the file is empty",
		"==== Serving Benchmark ====":  "line 1: expected a JSON object",
		"[" + ok + "]":                 "turns a list into JSON Lines",
		`{"model": "x"}`:               "line 1: not a known result format",
		`{"request_latency": {}}`:      "give the profile_export.jsonl",
		ok + "\n" + `{"status": 2`:     "line 3: the file ends in the middle",
		ok + `{"error": "cu`:           "line 2: the file ends in the middle",
		ok + "{\"status\": 2\n" + ok:   "line 3: invalid JSON in the object that starts on line 2",
		ok + `{"status": 200,}`:        "line 2: invalid JSON",
		ok + `{"e2e_ms": 5}`:           `line 2: a request needs its HTTP "status"`,
		ok + `{"status": "private"}`:   "line 2: status must be a whole number from 0 to 1e11, not a string",
		ok + `{"e2e_ms": -1}`:          "line 2: e2e_ms must be a number from 0 to 1e15, not -1",
		ok + `{"prompt_tokens": 1.5}`:  "prompt_tokens must be a whole number",
		ok + `{"worker": 3}`:           "worker must be a string, not 3",
		`{"run": {}}`:                  "no requests",
		`{"run": {}} {"run": {}}` + ok: `a second "run" line`,

		ok + `{"status": 200, "worker": "a"}`:                            "line 1: the request completed but names no worker",
		`{"status": 200, "ttft_ms": 40, "e2e_ms": 1.2}`:                  "give both in milliseconds",
		"{\"duration\": NaN,\n\"completed\": 1,\n\"itls\": [[\n-2]]\n}":  "line 4: itls must be a number",
		`{"duration": 1, "completed": 2, "ttfts": [1, 1], "itls": [[]]}`: "itls has 1 entries for 2 requests",
		`{"duration": 1, "completed": 2, "errors": ["", "private"]}`:     "completed is 2, but the per-request detail shows 1",
		`{"duration": 1, "completed": 2, "median_ttft_ms": "private"}`:   "median_ttft_ms must be a number",
		`{"schema": "anvil-serving.benchmark/v2", "completed": 1}`:       "only anvil-serving.benchmark/v1 is known",
		`{"records": [{"caseId": "b"}, {"caseId": "a"}]}`:                `no receipt has the caseId "mine"; name the cell after one of "a" "b"`,
		`{"metadata": {"benchmark_phase": "warmup"}, "metrics": {}}`:     "every record is of the warm-up",
	} {
		path := saved(t, text)
		reading, err := Read(path, "mine")
		if reading != nil || err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error()[len(path):], "private") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestUnreadablePaths(t *testing.T) {
	huge := saved(t, "")
	if err := os.Truncate(huge, MaxBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{huge: "over the limit of 1.0 GiB", huge + ".absent": "no such file", t.TempDir(): "not a regular file"} {
		if _, err := Read(path, ""); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestHowAFileWasSavedDoesNotMatter(t *testing.T) {
	text := string(contents(t, "testdata/lines.jsonl"))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	want := mustRead(t, "testdata/lines.jsonl", "")
	for name, variant := range map[string]string{
		"utf-16": wide, "joined with marks": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\ufeff"),
		"indented": strings.ReplaceAll(text, ", ", ",\n  "), "floats": strings.ReplaceAll(text, "512", "512.0"),
	} {
		if diff := cmp.Diff(want, mustRead(t, saved(t, variant), "")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

// Whatever is accepted must survive storage and give a summary that JSON can carry.
func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.json*")
	for _, path := range paths {
		f.Add(contents(f, path))
	}
	f.Add([]byte(`{"status": 200, "start_ms": 0, "ttft_ms": 0, "e2e_ms": 5e-324, "prompt_tokens": 0, "completion_tokens": 9}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		reading, err := parse(text, "mine")
		if err != nil {
			return
		}
		if _, err := json.Marshal(summarize(t, reading)); err != nil {
			t.Fatal(err)
		}
	})
}

// BenchmarkReadDetailed reads 13,000 requests of 1,000 tokens each, about 300 MB.
func BenchmarkReadDetailed(b *testing.B) {
	const requests = 13000
	list := func(item string, n int) string { return "[" + strings.Repeat(item+", ", n-1) + item + "]" }
	text := fmt.Sprintf(`{"request_rate": Infinity, "duration": 600, "completed": %d, "output_lens": %s, "ttfts": %s, "itls": %s}`,
		requests, list("1000", requests), list("0.25", requests), list(list("0.019687211000018578", 999), requests))
	path := saved(b, text)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		mustRead(b, path, "")
	}
}
