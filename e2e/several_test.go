package e2e

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"cellmeter/internal/testrig/fakecgroup"
	"cellmeter/internal/testrig/scripted"
)

func TestTwoURLsReachOneEngineWhichServed10Requests(t *testing.T) {
	for name, second := range map[string]func(*testing.T, *url.URL) string{
		"another spelling": func(_ *testing.T, first *url.URL) string { return first.Host + "/v1" },
		"a proxy": func(t *testing.T, first *url.URL) string {
			proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(first))
			t.Cleanup(proxy.Close)
			return proxy.URL
		},
	} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t), scripted.Start(t, vllm{Started: 1700000000.25}.Page())
			first, _ := url.Parse(engine.URL)
			u.record("c", only("a="+engine.URL, "--engine", "b="+second(t, first)), func() { engine.Set(vllm{Started: 1700000000.25, Requests: 10}.Page()) }).exits(3)
			scripted.Holds(t, u.summary("c"), `{"valid": false, "findings": [{"code": "duplicate_engine"}], "metrics": {"requests": {"value": 10}}}`)
		})
	}
}

func TestTwinsUnderEqualLoadAddUpAndKeepTheirOwnSources(t *testing.T) {
	u, a, b := newUser(t), scripted.Start(t, vllm{}.Page()), scripted.Start(t, vllm{}.Page())
	cgroupA, cgroupB := fakecgroup.New(t), fakecgroup.New(t)
	flags := only("a="+a.URL, "--engine", "b="+b.URL, "--cgroup", "a="+cgroupA.Dir, "--cgroup", "b="+cgroupB.Dir,
		"--log", "a="+u.write("a.log", ""), "--log", "b="+u.write("b.log", ""), "--expect", "requests=20")
	u.record("c", flags, func() {
		// Each engine peaks at 5, and their sum at 7.
		a.Show(vllm{Running: 5}.Page(), 2)
		a.Show(vllm{Running: 2}.Page(), 2)
		b.Show(vllm{Running: 5}.Page(), 20) // on a busy machine, either may miss some rounds
		a.Set(vllm{Requests: 10}.Page())
		b.Set(vllm{Requests: 10}.Page())
		cgroupA.Kill()
		u.appendTo("b.log", oomLine)
	}).exits(0)
	scripted.Holds(t, u.summary("c"), `{"valid": true,
		"metrics": {"requests": {"status": "measured", "value": 20}, "concurrency": {"observation": {"engine_max": 7}}, "oom_status": {"status": "measured", "value": 2}},
		"engines": {
			"a": {"metrics": {"requests": {"value": 10}, "concurrency": {"observation": {"engine_max": 5}}, "oom_status": {"observation": {"host_kills": 1, "gpu_ooms": 0}}}},
			"b": {"metrics": {"requests": {"value": 10}, "concurrency": {"observation": {"engine_max": 5}}, "oom_status": {"observation": {"host_kills": 0, "gpu_ooms": 1}}}}}}`)
}
