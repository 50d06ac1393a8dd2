package evidence_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

func create(tb testing.TB, engines ...string) (w *evidence.Writer, dir string, setup delta.Setup) {
	setup = delta.Setup{Cell: "c", Profiles: delta.BuiltinProfiles(), LongestInterval: time.Second}
	for _, name := range engines {
		setup.Engines = append(setup.Engines, delta.EngineSetup{Name: name, Log: delta.LogSetup{Source: "engine.log"}})
	}
	dir = filepath.Join(tb.TempDir(), "c")
	w, err := evidence.Create(dir, evidence.Manifest{Setup: setup, Engines: make([]evidence.EngineSource, len(engines))})
	if err != nil {
		tb.Fatal(err)
	}
	return w, dir, setup
}

func replayed(dir string) (summary delta.Summary, bodies []string, err error) {
	manifest, err := evidence.ReadManifest(dir)
	if err != nil {
		return summary, nil, err
	}
	accumulator := delta.NewAccumulator(manifest.Setup)
	err = evidence.Replay(dir, manifest, func(r delta.Reading, body []byte) error {
		if body != nil {
			bodies = append(bodies, string(body))
		}
		return accumulator.Add(r)
	})
	return accumulator.Summary(), bodies, err
}

func nextPage(t *rapid.T, state *scripted.VLLM) string {
	if rapid.IntRange(0, 9).Draw(t, "restart") == 9 {
		*state = scripted.VLLM{Started: state.Started + 1}
	}
	for _, counter := range []*int{&state.Requests, &state.Input, &state.Preemptions, &state.ServerErrors} {
		*counter += rapid.IntRange(0, 3).Draw(t, "gain")
	}
	state.Running = rapid.IntRange(0, 3).Draw(t, "running")
	state.Queue = append(state.Queue, rapid.SliceOfN(rapid.Float64Range(0.001, 100), 0, 3).Draw(t, "queue")...)
	return state.Page() + rapid.SampledFrom([]string{"", "big_total 9007199254740993\r\n", "bad \xff\n", "g NaN", strings.Repeat("# a long page\n", 10_000)}).Draw(t, "tail")
}

func TestReplayEqualsTheLiveSummary(t *testing.T) {
	scripted.Check(t, func(rt *rapid.T) {
		engines := []string{"a", "b"}[:rapid.IntRange(1, 2).Draw(rt, "engines")]
		w, dir, setup := create(t, engines...)
		defer w.Close()
		live, now := delta.NewAccumulator(setup), time.Duration(0)
		var bodies []string
		record := func(r delta.Reading, body []byte) {
			now += time.Duration(rapid.IntRange(1, 1e9).Draw(rt, "pause"))
			r.At, r.UnixNano, r.Took = now, 1.8e18+int64(now), now%time.Millisecond
			if err := errors.Join(w.Write(r, body), live.Add(r)); err != nil {
				rt.Fatal(err)
			}
		}
		states, parsers := make([]scripted.VLLM, 2), make([]scrape.Parser, 2)
		for round, step := range slices.Concat([]string{"scrape", "start"}, steps(rt), []string{"stop"}, steps(rt), []string{"end"}) {
			for i, engine := range engines {
				switch s := (&delta.Scrape{Engine: engine, Round: round}); {
				case step == "scrape":
					body := []byte(nextPage(rt, &states[i]))
					s.Page, _ = parsers[i].Parse(body)
					bodies = append(bodies, string(body))
					record(delta.Reading{Scrape: s}, body)
				case step == "fail":
					s.Error = "no <answer>"
					record(delta.Reading{Scrape: s}, nil)
				case step == "log":
					record(delta.Reading{Log: &delta.LogReading{Engine: engine, Final: true, Lines: []delta.LogLine{{Number: int64(round), Text: "CUDA out of memory"}}}}, nil)
				case i == 0:
					record(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkKind(step), Expect: delta.Expect{Requests: new(int64(round))}}}, nil)
				}
			}
		}
		want := live.Summary()
		if err := w.Finish(new(want)); err != nil {
			rt.Fatal(err)
		}
		got, gotBodies, err := replayed(dir)
		gotJSON, gotErr := evidence.EncodeJSON(got)
		wantJSON, wantErr := evidence.EncodeJSON(want)
		if err = errors.Join(err, gotErr, wantErr); err != nil || !slices.Equal(gotBodies, bodies) || !bytes.Equal(gotJSON, wantJSON) {
			rt.Fatalf("%v; %d of %d bodies; -live +replayed:\n%s", err, len(gotBodies), len(bodies), cmp.Diff(string(wantJSON), string(gotJSON)))
		}
	})
}

func steps(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.SampledFrom([]string{"scrape", "scrape", "fail", "log"}), 0, 4).Draw(t, "steps")
}

func TestStreamCutOffIsReadAsFarAsItGoes(t *testing.T) {
	w, dir, _ := create(t, "a")
	var written []string
	for i := range 5 {
		written = append(written, scripted.VLLM{Requests: i}.Page())
		if err := w.Write(delta.Reading{At: time.Duration(i+1) * time.Second, Scrape: &delta.Scrape{Engine: "a"}}, []byte(written[i])); err != nil {
			t.Fatal(err)
		}
	}
	w.Close()
	path := filepath.Join(dir, "engines", "a", "scrapes.prom.zst")
	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[int]bool{}
	for size := len(whole); size >= 0; size -= 9 {
		if err := os.Truncate(path, int64(size)); err != nil {
			t.Fatal(err)
		}
		_, bodies, err := replayed(dir)
		if seen[len(bodies)] = true; err != nil || !slices.Equal(bodies, written[:len(bodies)]) {
			t.Fatalf("cut to %d bytes: %d bodies, %v", size, len(bodies), err)
		}
	}
	if len(seen) != len(written)+1 {
		t.Errorf("each flushed scrape should be readable without the next; saw the counts %v", seen)
	}
}

func TestManifestsThatCannotBeRead(t *testing.T) {
	for text, cause := range map[string]string{`{"format": 999, "setup": 1}`: "upgrade", `{}`: "not the manifest", `{"format": 1`: "cell.json",
		`{"format": 1, "engines": [{}], "setup": {"engines": [{"name": "../x"}]}}`: "../x"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "cell.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := evidence.ReadManifest(dir); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: the error is %v, want one with %q", text, err, cause)
		}
	}
}
