package verify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/cells"
)

type stored struct {
	t   *testing.T
	dir string
}

func newCell(t *testing.T) stored {
	return stored{t, cells.Write(t, t.TempDir(), cells.Script{Name: "cell", Labels: map[string]string{"arm": "a"}, Preemptions: 41})}
}

func (s stored) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s stored) path(name string) string { return filepath.Join(s.dir, name) }

func (s stored) read(name string) []byte {
	text, err := os.ReadFile(s.path(name))
	s.must(err)
	return text
}

func (s stored) write(name string, text []byte) { s.must(os.WriteFile(s.path(name), text, 0o600)) }

func (s stored) replace(name, old, with string) {
	s.t.Helper()
	if !bytes.Contains(s.read(name), []byte(old)) {
		s.t.Fatalf("%s lacks %s", name, old)
	}
	s.write(name, bytes.Replace(s.read(name), []byte(old), []byte(with), 1))
}

func (s stored) edit(change func(*delta.Summary)) {
	var summary delta.Summary
	s.must(json.Unmarshal(s.read(evidence.SummaryFile), &summary))
	change(&summary)
	text, err := evidence.EncodeJSON(summary)
	s.must(err)
	s.write(evidence.SummaryFile, text)
}

func (s stored) rehash() {
	files, err := evidence.List(s.dir)
	s.must(err)
	s.edit(func(summary *delta.Summary) { summary.Evidence = files })
}

// age makes the cell one that an older release recorded.
func (s stored) age() {
	s.replace("cell.json", fmt.Sprint(`"derivation": `, delta.Derivation), fmt.Sprint(`"derivation": `, delta.Derivation-1))
	s.edit(func(summary *delta.Summary) { summary.Derivation-- })
	s.rehash()
}

// gives checks the outcome, and every problem and change as "kind name".
func (s stored) gives(outcome Outcome, want ...string) Result {
	s.t.Helper()
	r := Cell(s.dir)
	var got []string
	for _, p := range slices.Concat(r.Problems, r.Changes) {
		got = append(got, fmt.Sprint(p.Kind, " ", p.Name))
	}
	if r.Outcome != outcome || !slices.Equal(got, want) {
		s.t.Errorf("got %s %v %v, want %s %q", r.Outcome, r.Problems, r.Changes, outcome, want)
	}
	return r
}

func noPreemptions(s *delta.Summary) { s.Metrics.Preemptions.Value = new(delta.Float(0)) }

func TestUntouchedCellsVerify(t *testing.T) {
	for _, script := range []cells.Script{
		{Name: "plain"},
		{Name: "invalid", Restart: true, OOMKills: 1, ExitStatus: 2},
		{Name: "several", Engines: []string{"a", "b"}, GPUs: 2, Labels: map[string]string{"odd": "<\xff\u2028>"}},
		{Name: "silent", Page: func(string, int) string { return "" }},
		{Name: "gaps", Page: func(_ string, step int) string { return strings.Repeat(fmt.Sprintf("x_total %d\n", step), step%2) }},
	} {
		stored{t, cells.Write(t, t.TempDir(), script)}.gives(Verified)
	}
}

func TestOneChangedByteInAnyFileIsNamed(t *testing.T) {
	s := newCell(t)
	files, err := evidence.List(s.dir)
	if s.must(err); len(files) < 5 {
		t.Fatalf("only %v", files)
	}
	for _, file := range files {
		original := s.read(file.Path)
		for _, at := range []int{0, len(original) / 2, len(original) - 1} {
			changed := slices.Clone(original)
			changed[at] ^= 1
			s.write(file.Path, changed)
			s.gives(Failed, "changed "+file.Path)
		}
		s.must(os.Remove(s.path(file.Path)))
		s.gives(Failed, "missing "+file.Path)
		s.write(file.Path, original)
	}
	s.gives(Verified)
}

func TestEditsAreNamed(t *testing.T) {
	const summary, last = evidence.SummaryFile, "engines/engine/last.prom"
	list := func(path string) func(stored) {
		return func(s stored) {
			s.edit(func(summary *delta.Summary) {
				summary.Evidence = append(summary.Evidence, delta.EvidenceFile{Path: path})
			})
		}
	}
	for _, c := range []struct {
		want string
		edit func(stored)
	}{
		{"field .metrics.preemptions.value", func(s stored) { s.edit(noPreemptions) }},
		{"field .labels.arm", func(s stored) { s.replace(summary, `"arm": "a"`, `"arm": "b"`) }},
		{"field .findings[0]", func(s stored) { s.edit(func(s *delta.Summary) { s.Findings = []delta.Finding{} }) }},
		{"field .extra", func(s stored) { s.replace(summary, `{`, `{"extra": null,`) }},
		{"field .valid", func(s stored) { s.replace(summary, `{`, `{"valid": false,`) }},
		{"field .labels", func(s stored) { s.edit(func(s *delta.Summary) { s.Labels = nil }) }},
		{`field .engines.engine.native_counter_deltas["a:b"]`, func(s stored) {
			s.edit(func(s *delta.Summary) { s.Engines["engine"].NativeCounterDeltas["a:b"] = delta.Float(1) })
		}},
		{"unreadable summary.json", func(s stored) { s.write(summary, s.read(summary)[:100]) }},
		{"unreadable summary.json", func(s stored) { s.write(summary, append(s.read(summary), "{}"...)) }},
		{"unlisted notes.txt", func(s stored) { s.write("notes.txt", nil) }},
		{"unlisted cell.json", func(s stored) {
			s.edit(func(s *delta.Summary) {
				s.Evidence = slices.DeleteFunc(s.Evidence, func(f delta.EvidenceFile) bool { return f.Path == "cell.json" })
			})
		}},
		{"outside ../other", list("../other")},
		{"outside /other", list("/other")},
		{"inconsistent cell.json", list("cell.json")},
		{"irregular " + last, func(s stored) {
			moved := filepath.Join(s.t.TempDir(), "moved")
			s.must(os.Rename(s.path(last), moved))
			s.must(os.Symlink(moved, s.path(last)))
		}},
		{"inconsistent " + last, func(s stored) { s.write(last, s.read(last)[1:]); s.rehash() }},
		{"inconsistent engines/engine/first.prom", func(s stored) { s.write("engines/engine/first.prom", s.read(last)); s.rehash() }},
		{"unreadable " + last, func(s stored) { s.must(os.Remove(s.path(last))); s.rehash() }},
		{"unreadable readings.jsonl.zst", func(s stored) { s.must(os.Remove(s.path("readings.jsonl.zst"))); s.rehash() }},
	} {
		t.Run(c.want, func(t *testing.T) {
			s := newCell(t)
			c.edit(s)
			s.gives(Failed, c.want)
		})
	}
}

func TestLayoutOfTheSummaryDoesNotCount(t *testing.T) {
	s := newCell(t)
	before := s.gives(Verified)
	var document any
	s.must(json.Unmarshal(s.read(evidence.SummaryFile), &document))
	text, err := json.Marshal(document)
	s.must(err)
	s.write(evidence.SummaryFile, text)
	if s.gives(Verified).SummarySHA256 == before.SummarySHA256 {
		t.Error("the summary's hash did not change with its bytes")
	}
}

func TestOlderDerivationListsChangesAndPasses(t *testing.T) {
	s := newCell(t)
	s.age()
	s.gives(Verified)
	s.edit(noPreemptions)
	if r := s.gives(Rederived, "field .metrics.preemptions.value"); len(r.Problems) > 0 || r.Changes[0].Message != "stored 0, derived 41" {
		t.Errorf("got %+v", r)
	}
	s.replace(evidence.SummaryFile, `"arm": "a"`, `"arm": "b"`)
	s.gives(Failed, "field .labels.arm", "field .metrics.preemptions.value")
}

func TestEditingTheDerivationLaundersNothing(t *testing.T) {
	s := newCell(t)
	s.edit(noPreemptions)
	s.edit(func(s *delta.Summary) { s.Derivation-- })
	s.gives(Failed, "field .derivation", "field .metrics.preemptions.value")
	s.edit(func(s *delta.Summary) { s.Derivation += 2 })
	s.gives(Failed, "newer .derivation")
	s.edit(func(s *delta.Summary) { s.Derivation -= 2 })
	s.replace("cell.json", fmt.Sprint(`"derivation": `, delta.Derivation), fmt.Sprint(`"derivation": `, delta.Derivation-1))
	s.gives(Failed, "changed cell.json")
}

func TestCellEndedByThisReleaseIsHeldToIt(t *testing.T) {
	s := newCell(t)
	s.age()
	s.edit(func(s *delta.Summary) { s.Derivation++ })
	s.gives(Verified)
	s.edit(noPreemptions)
	s.gives(Failed, "field .metrics.preemptions.value")
}

func TestKilledCellHasNoSummary(t *testing.T) {
	stored{t, cells.Write(t, t.TempDir(), cells.Script{Name: "killed", Killed: true})}.gives(NoSummary, "missing summary.json")
}

func BenchmarkCampaign(b *testing.B) {
	out := b.TempDir()
	for i := range 4 {
		cells.Write(b, out, cells.Script{Name: fmt.Sprint("cell-", i), Steps: 600, Histograms: 20})
	}
	for b.Loop() {
		c, err := campaign.Load([]string{out}, campaign.Options{})
		if err != nil {
			b.Fatal(err)
		}
		report, scraped := Campaign(c), int64(0)
		for _, cell := range report.Cells {
			scraped += cell.ScrapeBytes
		}
		if b.SetBytes(scraped); !report.Passed {
			b.Fatal(report)
		}
	}
}
