// Package pyengine imitates the metrics of the Python engines, through the real prometheus_client.
// The library makes the exposition; the names and labels are this package's copy of each engine's.
package pyengine

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"cellmeter/internal/testrig"
)

//go:embed python/*.py
var scripts embed.FS

// Kind is an engine to imitate.
type Kind string

// The engines.
const (
	VLLM     Kind = "vllm"
	VLLMRust Kind = "vllm-rust"
	SGLang   Kind = "sglang"
	TRTLLM   Kind = "trtllm"
)

// KVTokens is the KV capacity of each data-parallel group. A running request uses a sixteenth of it.
const KVTokens = 65536

// Config describes an engine. Only Kind is required.
type Config struct {
	Kind Kind `json:"kind"`
	// DataGroups take requests, preemptions and load in turn. The default is 2 on vLLM and 1 on SGLang.
	// TensorRT-LLM always has 1.
	DataGroups int `json:"data_groups"`
	// TensorRanks in each SGLang group repeat its retractions, stage times and capacity:
	// KVTokens, 2 GiB of KV cache and 4 GiB of weights. The default is 1.
	TensorRanks int `json:"tensor_ranks"`
	// Priorities adds SGLang's priority label. On the running and queue gauges "" is the total, which
	// "0" and "1" repeat in parts. Request and token counters are split between "0" and "1", with no total.
	Priorities bool `json:"priorities"`
	// RejectionCounter adds the admission_rejections_total of newer vLLM releases.
	RejectionCounter bool `json:"rejection_counter"`
	// MetricsOff makes the Prometheus path answer 404.
	MetricsOff bool `json:"metrics_off"`
}

// Request is one completed request.
type Request struct {
	Prompt    int           `json:"prompt"` // including Cached
	Cached    int           `json:"cached"`
	Generated int           `json:"generated"`
	Drafted   int           `json:"drafted"`
	Accepted  int           `json:"accepted"`
	Queue     time.Duration `json:"queue_ns"`
	Prefill   time.Duration `json:"prefill_ns"`
	Decode    time.Duration `json:"decode_ns"`
	Streamed  bool          `json:"streamed"`
}

// Engine is a running imitation. Each call shows in the next scrape as a whole, and Restart zeroes everything.
type Engine struct {
	*testrig.Server
	tb testing.TB
}

// Start runs an engine until the test ends.
func Start(tb testing.TB, config Config) *Engine {
	tb.Helper()
	python, err := findPython()
	testrig.Require(tb, "Python's prometheus_client", err)
	dir := tb.TempDir()
	if err := os.CopyFS(dir, scripts); err != nil {
		tb.Fatal(err)
	}
	settings, err := json.Marshal(config.withDefaults())
	if err != nil {
		tb.Fatal(err)
	}
	return &Engine{tb: tb, Server: testrig.StartServer(tb, "/rig/ready", func(port string) *exec.Cmd {
		cmd := exec.Command(python, filepath.Join(dir, "python", "serve.py"), port, string(settings))
		switch config.Kind {
		case SGLang, TRTLLM:
			cmd.Env = append(os.Environ(), "PROMETHEUS_MULTIPROC_DIR="+tb.TempDir())
		case VLLMRust:
			cmd.Env = append(os.Environ(), "PROMETHEUS_DISABLE_CREATED_SERIES=true")
		}
		return cmd
	})}
}

func (c Config) withDefaults() Config {
	switch c.Kind {
	case VLLM, VLLMRust:
		c.DataGroups = cmp.Or(c.DataGroups, 2)
	case SGLang:
		c.DataGroups = cmp.Or(c.DataGroups, 1)
	case TRTLLM:
		c.DataGroups = 1
	}
	c.TensorRanks = cmp.Or(c.TensorRanks, 1)
	return c
}

// Debian's package is visible to the system's Python, which need not be the first on PATH.
var findPython = sync.OnceValues(func() (string, error) {
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import prometheus_client").Run() == nil {
			return python, nil
		}
	}
	return "", errors.New("no python3 can import it; install python3-prometheus-client")
})

// Serve completes requests.
func (e *Engine) Serve(requests ...Request) {
	e.command("serve", map[string][]Request{"requests": append([]Request{}, requests...)})
}

// Preempt preempts n requests. TensorRT-LLM has no counter, and shows them as paused with the next request only.
func (e *Engine) Preempt(n int) { e.command("preempt", map[string]int{"count": n}) }

// Refuse answers n requests with 503. On TensorRT-LLM no metric moves.
func (e *Engine) Refuse(n int) { e.command("refuse", map[string]int{"count": n}) }

// Fail answers n requests with 500, or on TensorRT-LLM with 400, the only code that it is known to count.
func (e *Engine) Fail(n int) { e.command("fail", map[string]int{"count": n}) }

// SetLoad sets the requests in progress over all groups. TensorRT-LLM shows them only after the next Serve.
func (e *Engine) SetLoad(running, waiting int) {
	e.command("load", map[string]int{"running": running, "waiting": waiting})
}

// Drains returns how often TensorRT-LLM's /metrics was read, and so emptied.
func (e *Engine) Drains() int { return e.command("drains", struct{}{}) }

// command reports a failure without stopping the test, so that any goroutine may call it.
func (e *Engine) command(name string, arguments any) (result int) {
	if err := testrig.PostJSON(e.tb.Context(), e.URL()+"/rig/"+name, "", arguments, &result); err != nil {
		e.tb.Errorf("%s: %v\n%s", name, err, e.Log())
	}
	return result
}
