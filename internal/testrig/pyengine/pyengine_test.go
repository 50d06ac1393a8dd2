package pyengine

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"cellmeter/internal/testrig"
)

// expectSeries compares the values of the series that each pattern matches, in the order printed.
func expectSeries(t *testing.T, url string, want map[string]string) (body string) {
	t.Helper()
	_, _, body = testrig.Get(t, url)
	for pattern, values := range want {
		var got []string
		for _, match := range regexp.MustCompile(`(?m)^`+pattern+`\S* (\S+)$`).FindAllStringSubmatch(body, -1) {
			value, err := strconv.ParseFloat(match[1], 64)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, strconv.FormatFloat(value, 'f', -1, 64))
		}
		if strings.Join(got, " ") != values {
			t.Errorf("%s: got %v, want [%s]", pattern, got, values)
		}
	}
	return body
}

func TestEachEngineReportsTheSameTrafficInItsOwnWay(t *testing.T) {
	for name, c := range map[string]struct {
		config      Config
		path        string
		openMetrics bool
		fresh, used map[string]string
	}{
		"vllm": {
			config: Config{Kind: VLLM, RejectionCounter: true}, path: "/metrics",
			fresh: map[string]string{"vllm:num_preemptions_total": "0 0", "vllm:cache_config_info": "1 1", "http_requests_total": ""},
			used: map[string]string{
				"vllm:num_preemptions_total": "4 3", "vllm:prompt_tokens_total": "200 100", "vllm:request_decode_time_seconds_sum": "4 2",
				"vllm:spec_decode_num_accepted_tokens_total": "12 6", "vllm:admission_rejections_total": "2",
				`http_requests_total\S*5xx`: "3", `vllm:num_requests_waiting_by_reason\S*capacity`: "2 1",
			},
		},
		"vllm-rust": {
			config: Config{Kind: VLLMRust}, path: "/metrics", openMetrics: true,
			fresh: map[string]string{"vllm": ""},
			used:  map[string]string{"vllm:generation_tokens_total": "40 20", `\S*_created`: "", "process_": "", "vllm:cache_config_info": ""},
		},
		"sglang": {
			config: Config{Kind: SGLang, TensorRanks: 2, DataGroups: 2, Priorities: true}, path: "/metrics",
			fresh: map[string]string{"sglang:num_retracted": "", "sglang:prompt_tokens": "", `sglang:http_requests_total\S*/metrics`: "1"},
			used: map[string]string{
				"sglang:num_retracted_requests_total": "4 4 3 3", `sglang:prompt_tokens_total\S*is_streaming="false"`: "100 100",
				`sglang:num_running_reqs\S*priority=""`: "3 2", `sglang:num_running_reqs\S*priority="0"`: "2 1",
				`sglang:http_responses_total\S*503`: "2", `sglang:http_requests_total\S*/metrics`: "2",
				`sglang:http_requests_active\S*completions`: "8", `\S*_created`: "",
			},
		},
		"trtllm": {
			config: Config{Kind: TRTLLM}, path: "/prometheus/metrics",
			fresh: map[string]string{`\w`: ""},
			used: map[string]string{
				"trtllm_request_success_total": "3", "trtllm_prompt_cached_tokens_total": "96", "trtllm_request_error_total": "1",
				`trtllm_num_requests_running\S*pid=`: "5",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := Start(t, c.config)
			expectSeries(t, e.URL()+c.path, c.fresh)

			plain := Request{Prompt: 100, Cached: 32, Generated: 20, Drafted: 10, Accepted: 6, Prefill: time.Second, Decode: 2 * time.Second}
			streamed := plain
			streamed.Streamed = true
			e.SetLoad(5, 3)
			e.Serve(plain, plain, streamed)
			e.Preempt(7)
			e.Refuse(2)
			e.Fail(1)
			if body := expectSeries(t, e.URL()+c.path, c.used); strings.HasSuffix(body, "# EOF\n") != c.openMetrics {
				t.Errorf("OpenMetrics should be %v in:\n%s", c.openMetrics, body)
			}

			e.Restart()
			expectSeries(t, e.URL()+c.path, c.fresh)
		})
	}
}

func TestTensorRTWithoutPrometheusOffersOnlyADrainingBuffer(t *testing.T) {
	t.Parallel()
	e := Start(t, Config{Kind: TRTLLM, MetricsOff: true})
	e.Serve(Request{Prompt: 1, Generated: 1})
	for _, c := range []struct {
		path, want     string
		status, drains int
	}{
		{"/prometheus/metrics", `{"detail":"Not Found"}`, http.StatusNotFound, 0},
		{"/v1/models", `"owned_by":"tensorrt_llm"`, http.StatusOK, 0},
		{"/metrics", `[{"numCompletedRequests":1}]`, http.StatusOK, 1},
		{"/metrics", `[]`, http.StatusOK, 2},
	} {
		status, header, body := testrig.Get(t, e.URL()+c.path)
		if drains := e.Drains(); status != c.status || !strings.Contains(body, c.want) || header.Get("Server") != "uvicorn" || drains != c.drains {
			t.Errorf("%+v: got %d %s from %q, after %d drains", c, status, body, header.Get("Server"), drains)
		}
	}
}
