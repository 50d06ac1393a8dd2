package scripted

import (
	"cmp"
	"fmt"
	"strings"
)

// VLLM is the state of a vLLM server. The zero value is one that has just started.
type VLLM struct {
	Requests, Aborted, Input, Cached, Generated, Preemptions int
	ServerErrors                                             int // replies with a 5xx status
	Running, Waiting                                         int
	KVTokens                                                 int       // 65536 by default
	Started                                                  float64   // process_start_time_seconds; left out when 0
	Queue, Prefill, Decode                                   []float64 // each request's seconds in the phase
}

// Page prints the state with vLLM's names and labels.
func (v VLLM) Page() string {
	var page strings.Builder
	sample := func(name, labels string, value any) {
		fmt.Fprintf(&page, "vllm:%s{engine=\"0\",%smodel_name=\"m\"} %v\n", name, labels, value)
	}
	declare := func(name, kind string) { fmt.Fprintf(&page, "# TYPE vllm:%s %s\n", name, kind) }
	metric := func(name, kind, labels string, value int) {
		declare(name, kind)
		sample(name, labels, fmt.Sprint(value, ".0"))
	}
	if v.Started != 0 {
		fmt.Fprintf(&page, "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds %v\n", v.Started)
	}
	metric("num_requests_running", "gauge", "", v.Running)
	metric("num_requests_waiting", "gauge", "", v.Waiting)
	metric("num_requests_waiting_by_reason", "gauge", `reason="capacity",`, v.Waiting)
	sample("num_requests_waiting_by_reason", `reason="deferred",`, 0)
	metric("cache_config_info", "gauge", fmt.Sprintf(`kv_cache_size_tokens="%d",`, cmp.Or(v.KVTokens, 65536)), 1)
	metric("num_preemptions_total", "counter", "", v.Preemptions)
	metric("prompt_tokens_total", "counter", "", v.Input)
	metric("prompt_tokens_cached_total", "counter", "", v.Cached)
	metric("generation_tokens_total", "counter", "", v.Generated)
	metric("request_success_total", "counter", `finished_reason="stop",`, v.Requests)
	sample("request_success_total", `finished_reason="abort",`, v.Aborted)
	sample("request_success_total", `finished_reason="error",`, 0)
	for i, observed := range [][]float64{v.Queue, v.Prefill, v.Decode} {
		name := "request_" + []string{"queue", "prefill", "decode"}[i] + "_time_seconds"
		declare(name, "histogram")
		histogram(observed, func(suffix, le string, value any) { sample(name+suffix, le, value) })
	}
	page.WriteString("# TYPE http_requests_total counter\n")
	if v.ServerErrors > 0 {
		fmt.Fprintf(&page, "http_requests_total{handler=\"/v1/completions\",method=\"POST\",status=\"5xx\"} %d\n", v.ServerErrors)
	}
	return page.String()
}

var latencyBounds = []float64{0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680}

func histogram(observed []float64, line func(suffix, le string, value any)) {
	for _, bound := range latencyBounds {
		within := 0
		for _, seconds := range observed {
			if seconds <= bound {
				within++
			}
		}
		line("_bucket", fmt.Sprintf(`le="%.1f",`, bound), within)
	}
	sum := 0.0
	for _, seconds := range observed {
		sum += seconds
	}
	line("_bucket", `le="+Inf",`, len(observed))
	line("_count", "", len(observed))
	line("_sum", "", sum)
}
