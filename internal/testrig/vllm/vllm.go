// Package vllm runs the real vLLM server and client. Only model execution is replaced, by python/timed_executor.py.
package vllm

import (
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"cellmeter/internal/testrig"
)

//go:embed python/*.py python/*.dist-info model
var files embed.FS

// ModelName is the name under which the server serves its model.
const ModelName = "tiny"

// Engine is a running vLLM server.
type Engine struct {
	*testrig.Server
	tb        testing.TB
	program   string
	directory string
}

// Totals is what the executor was asked to compute since the server started.
type Totals struct {
	Sequences       int `json:"sequences"`
	InputTokens     int `json:"input_tokens"`
	CachedTokens    int `json:"cached_tokens"`
	PrefillTokens   int `json:"prefill_tokens"` // with those recomputed after a preemption
	GeneratedTokens int `json:"generated_tokens"`
	Preemptions     int `json:"preemptions"`
}

// Start runs the vllm on PATH until the test ends, with extraArgs after the arguments of vllm serve.
func Start(tb testing.TB, extraArgs ...string) *Engine {
	tb.Helper()
	program, err := exec.LookPath("vllm")
	testrig.Require(tb, "vLLM", err)
	e := &Engine{tb: tb, program: program, directory: tb.TempDir()}
	if err := e.writeFiles(); err != nil {
		tb.Fatal(err)
	}
	e.Server = testrig.StartServer(tb, "/health", func(port string) *exec.Cmd {
		args := []string{"serve", e.joinPath("model"), "--served-model-name", ModelName, "--host", "127.0.0.1", "--port", port, "--enforce-eager"}
		cmd := exec.Command(program, slices.Concat(args, extraArgs)...)
		cmd.Env = append(os.Environ(), e.Environment()...)
		return cmd
	})
	return e
}

func (e *Engine) joinPath(elements ...string) string {
	return filepath.Join(e.directory, filepath.Join(elements...))
}

// writeFiles adds a tokenizer with one token for each word, so that the client's prompt lengths are exact.
func (e *Engine) writeFiles() error {
	if err := os.CopyFS(e.directory, files); err != nil {
		return err
	}
	const vocabularySize = 2048 // as in model/config.json
	vocabulary := map[string]int{"<unk>": 0, "<s>": 1, "</s>": 2}
	for id := len(vocabulary); id < vocabularySize; id++ {
		vocabulary[fmt.Sprint("t", id)] = id
	}
	tokenizer, err := json.Marshal(map[string]any{
		"added_tokens":  []string{},
		"pre_tokenizer": map[string]any{"type": "WhitespaceSplit"},
		"model":         map[string]any{"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(e.joinPath("model", "tokenizer.json"), tokenizer, 0o644)
}

// Environment returns the variables that the server and its client need. They keep both off the network.
func (e *Engine) Environment() []string {
	return []string{
		"PYTHONPATH=" + e.joinPath("python"), "TIMED_EXECUTOR_TOTALS=" + e.joinPath("totals.json"),
		"VLLM_CACHE_ROOT=" + e.joinPath("cache"), "VLLM_HOST_IP=127.0.0.1", "GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1",
		"HF_HUB_OFFLINE=1", "VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1",
	}
}

// BenchCommand returns a vllm bench serve command with random prompts, followed by args.
func (e *Engine) BenchCommand(args ...string) []string {
	return append([]string{
		e.program, "bench", "serve", "--base-url", e.URL(), "--model", ModelName, "--tokenizer", e.joinPath("model"),
		"--dataset-name", "random", "--ignore-eos", "--disable-tqdm",
	}, args...)
}

// ReadTotals returns the totals that the executor wrote when it last became idle.
func (e *Engine) ReadTotals() (totals Totals) {
	e.tb.Helper()
	text, err := os.ReadFile(e.joinPath("totals.json"))
	if err == nil {
		err = json.Unmarshal(text, &totals)
	}
	if err != nil {
		e.tb.Fatal(err)
	}
	return totals
}
