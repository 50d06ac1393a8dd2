package daemon

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
	"cellmeter/internal/testrig/scripted"
)

var streams = []string{"readings.jsonl.zst", "engines/engine/scrapes.prom.zst"}

func (r *rig) read(path string) []byte {
	r.tb.Helper()
	content, err := os.ReadFile(path)
	r.must(err)
	return content
}

// A power cut can leave any amount of each stream's unsynced tail, and zeros or other bytes after it.
func TestPowerCutKeepsWhatWasAcknowledged(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.Interval, c.HostInterval = 5*time.Millisecond, 5*time.Millisecond })
	r.post("a/begin", ``).ok()
	r.post("a/mark", `{"label": "one"}`).ok()
	r.engine.Set(idleEngine(3))
	r.post("a/mark", `{"label": "two"}`).ok()
	acknowledged := map[string]int{}
	for _, stream := range streams {
		acknowledged[stream] = len(r.read(filepath.Join(r.folder("a", 1), stream)))
	}
	for i := range 10 {
		r.engine.Show(idleEngine(4+i), 1)
		r.post("a/mark", `{"label": "two"}`).ok()
	}
	r.stop()
	whole, random := r.config.State, rand.New(rand.NewPCG(4, 4))
	for round := range 30 {
		r.config.State = t.TempDir()
		r.must(os.CopyFS(r.config.State, os.DirFS(whole)))
		dir := r.folder("a", 1)
		for _, stream := range streams {
			content, least := r.read(filepath.Join(dir, stream)), acknowledged[stream]
			content = append(content[:least+random.IntN(len(content)-least+1)], bytes.Repeat([]byte{[]byte{0, 0xff}[round%2]}, round%3*100)...)
			r.must(os.WriteFile(filepath.Join(dir, stream), content, 0o600))
		}
		r.must(os.Truncate(filepath.Join(dir, "engines/engine/first.prom"), 0))
		r.start()
		r.post("a/end", ``).finds(delta.Gap).holds(`{"metrics": {"requests": {"status": "measured", "value": 13}},
			"phases": [{"label": "one", "metrics": {"requests": {"value": 3}}}, {"label": "two", "metrics": {"requests": {"value": 10}}}]}`)
		r.wantSound("a")
		for _, stream := range streams {
			decoder, err := zstd.NewReader(bytes.NewReader(r.read(filepath.Join(dir, stream))))
			r.must(err)
			_, err = io.Copy(io.Discard, decoder)
			decoder.Close()
			r.must(err)
		}
		if first := r.read(filepath.Join(dir, "engines/engine/first.prom")); string(first) != idleEngine(0) {
			t.Errorf("round %d: first.prom holds %.100q", round, first)
		}
		r.stop()
	}
}

func TestSummaryThatAPowerCutLostIsDerivedAgain(t *testing.T) {
	t.Parallel()
	for _, begunAgain := range []bool{false, true} {
		r := newRig(t)
		r.post("a/begin", ``).ok()
		r.engine.Set(idleEngine(3))
		ended := r.post("a/end", `{"request_id": "e"}`)
		if begunAgain {
			r.post("a/begin", ``).ok()
		}
		s, first := r.daemon.store, recording{"a", 1}
		r.stop()
		r.must(os.WriteFile(s.marker(first), nil, 0o600))
		r.must(os.Remove(s.receiptPath(first)))
		for _, derived := range []string{"summary.json", "timeline.json", "engines/engine/last.prom"} {
			r.must(os.Truncate(filepath.Join(s.folder(first), derived), 0))
		}
		r.start()
		r.post("a/end", `{"request_id": "e"}`).same(ended)
		r.wantSound("a")
	}
}

func TestCellGoesOnAfterARebootWithTheClockSetBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.Interval = 5 * time.Millisecond })
	r.post("a/begin", ``).ok()
	r.engine.AwaitScrapes(20)
	r.stop()
	m, err := evidence.ReadManifest(r.folder("a", 1))
	r.must(err)
	m.Origin = evidence.Origin{BootID: "another", Monotonic: 1000 * time.Hour, UnixNano: time.Now().Add(time.Hour).UnixNano()}
	r.must(evidence.WriteJSON(filepath.Join(r.folder("a", 1), "cell.json"), m))

	r.engine.Intercept(scripted.HangUp) // it is still loading
	r.start()
	r.get("cells/a").holds(`{"state": "open"}`)
	r.engine.Intercept(nil)
	r.post("a/end", ``).finds(delta.Gap)
	var latest time.Duration
	r.must(evidence.Replay(r.folder("a", 1), m, func(reading delta.Reading, _ []byte) error {
		if reading.Scrape == nil {
			return nil
		} else if reading.At <= latest {
			return fmt.Errorf("a scrape at %s follows one at %s", reading.At, latest)
		}
		latest = reading.At
		return nil
	}))
}

func TestLogIncidentsCountOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	r, write := rigWithLog(t, startupLines(1)+oomLine(1))
	r.post("a/begin", ``).ok()
	for i := range 3 {
		write(oomLine(10+i) + oomLine(20+i))
		r.post("a/mark", `{"label": "x"}`).ok()
		r.stop()
		write(oomLine(30 + i))
		r.start()
	}
	r.post("a/end", ``).holds(`{"metrics": {"oom_status": {"observation": {"gpu_ooms": 9}}}}`)
	r.wantSound("a")
}

func TestCallThatAStopCutOffIsCompleted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("a/begin", ``).ok()
	cutOff := func(path, body string, requests int) {
		r.engine.Set(busyEngine(0))
		waiting := r.later(t.Context(), path, body)
		r.awaitSettling("a")
		r.daemon.suspend(recorder.ErrSuspended)
		(<-waiting).fails(api.Stopping, "try the same call again")
		r.stop()
		r.engine.Set(idleEngine(requests))
		r.start()
	}
	cutOff("a/mark", `{"request_id": "m", "label": "x"}`, 0)
	scripted.Await(t, "the mark", func() bool { return strings.Contains(string(r.get("cells/a").body), `"marks": 1`) })
	r.post("a/mark", `{"request_id": "m", "label": "x"}`).holds(`{"marks": 1}`)
	cutOff("a/end", `{"request_id": "e", "expect": {"requests": 2}}`, 2)
	ended := r.awaitFinished("a").finds(delta.Gap).holds(`{"valid": true, "expectations": [{"outcome": "matched"}]}`)
	r.post("a/end", `{"request_id": "e"}`).same(ended)
	r.wantSound("a")
}

func TestResultsThatKillTheDaemonAreNotReadForEver(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for deaths, want := range map[int][]delta.Code{1: {delta.Gap}, 2: {delta.Gap, delta.BadResults}} {
		name := fmt.Sprint("deaths-", deaths)
		r.engine.Set(idleEngine(0))
		r.post(name+"/begin", ``).ok()
		r.call("PUT cells/"+name+"/results/bench.json", benchResults).ok()
		r.engine.Set(idleEngine(3))
		_, rec := r.daemon.openCell(name).view()
		for range deaths {
			rec.StopClock(0, note{RequestID: "e"}.call()) // all that an end leaves if it dies in the results
		}
		r.restart()
		r.post(name+"/end", `{"request_id": "e"}`).finds(want...)
		r.get("cells/" + name + "/evidence/results/bench.json").ok()
	}
}

func TestCellThatCannotBeRecoveredIsLeftAloneAndFreesItsName(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("damaged/begin", ``).ok()
	s := r.daemon.store
	r.stop()
	readings := filepath.Join(r.folder("damaged", 1), streams[0])
	r.must(os.WriteFile(readings, []byte("not zstd"), 0o600))
	_, err := s.reserve(recording{"unbegun", 1})
	r.must(err)
	r.start()
	r.post("damaged/end", ``).fails(api.Lost, "could not be recovered")
	r.post("damaged/begin", ``).holds(`{"recording": 2}`)
	r.post("unbegun/begin", ``).holds(`{"recording": 1}`)
	if string(r.read(readings)) != "not zstd" {
		t.Error("the damaged cell was changed")
	}
}

func TestBeginThatAKillCutOffLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("a/begin", ``).ok()
	s := r.daemon.store
	r.stop()
	_, err := s.reserve(recording{"a", 1})
	r.must(err)
	r.must(os.Truncate(filepath.Join(r.folder("a", 1), streams[0]), 20))
	r.start()
	r.get("cells/a").fails(api.NotFound, "begin it first")
	r.post("a/begin", ``).holds(`{"recording": 1}`)
}

func TestStateFolderServesOneDaemon(t *testing.T) {
	t.Parallel()
	if _, err := New(newRig(t).config, nil); err == nil || !strings.Contains(err.Error(), "another daemon") {
		t.Errorf("a second daemon got %v", err)
	}
}
