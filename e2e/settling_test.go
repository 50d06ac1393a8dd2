package e2e

import (
	"net/http"
	"testing"
	"time"

	"cellmeter/internal/testrig/fakecgroup"
	"cellmeter/internal/testrig/fakenvml"
	"cellmeter/internal/testrig/scripted"
)

func TestBeginAndEnd(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{Running: 1}.Page())
	begin := u.start(command("begin c --label arm=a --fail-on preempted", only(engine.URL), "")...)
	engine.AwaitScrapes(3)
	engine.Set(vllm{Requests: 1}.Page())
	begin.wait().exits(0)
	engine.Set(vllm{Requests: 9, Preemptions: 2}.Page())
	r := u.cellmeter("end", "c", "--expect", "requests=8", "--label", "image=b", "--format", "json").exits(3)
	r.holds(`{"valid": true, "labels": {"arm": "a", "image": "b"}, "findings": [{"code": "preempted"}], "sampling": {"engine/engine": {"samples": 2}},
		"metrics": {"requests": {"value": 8}, "preemptions": {"value": 2}, "concurrency": {"status": "not_collected"}}}`)
	if r.stdout != string(u.summary("c")) {
		t.Error("stdout differs from summary.json")
	}
	u.wantSoundEvidence("c")
}

func TestEngineCountsRequest8ThreeSecondsAfterTheClientExits(t *testing.T) {
	for name, c := range map[string]struct {
		running int
		flags   []string
	}{"it shows as running": {running: 1}, "only the client's total tells": {flags: []string{"--expect", "requests=8"}}} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
			u.record("first", only(engine.URL, c.flags...), func() {
				engine.Set(vllm{Requests: 7, Running: c.running}.Page())
				time.AfterFunc(3*time.Second, func() { engine.Set(vllm{Requests: 8}.Page()) })
			}).exits(0)
			u.record("next", only(engine.URL), func() {}).exits(0)
			scripted.Holds(t, u.summary("first"), `{"valid": true, "metrics": {"requests": {"status": "measured", "value": 8}}}`)
			scripted.Holds(t, u.summary("next"), `{"valid": true, "metrics": {"requests": {"status": "measured", "value": 0}}}`)
		})
	}
}

func TestRunningStaysAt106AfterAnAbortAndNoCounterMoves(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
	flags := only(engine.URL, "--settle-timeout", "200ms")
	u.record("c", flags, func() { engine.Set(vllm{Requests: 5, Running: 106}.Page()) }).exits(3, "106")
	scripted.Holds(t, u.summary("c"), `{"valid": false, "findings": [{"code": "unsettled"}], "metrics": {"requests": {"value": 5}}}`)
	u.record("next", flags, func() { engine.Set(vllm{Requests: 5}.Page()) }).exits(3)
	scripted.Holds(t, u.summary("next"), `{"valid": false, "findings": [{"code": "busy_at_begin"}]}`)
}

func TestDeadEngineCostsOnlyItsOwnFigures(t *testing.T) {
	u, engine, cgroup := newUser(t), scripted.Start(t, vllm{}.Page()), fakecgroup.New(t)
	u.record("c", only(engine.URL, "--cgroup", cgroup.Dir, "--settle-timeout", "100ms"), func() {
		engine.Show(vllm{Requests: 5}.Page(), 1)
		engine.Intercept(scripted.HangUp)
		cgroup.Kill()
	}).exits(3)
	scripted.Holds(t, u.summary("c"), `{"findings": [{"code": "engine_lost"}, {"code": "oom"}], "metrics": {"requests": {"status": "estimated", "min": 5, "max": null},
		"oom_status": {"value": 1, "observation": {"host_kills": 1, "gpu_ooms": null}}}}`)
}

func TestMetricsTake800msAtA500msInterval(t *testing.T) {
	u, engine, cgroup := newUser(t), scripted.Start(t, vllm{}.Page()), fakecgroup.New(t)
	driver := fakenvml.New(t, fakenvml.Script{Devices: fakenvml.Cards(1)})
	u.env = driver.Env()
	const samples = 30
	u.record("c", only(engine.URL, "--gpu", "all", "--cgroup", cgroup.Dir, "--interval", "500ms", "--host-interval", "5ms", "--scrape-timeout", "1m"), func() {
		engine.Intercept(func(http.ResponseWriter, *http.Request) bool {
			// The reply waits for the other sources, which therefore cannot be waiting for it.
			goal := driver.Calls(fakenvml.Memory) + samples
			for time.Sleep(800 * time.Millisecond); driver.Calls(fakenvml.Memory) < goal && t.Context().Err() == nil; {
				time.Sleep(5 * time.Millisecond)
			}
			return false
		})
		engine.AwaitScrapes(2)
		engine.Intercept(nil)
	}).exits(0)
	if sampling := u.decodedSummary("c").Sampling; engine.MostInFlight() != 1 || sampling["gpu"].Samples < samples || sampling["host"].Samples < samples {
		t.Errorf("%d scrapes were in flight at once; sampling: %+v", engine.MostInFlight(), sampling)
	}
}

func TestIntervalOffTakesOnlyTheSnapshots(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
	u.cellmeter(command("run c --interval off", only(engine.URL), "-- sleep 0.3")...).exits(0)
	if samples := u.decodedSummary("c").Sampling["engine/engine"].Samples; samples != 2 || engine.Connections() != 1 {
		t.Errorf("%d samples over %d connections", samples, engine.Connections())
	}
}
