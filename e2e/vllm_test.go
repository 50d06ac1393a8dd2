package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
	realvllm "cellmeter/internal/testrig/vllm"
)

type benchResult struct {
	Throughput float64 `json:"output_throughput"`
	Duration   float64 `json:"duration"`
}

// runVLLMBench records a cell around the real client, which saves its results under out/CELL with its default file name.
func (u *user) runVLLMBench(engine *realvllm.Engine, cell, flags, clientFlags string) (summary delta.Summary, client benchResult) {
	u.t.Helper()
	u.env = engine.Environment()
	bench := engine.BenchCommand(strings.Fields(clientFlags + " --save-result --result-dir out/" + cell)...)
	u.cellmeter(slices.Concat([]string{"run", cell, "--engine", engine.URL()}, strings.Fields(flags), []string{"--"}, bench)...).exits(0)
	paths, _ := filepath.Glob(u.path("out", cell, "*.json"))
	must(u.t, json.Unmarshal(u.read("out", cell, filepath.Base(paths[0])), &client))
	must(u.t, json.Unmarshal(u.summary(cell), &summary))
	return summary, client
}

func checkRate(t *testing.T, rate delta.Figure, expected, tolerance float64) {
	t.Helper()
	if rate.Value == nil || math.Abs(rate.Value.Float64()/expected-1) > tolerance {
		t.Errorf("tokens per second are %v (%+v), and the client's are %v", rate.Value, rate.Basis, expected)
	}
}

func checkBoundsHold(t *testing.T, name string, f delta.Figure, truth int) {
	t.Helper()
	if low, high := f.Bounds(); !f.Known() || low.Float64() > float64(truth) || high != nil && high.Float64() < float64(truth) {
		t.Errorf("%s is %s, from %v to %v, and the executor counted %d", name, f.Status, low, high, truth)
	}
}

// It is not parallel, because the other tests would starve the engine and its client of two cores.
func TestRealVLLMUnderItsOwnClient(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes two minutes")
	}
	const workload = "--random-input-len 200 --random-output-len 100 --num-prompts 48 --max-concurrency 32"
	u := &user{t: t, dir: t.TempDir()}
	engine := realvllm.Start(t, "--max-model-len", "2048", "--num-gpu-blocks-override", "256")
	small, smallClient := u.runVLLMBench(engine, "small-c32", "--label arm=small --results out/small-c32", workload+" --save-detailed")
	scripted.Await(t, "the executor's totals", func() bool { return engine.ReadTotals().Sequences == 49 })
	truth := engine.ReadTotals()
	if truth.Preemptions == 0 {
		t.Error("the small KV cache caused no preemption")
	}
	scripted.Holds(t, small, measured("requests", 49, "warmup_requests", 1, "aborted_requests", 0, "failed_requests", 0,
		"preemptions", truth.Preemptions, "input_tokens", truth.InputTokens, "generated_tokens", truth.GeneratedTokens))
	scripted.Holds(t, small, `{"valid": true, "metrics": {"generated_tokens_per_second": {"status": "measured"}, "itl_ms": {"status": "measured"}}}`)
	checkRate(t, small.Metrics.GenerationRate, smallClient.Throughput, 0.02)
	checkBoundsHold(t, "cached_tokens", small.Metrics.CachedTokens, truth.CachedTokens)
	checkBoundsHold(t, "prefill_tokens", small.Metrics.PrefillTokens, truth.PrefillTokens)
	engine.Kill()

	engine = realvllm.Start(t, "--max-model-len", "2048")
	large, largeClient := u.runVLLMBench(engine, "large-c32", "--label arm=large --results out/large-c32/*.json", workload)
	scripted.Holds(t, large, measured("warmup_requests", 1, "preemptions", 0, "cached_tokens", engine.ReadTotals().CachedTokens))
	checkRate(t, large.Metrics.GenerationRate, largeClient.Throughput, 0.02)
	if largeClient.Throughput < 1.1*smallClient.Throughput {
		t.Fatalf("the client saw %v tokens/s with the large KV cache and %v with the small", largeClient.Throughput, smallClient.Throughput)
	}
	u.cellmeter("compare", "cells", "--by", "arm", "--baseline", "small", "--max-regression", "generated_tokens_per_second=5%").exits(0)
	u.cellmeter("compare", "cells", "--by", "arm", "--baseline", "large", "--max-regression", "generated_tokens_per_second=5%", "--format", "json").
		exits(3).holds(`{"thresholds": [{"outcome": "exceeded"}]}`)

	// Without results the client's test request is part of the load, so it is kept short beside the rest.
	unaided, client := u.runVLLMBench(engine, "no-results", "", "--random-input-len 100 --random-output-len 20 --num-prompts 600 --max-concurrency 8 --seed 1")
	checkRate(t, unaided.Metrics.GenerationRate, client.Throughput, 0.05)
	scripted.Holds(t, unaided, `{"valid": true, "metrics": {"kv_cache_peak_usage": {"status": "measured"}, "concurrency": {"observation": {"engine_max": 8}}}}`)

	u.checkVLLMOutcomes(engine)
	u.cellmeter("verify", "cells").exits(0)
}

func (u *user) checkVLLMOutcomes(engine *realvllm.Engine) {
	post := func(path, members string) *http.Response {
		body := fmt.Sprintf(`{"model": %q, "prompt": "t20 t21 t22", "ignore_eos": true, %s}`, realvllm.ModelName, members)
		response, err := http.Post(engine.URL()+path, "application/json", strings.NewReader(body))
		must(u.t, err)
		return response
	}
	u.record("outcomes", only(engine.URL(), "--expect", "requests=2"), func() {
		post("/v1/completions", `"max_tokens": 5, "n": 4`).Body.Close()
		post("/v1/completions", `"max_tokens": 5, "n": 4`).Body.Close()
		post("/v1/completions", `"max_tokens": 100000`).Body.Close()
		post("/tokenize", `"add_special_tokens": []`).Body.Close()
		stream := post("/v1/completions", `"max_tokens": 2000, "stream": true`)
		_, err := stream.Body.Read(make([]byte, 1))
		must(u.t, err)
		stream.Body.Close()
		scripted.Await(u.t, "the abort to be counted", func() bool {
			_, _, page := testrig.Get(u.t, engine.URL()+"/metrics")
			return strings.Contains(page, `vllm:num_requests_running{engine="0",model_name="tiny"} 0.0`)
		})
	}).exits(0)
	scripted.Holds(u.t, u.summary("outcomes"), `{"valid": true, "findings": [{"code": "aborted"}], "metrics": {"requests": {"status": "measured", "value": 2},
		"aborted_requests": {"status": "measured", "value": 1}, "failed_requests": {"min": 0, "max": 1}}}`)
}
