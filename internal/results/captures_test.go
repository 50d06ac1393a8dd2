package results

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig"
)

func ownFigures[T any](t *testing.T, text []byte) (own T) {
	t.Helper()
	if err := json.Unmarshal(text, &own); err != nil {
		t.Fatal(err)
	}
	return own
}

func TestVLLMCapturesGiveTheirOwnFiguresAndReconcile(t *testing.T) {
	for _, name := range []string{"vllm-preempted", "vllm-prefix"} {
		t.Run(name, func(t *testing.T) {
			file := func(base string) string { return testrig.Shared(t, "captures", name, base) }
			own := ownFigures[map[string]any](t, contents(t, file("results.json")))
			s := summarize(t, mustRead(t, file("results.json"), name), scrapes{"engine", file("before.prom"), file("after.prom")})
			checkMetrics(t, s, map[string]any{
				"ttft_ms.status": "partial", "ttft_ms.observation.p95": nil, "ttft_ms.observation.samples": own["completed"],
				"ttft_ms.observation.p50": own["median_ttft_ms"], "ttft_ms.observation.p99": own["p99_ttft_ms"],
				"tpot_ms.observation.p50": own["median_tpot_ms"], "tpot_ms.observation.mean": own["mean_tpot_ms"],
				"throughput_tok_s.value": own["output_throughput"], "concurrency.observation.client_max": own["max_concurrent_requests"],
			})
			if len(s.Expectations) != 4 || slices.ContainsFunc(s.Expectations, func(e delta.Expectation) bool { return e.Outcome != delta.Matched }) {
				t.Errorf("want four matched totals, got %+v", s.Expectations)
			}
		})
	}
}

func TestAnvilCaptureGivesItsOwnFigures(t *testing.T) {
	path := testrig.Shared(t, "captures", "client-anvil", "results.json")
	own := ownFigures[struct{ Metrics map[string]any }](t, contents(t, path)).Metrics
	want := map[string]any{"throughput_tok_s.value": own["throughput_tok_s"], "context_tokens.value": 61681, "concurrency.observation.client_max": 1}
	for metric, key := range map[string]string{
		"ttft_ms": "ttft_%s_ms", "time_to_first_output_ms": "time_to_first_output_%s_ms", "e2e_ms": "e2e_%s_ms", "tpot_ms": "mean_inter_token_latency_ms_%s",
		"decode_tok_s": "decode_tok_s_%s", "effective_prefill_tok_s": "effective_prefill_tok_s_%s", "prompt_tokens": "prompt_tokens_%s",
	} {
		want[metric+".status"] = "measured"
		for _, rank := range []string{"p50", "p95"} {
			want[metric+".observation."+rank] = own[fmt.Sprintf(key, rank)].(float64)
		}
	}
	checkMetrics(t, summarize(t, mustRead(t, path, "")), want)
}

func TestAIPerfCaptureGivesItsOwnFigures(t *testing.T) {
	path := testrig.Shared(t, "captures", "client-aiperf", "profile_export.jsonl")
	want := map[string]any{"concurrency.observation.client_max": 2}
	for metric, key := range map[string]string{
		"ttft_ms": "time_to_first_output_token", "time_to_first_output_ms": "time_to_first_token", "e2e_ms": "request_latency",
		"tpot_ms": "inter_token_latency", "decode_tok_s": "output_token_throughput_per_user", "effective_prefill_tok_s": "prefill_throughput",
		"prompt_tokens": "input_sequence_length", "completion_tokens": "output_sequence_length",
	} {
		var values []float64
		for line := range strings.Lines(string(contents(t, path))) {
			record := ownFigures[struct{ Metrics map[string]map[string]any }](t, []byte(line))
			values = append(values, record.Metrics[key]["value"].(float64))
		}
		slices.Sort(values)
		want[metric+".observation.samples"], want[metric+".observation.p50"], want[metric+".observation.p95"] = 10, values[4], values[9]
	}
	checkMetrics(t, summarize(t, mustRead(t, path, "")), want)
}

func TestReceiptsReconcileWorkerByWorker(t *testing.T) {
	path := testrig.Shared(t, "reference", "request-receipts.json")
	for _, c := range []struct {
		cell   string
		served [3]int
		caught string
	}{
		{"qwen25-sglang-exact", [3]int{7, 1, 1}, ""},
		{"qwen25-trtllm-rr", [3]int{2, 2, 2}, ""},
		{"qwen25-trtllm-rr", [3]int{2, 3, 2}, "workerB"},
		{"qwen25-sglang-exact", [3]int{6, 1, 2}, "workerC"}, // the sum is right
	} {
		var engines []scrapes
		for i, served := range c.served {
			page := func(requests int) string {
				return saved(t, fmt.Sprintf("vllm:request_success_total{finished_reason=\"stop\"} %d\nvllm:num_requests_running 0\n", 100*(i+1)+requests))
			}
			engines = append(engines, scrapes{"worker" + "ABC"[i:i+1], page(0), page(served)})
		}
		s := summarize(t, mustRead(t, path, c.cell), engines...)
		caught := slices.ContainsFunc(s.Findings, func(f delta.Finding) bool { return f.Code == delta.Mismatch && f.Engine == c.caught })
		if mismatch := c.caught != ""; caught != mismatch || s.Valid == mismatch {
			t.Errorf("%s served %v: %+v", c.cell, c.served, s.Findings)
		}
	}
}
