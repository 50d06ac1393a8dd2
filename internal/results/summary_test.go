package results

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
	"cellmeter/scrape"
)

// scrapes are the paths of an engine's before and after pages.
type scrapes struct{ engine, before, after string }

// summarize stores a reading as JSON and derives a cell from the copy, as a replay does.
func summarize(t testing.TB, reading *delta.ClientReading, engines ...scrapes) delta.Summary {
	t.Helper()
	stored, err := json.Marshal(reading)
	if err != nil {
		t.Fatal(err)
	}
	var replayed *delta.ClientReading
	if err := json.Unmarshal(stored, &replayed); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(reading, replayed, cmp.AllowUnexported(delta.Number{})); diff != "" {
		t.Fatalf("the reading changed in storage:\n%s", diff)
	}
	setup := delta.Setup{Offline: true, Profiles: delta.BuiltinProfiles()}
	readings := []delta.Reading{{Mark: &delta.Mark{Kind: delta.MarkStart}}}
	for _, e := range engines {
		setup.Engines = append(setup.Engines, delta.EngineSetup{Name: e.engine})
		for round, path := range []string{e.before, e.after} {
			page, err := new(scrape.Parser).ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			readings = append(readings, delta.Reading{Scrape: &delta.Scrape{Engine: e.engine, Round: round, Page: page}})
		}
	}
	if len(engines) == 0 {
		setup.Engines = []delta.EngineSetup{{Name: "engine"}}
	}
	accumulator := delta.NewAccumulator(setup)
	for _, r := range append(readings, delta.Reading{Client: replayed}, delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStop}}, delta.Reading{Mark: &delta.Mark{Kind: delta.MarkEnd}}) {
		if err := accumulator.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	return accumulator.Summary()
}

func mustRead(t testing.TB, path, cell string) *delta.ClientReading {
	t.Helper()
	reading, err := Read(path, cell)
	if err != nil {
		t.Fatal(err)
	}
	return reading
}

// checkMetrics compares figures by their dotted JSON path. A wanted string need only be contained; nil is absent.
func checkMetrics(t *testing.T, s delta.Summary, wanted map[string]any) {
	t.Helper()
	text, err := json.Marshal(s.Metrics)
	if err != nil {
		t.Fatal(err)
	}
	var metrics any
	if err := json.Unmarshal(text, &metrics); err != nil {
		t.Fatal(err)
	}
	for path, want := range wanted {
		got := metrics
		for key := range strings.SplitSeq(path, ".") {
			members, _ := got.(map[string]any)
			got = members[key]
		}
		if whole, ok := want.(int); ok {
			want = float64(whole)
		}
		same := got == nil
		switch want := want.(type) {
		case string:
			text, _ := got.(string)
			same = strings.Contains(text, want)
		case float64:
			value, ok := got.(float64)
			same = ok && math.Abs(value-want) <= 1e-9*want
		}
		if !same {
			t.Errorf("%s = %v, want %v", path, got, want)
		}
	}
}
