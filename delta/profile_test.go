package delta_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cellmeter/delta"
)

const smallProfile = "kind: own\nprefixes: [own_]\n"

var badProfiles = map[string]string{
	"":                                   "empty",
	"prefixes: [a]":                      "kind",
	"kind: own":                          "prefixes",
	smallProfile + "rols: {}":            "rols",
	smallProfile + "quiet_seconds: .nan": "quiet_seconds",
	smallProfile + "roles: {reqests: [{name: a}]}":                   "reqests",
	smallProfile + "roles: {requests: [{}]}":                         "no name",
	smallProfile + "roles: {requests: [{name: a, where: {b: '('}}]}": "missing closing )",
	smallProfile + "roles: {requests: [{name: a, absent: one}]}":     "absent",
	smallProfile + "roles: {requests: [{name: a, scale: 2}]}":        "gauges only",
	smallProfile + "log: {gpu_oom: ['[']}":                           "missing closing ]",
	smallProfile + "---\n" + smallProfile:                            "more than one",
	smallProfile + "---\nrolse: {}":                                  "more than one",
	smallProfile + "---\nroles: [":                                   "more than one",
}

func TestBadProfilesNameTheCause(t *testing.T) {
	for text, cause := range badProfiles {
		if _, err := delta.ParseProfile([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: the error is %v, want one with %q", text, err, cause)
		}
	}
}

func TestProfileBetweenDocumentMarkers(t *testing.T) {
	if _, err := delta.ParseProfile([]byte("---\n" + smallProfile + "---\n")); err != nil {
		t.Error(err)
	}
}

func TestBuiltinProfilesAreValid(t *testing.T) {
	for _, profile := range delta.BuiltinProfiles() {
		if err := profile.Validate(); err != nil {
			t.Errorf("%s: %v", profile.Kind, err)
		}
	}
}

// Any profile that is accepted can be stored as evidence and can summarise a cell.
func FuzzProfile(f *testing.F) {
	paths, _ := filepath.Glob("profiles/*.yaml")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	for text := range badProfiles {
		f.Add(text)
	}
	f.Add(smallProfile + "roles: {running: [{name: own_x, over: {name: own_x}}], request_queue: [{name: own_x}]}")
	f.Fuzz(func(t *testing.T, text string) { wantUsableOrRefused(t, text) })
}

func wantUsableOrRefused(t *testing.T, text string) {
	profile, err := delta.ParseProfile([]byte(text))
	if err != nil {
		return
	}
	pages := vllmPages(vllm{}, vllm{Requests: 1, Running: 1, Queue: []float64{1}})
	summary := newScrapeCell(t, delta.Setup{Profiles: []delta.Profile{profile}}).end("own_x 0\n", "own_x 2\n")
	other := newScrapeCell(t, delta.Setup{Profiles: []delta.Profile{profile}}).end(pages...)
	if _, err := json.Marshal([]any{profile, summary, other}); err != nil {
		t.Error(err)
	}
}
