package e2e

import (
	"regexp"
	"testing"
	"time"

	"cellmeter/internal/testrig/fakecgroup"
	"cellmeter/internal/testrig/fakenvml"
	"cellmeter/internal/testrig/scripted"
)

func TestHungDriverCostsOnlyTheGPUFiguresAndTheCellStillEnds(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
	driver := fakenvml.New(t, fakenvml.Script{Devices: fakenvml.Cards(1)})
	u.env = driver.Env()
	u.record("c", only(engine.URL, "--gpu", "all", "--host-interval", "5ms"), func() {
		scripted.Await(t, "five good samples", func() bool { return driver.Calls(fakenvml.Memory) > 5 })
		driver.Update(func(s *fakenvml.Script) { s.Faults = fakenvml.Always(fakenvml.Hang) })
		engine.Set(vllm{Requests: 8}.Page())
	}).exits(0)
	scripted.Holds(t, u.summary("c"), `{"valid": true, "findings": [{"code": "gpu_lost"}],
		"metrics": {"requests": {"status": "measured", "value": 8}, "gpu_memory": {"observation": {"peak_used_bytes": 1073741824}}}}`)
}

func TestCgroupRemovedAfterAKillBetweenBeginAndEnd(t *testing.T) {
	u, engine, cgroup := newUser(t), scripted.Start(t, vllm{}.Page()), fakecgroup.New(t).Child("engine")
	cgroup.Kill()
	cgroup.Kill()
	u.cellmeter(command("begin c", only(engine.URL, "--cgroup", cgroup.Dir), "")...).exits(0)
	cgroup.Kill()
	cgroup.Remove()
	u.cellmeter("end", "c", "--fail-on", "oom", "--format", "json").exits(3).holds(`{"metrics": {"oom_status": {"value": 1, "observation": {"host_kills": 1}}}}`)
}

func TestKillThatOnlyTheParentCountedMayNotBeTheEngines(t *testing.T) {
	u, engine, slice := newUser(t), scripted.Start(t, vllm{}.Page()), fakecgroup.New(t)
	cgroup := slice.Child("engine")
	slice.Child("sibling")
	u.cellmeter(command("begin c", only(engine.URL, "--cgroup", cgroup.Dir), "")...).exits(0)
	cgroup.Kill()
	cgroup.Remove()
	time.Sleep(1100 * time.Millisecond)      // time for a sibling to come and go unseen
	engine.Set(vllm{ServerErrors: 1}.Page()) // so that the GPU's part has a reason too
	want := regexp.MustCompile(`(?s)\nOOM +host 0 to 1 \(a kill may not be the engine's\).*no sibling.*\noom +OOM kills: 1, of which 1 may not be the engine's`)
	if text := u.cellmeter("end", "c", "--fail-on", "oom").exits(3).stdout; !want.MatchString(text) {
		t.Errorf("the kill is put down to the engine:\n%s", text)
	}
	scripted.Holds(t, u.summary("c"), `{"metrics": {"oom_status": {"value": 1, "min": 0, "observation": {"host_kills": 1, "proved_host_kills": 0}}}}`)
}
