package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

// diffInput runs diff on a copy of a directory of testdata/inputs, with its results and its log. Edit may change the copy.
func diffInput(t *testing.T, name string, edit func(*user), flags ...string) result {
	u := newUser(t)
	must(t, os.CopyFS(u.dir, os.DirFS(testrig.Testdata(t, "inputs", name))))
	if edit != nil {
		edit(u)
	}
	args := append([]string{"diff", "before.prom", "after.prom", "--format", "json", "--fail-on", "none"}, flags...)
	for flag, file := range map[string]string{"--results": "results.json", "--log": "server.log"} {
		if _, err := os.Stat(u.path(file)); err == nil {
			args = append(args, flag, file)
		}
	}
	return u.cellmeter(args...)
}

func (r result) hasFindings(expected string) result {
	r.t.Helper()
	var summary delta.Summary
	must(r.t, json.Unmarshal([]byte(r.stdout), &summary))
	var codes []string
	for _, f := range summary.Findings {
		if len(codes) == 0 || codes[len(codes)-1] != string(f.Code) {
			codes = append(codes, string(f.Code))
		}
	}
	if strings.Join(codes, " ") != expected {
		r.t.Errorf("the findings are %+v, expected %q", summary.Findings, expected)
	}
	return r
}

func withMetrics(members string) string { return `{"metrics": {` + members + `}}` }

func TestSavedInputs(t *testing.T) {
	const gib = 1 << 30
	for name, c := range map[string]struct{ findings, expected string }{
		"live-test-request":    {"", measured("requests", 33, "warmup_requests", 1, "cached_tokens", 192, "generated_tokens_per_second", 608.4648245942916)},
		"live-warmups":         {"", measured("requests", 12, "warmup_requests", 4, "requests_per_second", 3.484057104504194)},
		"vllm-probe":           {"", measured("warmup_requests", 3, "generated_tokens_per_second", 20)},
		"vllm-n4":              {"", measured("requests", 2, "warmup_requests", 0, "generated_tokens", 80)},
		"sglang-planned-input": {"", measured("input_tokens", 4096, "warmup_requests", 0)},
		"vllm-pooling":         {"", withMetrics(`"e2e_ms": {"observation": {"p50": 20, "p99": 30}}`)},

		"dynamo-529": {"refused", measured("refused_requests", 3)},
		"sglang-refused-in-stream": {"", withMetrics(`"refused_requests": {"status": "not_collected"},
			"throughput_tok_s": {"value": 10}, "generated_tokens_per_second": {"value": 10}`)},
		"live-tokenize-404":  {"", measured("failed_requests", 0, "refused_requests", 0)},
		"live-failed-400":    {"failed", measured("failed_requests", 3, "aborted_requests", 0)},
		"live-killed-client": {"aborted", measured("requests", 12, "aborted_requests", 12)},
		"sglang-pool-crash":  {"engine_lost", withMetrics(`"requests": {"status": "estimated"}`)},
		"dynamo-sglang-busy": {"busy_at_begin unsettled", `{"valid": false}`},
		"live-restart":       {"restart", withMetrics(`"requests": {"status": "estimated", "min": 160}`)},

		"live-cached-over-input": {"preempted", withMetrics(`"cached_tokens": {"status": "estimated", "min": 0, "max": 13000},
			"prefix_cache_hit_rate": {"status": "estimated", "value": null}`)},
		"sglang-cached-over-input": {"inconsistent", withMetrics(`"cached_tokens": {"status": "estimated", "value": null}, "input_tokens": {"status": "estimated"},
			"prefill_tokens": {"status": "not_collected"}, "prefix_cache_hit_rate": {"status": "not_collected"}`)},
		"live-recompute": {"preempted", withMetrics(`"prefill_tokens": {"status": "estimated", "min": 12800, "max": null},
			"itl_ms": {"status": "measured", "observation": {"samples": 6335}}`)},
		"trtllm-dp-rank":          {"", measured("cached_tokens", 0, "prefill_tokens", 200)},
		"vllm-dense-dp":           {"", measured("kv_cache_bytes", 200*gib, "runtime_model_load_memory", 60*gib, "kv_cache_tokens", 64000)},
		"vllm-dp-blocks":          {"", withMetrics(`"kv_cache_tokens": {"value": 32000}`)},
		"vllm-fixed-kv":           {"", measured("kv_cache_bytes", 10*gib)},
		"sglang-dict-server-args": {"oom", withMetrics(`"oom_status": {"observation": {"gpu_ooms": 2}}, "kv_cache_bytes": {"value": 42949672960}`)},
		"sglang-hyphen-quant":     {"", measured("runtime_model_load_memory", 42*gib)},
		"live-data-parallel":      {"preempted", measured("requests", 96, "preemptions", 34, "aborted_requests", 0)},

		"exposition":                {"", `{"engines": {"engine": {"native_counter_deltas": {"{\"with space\"}": 4}}}}`},
		"om-timestamped-duplicates": {"", `{"engines": {"engine": {"gauges": {"depth": {"last": 7, "max": 7}}}}}`},
	} {
		t.Run(name, func(t *testing.T) { diffInput(t, name, nil).exits(0).hasFindings(c.findings).holds(c.expected) })
	}
}

func TestSavedInputsWithOneThingChanged(t *testing.T) {
	replace := func(file string, pairs ...string) func(*user) {
		return func(u *user) {
			for i := 0; i < len(pairs); i += 2 {
				u.replaceInFile(file, pairs[i], pairs[i+1])
			}
		}
	}
	remove := func(file string) func(*user) { return func(u *user) { must(u.t, os.Remove(u.path(file))) } }
	for name, c := range map[string]struct {
		input    string
		edit     func(*user)
		flags    string
		findings string
		expected string
	}{
		"the extra request is not the first prompt": {"live-test-request",
			replace("after.prom", `prompt_tokens_total{engine="0",model_name="tiny"} 6603`, `prompt_tokens_total{engine="0",model_name="tiny"} 6450`), "",
			"mismatch", withMetrics(`"warmup_requests": {"status": "not_collected"}, "generated_tokens_per_second": {"status": "not_collected"}`)},
		"the extra request has another answer": {"live-test-request",
			replace("after.prom", `generation_tokens_total{engine="0",model_name="tiny"} 3305`, `generation_tokens_total{engine="0",model_name="tiny"} 3250`), "", "mismatch", `{"valid": false}`},
		"a chat template lengthens every prompt": {"live-test-request",
			replace("after.prom", `{engine="0",model_name="tiny"} 6603`, `{engine="0",model_name="tiny"} 6735`), "", "", measured("warmup_requests", 1, "input_tokens", 6732)},
		"the user gives the warm-ups":       {"live-warmups", remove("results.json"), "--expect requests=8,input_tokens=1600,warmup_requests=4", "", measured("warmup_requests", 4)},
		"the user gives too few warm-ups":   {"live-warmups", nil, "--expect warmup_requests=3", "mismatch", `{"valid": false}`},
		"the user's total has the warm-ups": {"live-warmups", nil, "--expect requests=12", "", measured("requests_per_second", 3.484057104504194)},
		"a multi-turn run states no input":  {"sglang-planned-input", replace("results.json", "4092", "0"), "", "", `{"valid": true}`},
		"far less input than was planned":   {"sglang-planned-input", replace("results.json", "4092", "9000"), "", "mismatch", `{"valid": false}`},
		"errors in streams, with no detail": {"vllm-n4", replace("results.json", `"input_lens"`, `"a"`, `"ttfts"`, `"b"`, `"errors"`, `"c"`, `"completed": 2`, `"completed": 3`), "",
			"mismatch", `{"valid": false}`},
		"the older start line":       {"sglang-dict-server-args", func(u *user) { u.write("server.log", string(u.read("old.log"))) }, "", "oom", measured("kv_cache_bytes", 40<<30)},
		"fixed KV bytes with no log": {"vllm-fixed-kv", remove("server.log"), "", "", withMetrics(`"kv_cache_bytes": {"status": "estimated", "value": 10737418240}`)},
		"SGLang with no gauge of its frontend": {"dynamo-sglang-busy", func(u *user) {
			u.replaceInFile("before.prom", "dynamo_component", "other")
			u.replaceInFile("after.prom", "dynamo_component", "other")
		}, "", "busy_at_begin unsettled", `{"valid": false}`},
		"timestamped points out of order": {"om-timestamped-duplicates", replace("after.prom", "depth 5 20", "depth 5 22"), "", "",
			`{"engines": {"engine": {"gauges": {"depth": {"last": 5}}}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			diffInput(t, c.input, c.edit, strings.Fields(c.flags)...).exits(0).hasFindings(c.findings).holds(c.expected)
		})
	}
	t.Run("the crash is named", func(t *testing.T) {
		if text := diffInput(t, "sglang-pool-crash", nil).stdout; !strings.Contains(text, "Prefill out of memory") {
			t.Errorf("no finding names the cause:\n%.2000s", text)
		}
	})
	t.Run("an empty scrape with no crash in the log", func(t *testing.T) {
		diffInput(t, "sglang-pool-crash", remove("server.log")).exits(1, "after.prom", "empty")
	})
}

func TestStaleKVGaugeOfAnotherProcessIsNotThePeak(t *testing.T) {
	u := newUser(t)
	must(t, os.CopyFS(u.dir, os.DirFS(testrig.Testdata(t, "inputs", "live-stale-kv"))))
	before := string(u.read("before.prom"))
	busy := strings.NewReplacer(`pid="18561"} 0.0`, `pid="18561"} 0.5`, `running{engine="0",model_name="tiny"} 0.0`, `running{engine="0",model_name="tiny"} 8.0`).Replace(before)
	engine := scripted.Start(t, before)
	u.record("c", only(engine.URL), func() {
		engine.AwaitScrapes(12)
		engine.Show(busy, 12)
		engine.Set(string(u.read("after.prom")))
	}).exits(0)
	scripted.Holds(t, u.summary("c"), measured("kv_cache_peak_usage", 0.5))
}
