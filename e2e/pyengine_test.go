package e2e

import (
	"testing"
	"time"

	"cellmeter/internal/testrig/pyengine"
	"cellmeter/internal/testrig/scripted"
)

func TestEnginesThroughTheRealPrometheusClient(t *testing.T) {
	for name, c := range map[string]struct {
		config pyengine.Config
		want   string
	}{
		"vLLM": {pyengine.Config{Kind: pyengine.VLLM}, `{"engines": {"engine": {"kind": "vllm"}}, "metrics": {"preemptions": {"status": "measured", "value": 3},
			"refused_requests": {"status": "estimated", "min": 0, "max": 2}, "kv_cache_tokens": {"value": 131072}, "speculative_acceptance_rate": {"value": 0.75}}}`},
		"vLLM that counts rejections": {pyengine.Config{Kind: pyengine.VLLM, RejectionCounter: true}, measured("refused_requests", 2, "failed_requests", 0)},
		"vLLM's Rust frontend":        {pyengine.Config{Kind: pyengine.VLLMRust}, measured("preemptions", 3)},
		"SGLang": {pyengine.Config{Kind: pyengine.SGLang, DataGroups: 2, TensorRanks: 4, Priorities: true}, `{"engines": {"engine": {"kind": "sglang"}},
			"metrics": {"preemptions": {"status": "measured", "value": 3}, "refused_requests": {"status": "partial", "value": 2}, "kv_cache_tokens": {"value": 131072},
			"kv_cache_bytes": {"value": 17179869184}}}`},
		"TensorRT-LLM": {pyengine.Config{Kind: pyengine.TRTLLM}, `{"engines": {"engine": {"kind": "trtllm"}},
			"metrics": {"preemptions": {"status": "not_collected"}, "refused_requests": {"status": "not_collected"}, "kv_cache_tokens": {"value": 65536}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t), pyengine.Start(t, c.config)
			request := pyengine.Request{Prompt: 100, Cached: 32, Generated: 10, Drafted: 8, Accepted: 6, Queue: time.Second, Prefill: time.Second, Decode: time.Second}
			u.record("c", only(engine.URL(), "--interval", "auto"), func() {
				engine.Preempt(3)
				engine.Refuse(2)
				engine.Serve(request, request, request, request)
			}).exits(0)
			scripted.Holds(t, u.summary("c"), measured("requests", 4, "input_tokens", 400, "cached_tokens", 128, "generated_tokens", 40))
			scripted.Holds(t, u.summary("c"), `{"metrics": {"engine_phase_histograms": {"value": {"request_queue": {"count": 4, "sum": 4}}}}}`)
			scripted.Holds(t, u.summary("c"), `{"metrics": {"prefill_tokens": {"value": 272}}}`) // a lower bound after a preemption
			scripted.Holds(t, u.summary("c"), c.want)
			if c.config.Kind == pyengine.TRTLLM && engine.Drains() > 0 {
				t.Errorf("/metrics was drained %d times", engine.Drains())
			}
		})
	}
}
