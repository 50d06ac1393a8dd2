package results

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
)

func TestEachFormat(t *testing.T) {
	type totals = map[string]int64
	for _, c := range []struct {
		file, format, note string
		reconciled         totals
		metrics            map[string]any
	}{
		{"vllm-summary.json", "vllm bench serve", "", totals{"requests": 4, "input_tokens": 1000, "generated_tokens": 44, "refused_requests": 0}, map[string]any{
			"ttft_ms.status": "estimated", "ttft_ms.reason": "interpolated", "ttft_ms.observation.p95": 385,
			"tpot_ms.status": "partial", "tpot_ms.reason": "--save-detailed", "tpot_ms.observation.p50": 50, "tpot_ms.observation.p95": nil,
			"e2e_ms.status": "not_collected", "context_tokens.reason": "--save-detailed", "throughput_tok_s.value": 22,
			"concurrency.observation.client_max": 3, "concurrency.observation.requested": 3,
		}},
		{"vllm-detailed.json", "vllm bench serve", "", totals{"requests": 3, "input_tokens": 600, "generated_tokens": 9, "refused_requests": 2}, map[string]any{
			"ttft_ms.status": "measured", "ttft_ms.observation.samples": 3, "ttft_ms.observation.p50": 250, "e2e_ms.observation.p95": 1250,
			"tpot_ms.status": "measured", "tpot_ms.observation.samples": 2, "tpot_ms.observation.p50": 187.5, "decode_tok_s.observation.p50": 4,
			"effective_prefill_tok_s.observation.min": 600, "context_tokens.value": 300, "concurrency.observation.client_max": 2,
		}},
		{"sglang-summary.jsonl", "sglang bench_serving", "", totals{"requests": 8, "input_tokens": 800, "generated_tokens": 80}, map[string]any{
			"e2e_ms.status": "partial", "e2e_ms.reason": "--output-details", "e2e_ms.observation.p50": 880, "concurrency.observation.client_max": 4,
		}},
		{"sglang-appended.jsonl", "sglang bench_serving", "last of the 2 runs", totals{"requests": 2, "input_tokens": 30, "generated_tokens": 6}, map[string]any{
			"e2e_ms.status": "measured", "e2e_ms.observation.p50": 750, "refused_requests.min": 1, "concurrency.observation.requested": nil,
		}},
		{"aiperf.jsonl", "aiperf", "warm-up requests (1)", totals{"requests": 2, "input_tokens": 107, "generated_tokens": 43, "refused_requests": 1}, map[string]any{
			"ttft_ms.observation.max": 600, "time_to_first_output_ms.observation.max": 200, "tpot_ms.observation.p50": 20,
			"throughput_tok_s.value": 41, "concurrency.observation.client_max": 2,
		}},
		{"anvil.json", anvilSchema, "failed the client's checks (1)", totals{"requests": 3, "refused_requests": 1}, map[string]any{
			"ttft_ms.observation.p95": 2000, "tpot_ms.observation.p50": 20, "throughput_tok_s.value": 40.5, "concurrency.observation.client_max": 2,
		}},
		{"anvil-summary.json", anvilSchema, "", totals{"requests": 4}, map[string]any{
			"ttft_ms.status": "measured", "ttft_ms.observation.p95": 45, "throughput_tok_s.status": "not_collected",
		}},
		{"receipts.json", "request receipts", "", totals{"requests": 2}, map[string]any{
			"ttft_ms.status": "not_collected", "throughput_tok_s.value": nil, "concurrency.observation.client_max": nil,
		}},
		{"lines.jsonl", "json lines", "", totals{"requests": 2, "input_tokens": 1152, "generated_tokens": 200, "refused_requests": 1}, map[string]any{
			"time_to_first_output_ms.observation.p95": 80, "tpot_ms.observation.p50": 10, "throughput_tok_s.value": 100,
			"concurrency.observation.client_max": 2, "concurrency.observation.requested": 2,
		}},
	} {
		t.Run(c.file, func(t *testing.T) {
			reading := mustRead(t, filepath.Join("testdata", c.file), "mine")
			if notes := strings.Join(reading.Notes, "\n"); reading.Format != c.format || !strings.Contains(notes, c.note) {
				t.Errorf("read as %s with the notes %q", reading.Format, notes)
			}
			if stored, _ := json.Marshal(reading); strings.Contains(string(stored), "private") {
				t.Errorf("the reading holds text from the file: %s", stored)
			}
			s := summarize(t, reading)
			checkMetrics(t, s, c.metrics)
			reconciled := totals{}
			for _, e := range s.Expectations {
				reconciled[e.Metric] = e.Expected
			}
			if diff := cmp.Diff(c.reconciled, reconciled); diff != "" {
				t.Errorf("totals (-want +got):\n%s", diff)
			}
		})
	}
}

func TestInterTokenLatenciesArePooledOverTheCompletedRequests(t *testing.T) {
	for name, c := range map[string]struct{ text, status string }{
		"vLLM": {`{"duration": 1, "completed": 2, "ttfts": [1, 1, 1], "itls": [[0.01, 0.9], [0.02], [5]], "errors": ["", "", "timeout"]}`, "measured"},
		"AIPerf": {`{"metadata": {}, "metrics": {"inter_chunk_latency": {"value": [10, 900, 20]}}}
			{"metadata": {"benchmark_phase": "warmup"}, "metrics": {"inter_chunk_latency": {"value": [5000]}}}`, "measured"},
		"JSON Lines": {`{"status": 200, "itl_ms": [10, 900, 20]} {"status": 200, "itl_ms": [NaN]}`, "partial"},
	} {
		t.Run(name, func(t *testing.T) {
			checkMetrics(t, summarize(t, mustRead(t, saved(t, c.text), "")), map[string]any{
				"itl_ms.status": c.status, "itl_ms.observation.samples": 3, "itl_ms.observation.p50": 20, "itl_ms.observation.max": 900,
			})
		})
	}
}

func TestAWorkerWhoseRequestsAllFailedIsExpectedToCompleteNone(t *testing.T) {
	workers := mustRead(t, "testdata/receipts.json", "mine").Workers
	if b, named := workers["b"]; len(workers) != 2 || workers["a"].Completed != 2 || !named || b.Completed != 0 {
		t.Errorf("workers = %+v", workers)
	}
}

func TestAFailureWithNoMessageIsUnexplained(t *testing.T) {
	reading, err := parse([]byte(`{"duration": 1, "completed": 1, "output_lens": [0, 4], "errors": ["", ""]}`), "")
	if err != nil || reading.Totals.Unexplained != 1 || reading.Requests[1].Outcome != delta.ClientCompleted {
		t.Errorf("got %+v, %v", reading, err)
	}
}

func TestOnlyALeadingStatusExplainsAFailure(t *testing.T) {
	for message, want := range map[string]delta.ClientOutcome{
		"Too Many Requests":                delta.ClientRefused,
		"HTTP 503":                         delta.ClientRefused,
		"429 Too Many Requests":            delta.ClientRefused,
		"Bad Request: 429 tokens too many": delta.ClientFailed,
		"HTTP Error 500: oops":             delta.ClientFailed,
		"Traceback: line 503":              delta.ClientUnexplained,
		": no reason phrase":               delta.ClientUnexplained,
	} {
		if got := failureByMessage(message); got != want {
			t.Errorf("%q is %q, want %q", message, got, want)
		}
	}
}

func TestTheManualsExampleIsTheFixture(t *testing.T) {
	if !strings.Contains(string(contents(t, "../../docs/results.md")), string(contents(t, "testdata/lines.jsonl"))) {
		t.Error("docs/results.md no longer shows testdata/lines.jsonl")
	}
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}
