package cells

import (
	"fmt"
	"slices"
	"strings"

	"cellmeter/delta"
)

const mib, gib = 1 << 20, 1 << 30

func (s *Script) setup() delta.Setup {
	setup := delta.Setup{
		Cell: s.Name, Labels: s.Labels, Phase: s.Phase, Profiles: delta.BuiltinProfiles(), Expect: s.Expect, LongestInterval: s.Interval,
		GPU: delta.GPUSetup{Interval: s.Interval}, Host: delta.HostSetup{Interval: s.Interval},
	}
	for _, name := range s.Engines {
		url := "http://" + name + ".invalid/metrics"
		setup.Engines = append(setup.Engines, delta.EngineSetup{Name: name, URL: url, Endpoint: url, Log: delta.LogSetup{Source: name + ".log", Polled: true}})
		if s.NoCgroup {
			setup.Host.Unwatched = append(setup.Host.Unwatched, delta.UnwatchedEngine{Engine: name, Reason: "no cgroup was given"})
		}
	}
	if !s.NoCgroup {
		setup.Host.Cgroups = []delta.CgroupSetup{{Dir: "engine.service", Version: 2, Engines: s.Engines}}
	}
	for i := range s.GPUs {
		setup.GPU.Devices = append(setup.GPU.Devices, delta.GPUDevice{Index: i, UUID: fmt.Sprint("GPU-scripted-", i), Name: "Scripted GPU", TotalBytes: 80 * gib})
	}
	if s.GPUs < 0 {
		setup.GPU.Unavailable = "libnvidia-ml.so.1 was not found"
	}
	return setup
}

func startupLog() []delta.LogLine {
	return []delta.LogLine{
		{Number: 1, Text: "tensor_parallel_size=1"},
		{Number: 2, Text: "Model loading took 16.00 GiB"},
		{Number: 3, Text: "Available KV cache memory: 8.00 GiB"},
	}
}

// running is the number of requests in flight. The engine is idle at each snapshot.
func (s *Script) running(step int) int {
	if _, marked := s.Marks[step]; marked || step == 0 || step == s.Steps {
		return 0
	}
	return s.Concurrency
}

func (s *Script) afterHalfway(step, n int) int {
	if step > s.Steps/2 {
		return n
	}
	return 0
}

func (s *Script) gpuReading(step int) *delta.GPUReading {
	var r delta.GPUReading
	for i := range s.GPUs {
		used := uint64(60*gib + i*gib + s.running(step)*64*mib)
		r.Devices = append(r.Devices, delta.GPUSample{
			Memory: &delta.GPUUsage{Used: used, Free: 79*gib - min(used, 79*gib)}, EnergyMillijoules: new(uint64(1e6 + step*150_000)),
		})
	}
	return &r
}

func (s *Script) hostReading(step int) *delta.HostReading {
	anonymous := int64(2*gib + s.running(step)*16*mib)
	r := delta.HostReading{Available: new(100*gib - anonymous)}
	if s.NoCgroup {
		return &r
	}
	detail := delta.CgroupDetail{Anonymous: &anonymous, PageCache: new(int64(10 * gib))}
	if !s.NoLimit {
		detail.Limits = []delta.CgroupLimit{{Dir: "engine.service", Bytes: 52 * gib}}
	}
	r.Cgroups = []delta.CgroupReading{{Current: anonymous + 10*gib, Kills: new(int64(s.afterHalfway(step, s.OOMKills))), Detail: &detail}}
	return &r
}

func (s *Script) vllmPage(engine string, step int) string {
	const labels = `engine="0",model_name="scripted/model-14b-instruct"`
	var page strings.Builder
	put := func(kind, name, more string, value any) {
		fmt.Fprintf(&page, "# TYPE %s %s\n%s{%s%s} %v\n", name, kind, name, labels, more, value)
	}
	done, started := step*s.Concurrency, 1_700_000_000+slices.Index(s.Engines, engine)
	if s.Restart && step > s.Steps/2 {
		done, started = (step-s.Steps/2)*s.Concurrency, started+1000
	}
	fmt.Fprintf(&page, "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds %d\n", started)
	put("counter", "http_requests_total", `,handler="/v1/completions",method="POST",status="2xx"`, done)
	put("counter", "vllm:request_success_total", `,finished_reason="length"`, done)
	put("counter", "vllm:prompt_tokens_total", "", done*s.Input)
	put("counter", "vllm:prompt_tokens_cached_total", "", done*(s.Input/4))
	put("counter", "vllm:generation_tokens_total", "", done*s.Output)
	put("counter", "vllm:num_preemptions_total", "", s.afterHalfway(step, s.Preemptions))
	put("gauge", "vllm:num_requests_running", "", s.running(step))
	put("gauge", "vllm:num_requests_waiting", "", 0)
	put("gauge", "vllm:kv_cache_usage_perc", "", min(1, float64(s.running(step)*(s.Input+s.Output))/100_000))
	put("gauge", "vllm:cache_config_info", `,kv_cache_size_tokens="100000"`, 1)

	histogram := func(name string, each float64) {
		fmt.Fprintf(&page, "# TYPE %s histogram\n", name)
		for bound := 1.0 / 1024; bound <= 1024; bound *= 2 {
			within := 0
			if each <= bound {
				within = done
			}
			fmt.Fprintf(&page, "%s_bucket{%s,le=\"%v\"} %d\n", name, labels, bound, within)
		}
		fmt.Fprintf(&page, "%[1]s_bucket{%[2]s,le=\"+Inf\"} %[3]d\n%[1]s_count{%[2]s} %[3]d\n%[1]s_sum{%[2]s} %[4]v\n", name, labels, done, each*float64(done))
	}
	histogram("vllm:request_queue_time_seconds", 1.0/2048) // no request waits
	histogram("vllm:request_prefill_time_seconds", s.Interval.Seconds()*3/16)
	histogram("vllm:request_decode_time_seconds", s.Interval.Seconds()*3/4)
	for i := range s.Histograms {
		histogram(fmt.Sprintf("vllm:further_request_time_%d_seconds", i), s.Interval.Seconds()*float64(i+1))
	}
	return page.String()
}

// clientResults gives each request a quarter of its step to the first token, and a millisecond more than the one before.
func (s *Script) clientResults() []byte {
	lines, phase, stepMS := fmt.Appendf(nil, `{"run": {"concurrency": %d}}`+"\n", s.Concurrency*len(s.Engines)), "", s.Interval.Seconds()*1000
	for step := range s.Steps {
		if label, marked := s.Marks[step]; marked {
			phase = label
		}
		for i := 0; i < s.Concurrency*len(s.Engines) && (s.Phase == "" || phase == s.Phase); i++ {
			lines = fmt.Appendf(lines, `{"status": 200, "start_ms": %v, "ttft_ms": %v, "e2e_ms": %v, "prompt_tokens": %d, "completion_tokens": %d}`+"\n",
				float64(step)*stepMS, stepMS/4+float64(i), stepMS, s.Input, s.Output)
		}
	}
	return lines
}
