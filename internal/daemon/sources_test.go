package daemon

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/scripted"
)

func TestOverlappingCellsShareScrapesAndSaySo(t *testing.T) {
	t.Parallel()
	other := scripted.Start(t, idleEngine(0))
	r := newRig(t, func(c *Config) {
		c.Engines, c.Interval = append(c.Engines, engineAt("other", other)), 50*time.Millisecond
	})
	names := []string{"a", "b", "c", "d"}
	for _, name := range names {
		r.post(name+"/begin", `{"engines": ["engine"]}`).ok()
	}
	r.post("apart/begin", `{"engines": ["other"]}`).ok()
	r.engine.Show(idleEngine(5), 40)
	samples := 0
	for _, name := range names {
		samples += r.post(name+"/end", ``).finds(delta.Overlapped).holds(`{"valid": true, "metrics": {"requests": {"value": 5}}}`).summary().Sampling["engine/engine"].Samples
		r.wantSound(name)
	}
	if scrapes := r.engine.Scrapes(); samples < 2*scrapes || r.engine.Connections() != 1 {
		t.Errorf("four cells got %d samples from %d scrapes on %d connections", samples, scrapes, r.engine.Connections())
	}
	r.post("apart/end", ``).finds().holds(`{"engines": {"engine": null}}`)

	// The other engine's scrapes measure out a stretch in which this one has no cell.
	before := r.engine.Scrapes()
	r.post("apart/begin", `{"engines": ["other"]}`).ok()
	r.get("/metrics").ok()
	if other.AwaitScrapes(5); r.engine.Scrapes() != before {
		t.Error("an engine was scraped with no cell open on it")
	}
}

func TestBeginBesideABusyCellFollowsTheUsualRule(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("a/begin", ``).ok()
	r.engine.Set(busyEngine(0))
	r.post("b/begin", `{"settle_timeout": "30ms"}`).ok()
	r.engine.Set(idleEngine(1))
	r.post("b/end", ``).finds(delta.BusyAtBegin, delta.Overlapped)
}

func TestEngineThatStartsLateAndIsReplaced(t *testing.T) {
	t.Parallel()
	key := filepath.Join(t.TempDir(), "key")
	r := newRig(t, func(c *Config) { c.Engines[0].Access.BearerTokenFile = key })
	r.post("a/begin", ``).fails(api.SourceError, key)
	r.must(os.WriteFile(key, []byte("old\n"), 0o600))
	r.engine.Intercept(scripted.HangUp)
	r.post("a/begin", ``).fails(api.SourceError, "cannot scrape engine")
	r.engine.Intercept(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusUnauthorized); return true })
	r.post("a/begin", ``).fails(api.SourceError, "its configuration takes bearer_token_file")
	r.engine.Intercept(nil)
	r.post("a/begin", ``).holds(`{"recording": 1}`)
	r.post("a/end", ``).finds().holds(`{"engines": {"engine": {"kind": "vllm"}}}`)

	// The next arm is another kind of engine, with another page and another key.
	r.must(os.WriteFile(key, []byte("new\n"), 0o600))
	r.engine.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Header.Get("Authorization") != "Bearer new" || request.URL.Path != "/prometheus/metrics" {
			http.NotFound(w, request)
		} else {
			fmt.Fprintln(w, "# TYPE trtllm_request_success_total counter\ntrtllm_request_success_total 0")
		}
		return true
	})
	r.post("b/begin", `{"settle_timeout": "0s"}`).ok()
	r.post("b/end", ``).holds(`{"engines": {"engine": {"kind": "trtllm"}}}`)
}

func TestReloadAppliesToLaterCellsOnly(t *testing.T) {
	t.Parallel()
	r, next := newRig(t), scripted.Start(t, idleEngine(100))
	r.post("a/begin", ``).ok()
	config := r.config
	config.Engines = append(config.Engines[:0:0], engineAt("next", next))
	r.daemon.Reload(config)
	r.post("b/begin", ``).holds(`{"engines": ["next"]}`)
	r.engine.Set(idleEngine(2))
	r.post("a/end", ``).finds().holds(`{"metrics": {"requests": {"value": 2}}}`)
}

func oomLine(size int) string {
	return fmt.Sprintf("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate %d.00 MiB. GPU 0 has a total capacity of 79 GiB\n", size)
}

func startupLines(gib int) string {
	return fmt.Sprintf("Initializing a V1 LLM engine: tensor_parallel_size=1\nAvailable KV cache memory: %d.00 GiB\n", gib)
}

// rigWithLog also returns a function that appends to the log.
func rigWithLog(t *testing.T, text string) (*rig, func(string)) {
	path := filepath.Join(t.TempDir(), "engine.log")
	write := func(text string) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err == nil {
			defer file.Close()
			_, err = file.WriteString(text)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	write(text)
	return newRig(t, func(c *Config) { c.Engines[0].Log = path }), write
}

func TestLogIsReadOnFromTheLastCell(t *testing.T) {
	t.Parallel()
	padding := strings.Repeat("a line that no pattern matches\n", 1000)
	r, write := rigWithLog(t, padding+startupLines(1)+padding)
	path := r.config.Engines[0].Log
	record := func(work func(), gib, ooms int) {
		t.Helper()
		r.post("a/begin", ``).ok()
		work()
		r.post("a/end", ``).holds(fmt.Sprintf(`{"metrics": {"kv_cache_bytes": {"value": %d}, "oom_status": {"observation": {"gpu_ooms": %d}}}}`, gib<<30, ooms))
	}
	record(func() { write(oomLine(1)) }, 1, 1)

	// Only a second reading of the whole log could notice a change in its middle.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	r.must(err)
	_, err = file.WriteAt([]byte(startupLines(9)), int64(len(padding)))
	r.must(err)
	r.must(file.Close())
	write(oomLine(2))
	record(func() {}, 1, 0)

	write(startupLines(2))
	record(func() {}, 2, 0)
	r.must(os.WriteFile(path, []byte(startupLines(3)), 0o600))
	record(func() {}, 3, 0)
}

func TestEveryBeginFindsTheProcess(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for number := 1; number <= 3; number++ {
		if number == 3 {
			r.engine.CloseClientConnections()
		}
		r.post("a/begin", ``).ok()
		r.post("a/end", ``).finds()
		m, err := evidence.ReadManifest(r.folder("a", number))
		if r.must(err); m.Engines[0].Found.PID != os.Getpid() {
			t.Errorf("recording %d found %+v", number, m.Engines[0].Found)
		}
	}
}

func TestMetricsAreBoundedAndLeaveOutTheUnknown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for i := range latestCells + 3 {
		r.post(fmt.Sprint("c", i, "/begin"), ``).ok()
		r.engine.Set(idleEngine(2 * (i + 1)))
		r.post(fmt.Sprint("c", i, "/end"), ``).ok()
	}
	r.post("c7/begin", ``).ok()
	page := string(r.get("/metrics").ok().body)
	for _, line := range []string{
		"cellmeter_open_cells 1", `cellmeter_cells_finished_total{valid="true"} 8`,
		`cellmeter_cell_requests{cell="c7",state="finished",status="measured"} 2`, `cellmeter_cell_requests{cell="c7",state="open",status="measured"} 0`,
	} {
		if !strings.Contains(page, line+"\n") {
			t.Errorf("/metrics lacks %s", line)
		}
	}
	if cells := strings.Count(page, "\ncellmeter_cell_requests{"); cells != latestCells+1 || strings.Contains(page, "gpu_peak") || strings.Contains(page, "cgroup_peak") {
		t.Errorf("/metrics shows %d cells, or an unknown figure:\n%s", cells, page)
	}
}
