package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

// measured is JSON for metrics that are measured, from pairs of a name and a value.
func measured(pairs ...any) string {
	var metrics []string
	for i := 0; i < len(pairs); i += 2 {
		metrics = append(metrics, fmt.Sprintf(`%q: {"status": "measured", "value": %v}`, pairs[i], pairs[i+1]))
	}
	return `{"metrics": {` + strings.Join(metrics, ", ") + `}}`
}

func TestDiffOfCapturedPairs(t *testing.T) {
	for capture, c := range map[string]struct {
		status int
		want   string
	}{
		"vllm-preempted":    {0, measured("requests", 200, "input_tokens", 204800, "generated_tokens", 51200, "preemptions", 41, "refused_requests", 0, "kv_cache_tokens", 42240)},
		"vllm-prefix":       {0, measured("requests", 200, "input_tokens", 102409, "generated_tokens", 25280, "preemptions", 0, "cached_tokens", 48384, "prefill_tokens", 102409-48384)},
		"flare":             {3, measured("requests", 11, "input_tokens", 92023+99, "generated_tokens", 2882, "preemptions", 0, "kv_cache_tokens", 1858560)}, // one is in flight
		"llamacpp":          {0, measured("prefill_tokens", 600, "generated_tokens", 9000)},
		"llamacpp-restart":  {3, `{"findings": [{"code": "restart"}], "metrics": {"generated_tokens": {"status": "estimated", "min": 20, "max": null}}}`},
		"llamacpp-rounding": {0, `{"findings": [{"code": "rounded"}], "metrics": {"prefill_tokens": {"value": 10, "min": 0, "max": 20}, "generated_tokens": {"status": "measured", "value": 1}}}`},
	} {
		t.Run(capture, func(t *testing.T) {
			dir := testrig.Shared(t, "captures", capture)
			newUser(t).cellmeter("diff", dir+"/before.prom", dir+"/after.prom", "--format", "json").exits(c.status).holds(c.want)
		})
	}
}

func TestCapturedScrapesAreRecognisedAndRead(t *testing.T) {
	for capture, c := range map[string]struct{ kind, want string }{
		"vllm-v0":   {"vllm", measured("requests", 1, "input_tokens", 5)},
		"vllm-ray":  {"vllm", measured("requests", 1, "input_tokens", 58, "generated_tokens", 300)},
		"vllm-2025": {"vllm", measured("requests", 0, "input_tokens", 0, "generated_tokens", 0)},
		"nim":       {"vllm", measured("requests", 5, "input_tokens", 109, "generated_tokens", 174)},
		"sglang":    {"sglang", measured("requests", 2, "input_tokens", 92, "generated_tokens", 9)},
		"tgi":       {"tgi", measured("requests", 109, "input_tokens", 662, "generated_tokens", 3423)},
		"triton":    {"triton", measured("requests", 3)},
	} {
		t.Run(capture, func(t *testing.T) {
			u, after := newUser(t), testrig.Shared(t, "captures", capture, "single.prom")
			u.cellmeter("diff", after, after, "--format", "json", "--fail-on", "none").exits(0).holds(measured("requests", 0))
			// Counted from a page without its series, each delta is the captured value.
			r := u.cellmeter("diff", u.write("before.prom", "up 1\n"), after, "--format", "json", "--fail-on", "none").exits(0)
			r.holds(fmt.Sprintf(`{"engines": {"engine": {"kind": %q}}}`, c.kind))
			r.holds(c.want)
		})
	}
}

func TestDiffHasNoClockWithoutADuration(t *testing.T) {
	u := newUser(t)
	diff := []string{"diff", u.write("a.prom", vllm{}.Page()+"g 3\n"), u.write("b.prom", vllm{Requests: 10}.Page()+"g 3\n"), "--format", "json"}
	u.cellmeter(diff...).exits(0).holds(`{"duration_seconds": null, "metrics": {"requests_per_second": {"value": null}}, "engines": {"engine": {"gauges": {"g": {"mean": null}}}}}`)
	u.cellmeter(append(diff, "--duration", "4s")...).exits(0).holds(`{"duration_seconds": 4, "metrics": {"requests_per_second": {"value": 2.5}}, "engines": {"engine": {"gauges": {"g": {"mean": 3}}}}}`)
	u.cellmeter(append(diff, "--expect", "requests=9")...).exits(3).holds(`{"findings": [{"code": "mismatch"}]}`)
}

func TestProfileAddsAnEngineAndIsKeptWithTheCell(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, "own_done 1\nown_evicted_total 0\n")
	profile := u.write("own.yaml", "kind: own\nprefixes: [own_]\nroles:\n  requests: [{name: own_done}]\n  preemptions: [{name: own_evicted_total}]\n")
	u.cellmeter(command("begin c --profile", append([]string{profile}, only(engine.URL)...), "")...).exits(0)
	u.write("own.yaml", "no longer a profile")
	engine.Set("own_done 5\nown_evicted_total 2\n")
	r := u.cellmeter("end", "c", "--format", "json").exits(0)
	r.holds(measured("requests", 4, "preemptions", 2))
	r.holds(`{"engines": {"engine": {"kind": "own"}}}`)
}
