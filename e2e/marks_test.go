package e2e

import (
	"fmt"
	"os"
	"testing"

	"cellmeter/internal/testrig/fakecgroup"
	"cellmeter/internal/testrig/scripted"
)

const twoPhases = `{"valid": true, "metrics": {"requests": {"value": 9}}, "phase": "measured", "expectations": [{"outcome": "matched"}], "phases": [
	{"label": "warmup", "metrics": {"requests": {"value": 2}, "oom_status": {"observation": {"host_kills": 1}}, "host_memory": {"observation": {"cgroup_peak_bytes": 9000000}}}},
	{"label": "measured", "metrics": {"requests": {"value": 7}, "oom_status": {"observation": {"host_kills": 0}}, "host_memory": {"observation": {"cgroup_peak_bytes": 3000000}}}}]}`

// twoPhaseCell returns the flags of a cell, and the work that marks it from other processes.
func twoPhaseCell(u *user) (flags []string, work func()) {
	engine, cgroup := scripted.Start(u.t, scripted.VLLM{}.Page()), fakecgroup.New(u.t)
	return only(engine.URL, "--cgroup", cgroup.Dir, "--phase", "measured", "--expect", "requests=7"), func() {
		u.cellmeter("mark", "c", "warmup").exits(0)
		engine.Set(scripted.VLLM{Requests: 2}.Page())
		cgroup.Spike(9_000_000)
		cgroup.Kill()
		u.cellmeter("mark", "c", "measured").exits(0)
		engine.Set(scripted.VLLM{Requests: 5}.Page())
		cgroup.Use(3_000_000, 0)
		u.cellmeter("mark", "c", "measured").exits(0)
		engine.Set(scripted.VLLM{Requests: 9}.Page())
	}
}

func TestMarksBetweenBeginAndEnd(t *testing.T) {
	u := newUser(t)
	flags, work := twoPhaseCell(u)
	u.cellmeter(append([]string{"begin", "c"}, flags...)...).exits(0)
	work()
	u.cellmeter("end", "c", "--format", "json").exits(0).holds(twoPhases)
	u.cellmeter("verify", "cells").exits(0)
	u.cellmeter("mark", "c", "late").exits(1, "already ended")
}

func TestMarksDuringRun(t *testing.T) {
	u := newUser(t)
	flags, work := twoPhaseCell(u)
	u.record("c", flags, work).exits(0, "phase measured", "7 completed")
	scripted.Holds(t, u.summary("c"), twoPhases)
	u.cellmeter("verify", "cells").exits(0)
}

func TestCommandMarksItsCellFromAnyFolder(t *testing.T) {
	u := newUser(t)
	engine := scripted.Start(t, scripted.VLLM{}.Page())
	u.startRun("c", only(engine.URL), `echo ready; cd / && `+binary+` mark "$CELLMETER_CELL" inside`).wait().exits(0)
	scripted.Holds(t, u.summary("c"), `{"phases": [{"label": "inside"}]}`)
}

func TestMarksWithoutADaemonDoNotEachStoreAWholeScrape(t *testing.T) {
	const marks = 20
	u, pages := newUser(t), scripted.LargePages(marks+1)
	engine := scripted.Start(t, string(pages[0]))
	u.cellmeter(append([]string{"begin", "c"}, only(engine.URL, "--settle-timeout", "0s", "--fail-on", "none")...)...).exits(0)
	size := func() int64 {
		info, err := os.Stat(u.path("cells/c/engines/engine/scrapes.prom.zst"))
		must(t, err)
		return info.Size()
	}
	whole := size()
	for i, page := range pages[1:] {
		engine.Set(string(page))
		u.cellmeter("mark", "c", fmt.Sprint(i)).exits(0)
	}
	u.cellmeter("end", "c").exits(0)
	if limit := 2*whole + marks*600; size() > limit {
		t.Errorf("the scrapes take %d bytes, over %d", size(), limit)
	}
	u.cellmeter("verify", "cells").exits(0)
}
