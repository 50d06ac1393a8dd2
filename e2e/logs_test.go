package e2e

import (
	"fmt"
	"math"
	"os"
	"testing"

	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

const oomLine = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB. GPU 0 has a total capacity of 79 GiB\n"

func (u *user) appendTo(name, text string) {
	u.t.Helper()
	file, err := os.OpenFile(u.path(name), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		u.t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		u.t.Fatal(err)
	}
}

func TestCapturedLogs(t *testing.T) {
	gib := func(status string, size float64) string {
		return fmt.Sprintf(`{"status": %q, "value": %.0f}`, status, math.Floor(size*(1<<30)))
	}
	const unknown = `{"status": "not_collected"}`
	for log, c := range map[string]struct {
		metric, tokens, kv, model string
		ooms                      int
	}{
		"vllm-log/startup.log":       {"vllm:x", "857331", gib("measured", 16.57), gib("measured", 66.17), 0},
		"vllm-preempted/startup.log": {"vllm:x", "42240", gib("measured", 7.76), gib("measured", 27.535), 0},
		"llamacpp/startup.log":       {"llamacpp:x", "4096", gib("measured", 2.0/1024), gib("measured", 0.45/1024), 0},
		"trtllm-oom/oom.log":         {"trtllm_x", "1056640", gib("partial", 64.49), gib("partial", 8.55), 1}, // it gives no number of workers
		"ggml-oom/oom.log":           {"llamacpp:x", "null", unknown, unknown, 2},
	} {
		t.Run(log, func(t *testing.T) {
			u := newUser(t)
			page := u.write("page.prom", c.metric+" 0\n")
			u.cellmeter("diff", page, page, "--log", testrig.Shared(t, "captures", log), "--format", "json").exits(0).holds(fmt.Sprintf(
				`{"metrics": {"kv_cache_tokens": {"value": %s}, "kv_cache_bytes": %s, "runtime_model_load_memory": %s, "oom_status": {"observation": {"gpu_ooms": %d}}}}`,
				c.tokens, c.kv, c.model, c.ooms))
		})
	}
}

func TestLiveLogCountsOnlyTheCellAndStoresNoPrompt(t *testing.T) {
	const prompts = "Received request c-1: prompt: 'my diary: CUDA out of memory'\nan unmarked line of my diary\n"
	work := func(u *user) {
		u.appendTo("engine.log", prompts+"my diary, then "+oomLine+oomLine)
		if err := os.Rename(u.path("engine.log"), u.path("engine.log.1")); err != nil {
			u.t.Fatal(err)
		}
		u.write("engine.log", "cudaMalloc failed: out of memory\n")
	}
	for name, bracket := range map[string]func(*user, []string){
		"run": func(u *user, flags []string) { u.record("c", flags, func() { work(u) }).exits(0) },
		"begin and end": func(u *user, flags []string) {
			u.cellmeter(command("begin c", flags, "")...).exits(0)
			u.wantNotStored("c", "diary")
			work(u)
			u.cellmeter("end", "c").exits(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
			u.write("engine.log", oomLine+"Initializing a V1 LLM engine: tensor_parallel_size=2\nAvailable KV cache memory: 1.50 GiB\n"+prompts)
			bracket(u, only(engine.URL, "--log", "engine.log"))
			scripted.Holds(t, u.summary("c"), `{"metrics": {"kv_cache_bytes": {"status": "measured", "value": 3221225472}, "oom_status": {"observation": {"gpu_ooms": 2}}}}`)
			u.wantNotStored("c", "diary")
		})
	}
}
