// Package llama runs the real llama.cpp server on a tiny generated model.
package llama

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"cellmeter/internal/testrig"
)

// Start runs the llama-server on PATH with two slots and --metrics, followed by extraArgs.
func Start(tb testing.TB, extraArgs ...string) *testrig.Server {
	tb.Helper()
	program, err := exec.LookPath("llama-server")
	testrig.Require(tb, "llama.cpp", err)
	model := filepath.Join(tb.TempDir(), "tiny.gguf")
	if err := os.WriteFile(model, Model(), 0o644); err != nil {
		tb.Fatal(err)
	}
	return testrig.StartServer(tb, "/health", func(port string) *exec.Cmd {
		args := []string{"-m", model, "--metrics", "--host", "127.0.0.1", "--port", port, "-t", "1", "-np", "2", "-c", "8192", "--offline"}
		return exec.Command(program, append(args, extraArgs...)...)
	})
}

// Request is one completion.
type Request struct {
	Prompt    string // costs 4 tokens, plus 1 for each byte and 3 for each space
	MaxTokens int    // exactly this many are generated
	NoCache   bool   // compute the whole prompt, even if a slot holds part of it
	APIKey    string
}

// Usage is the token figures that a response reports.
type Usage struct {
	Prompt, Computed, Cached, Generated int64
}

// Complete sends one completion to the server at url.
func Complete(ctx context.Context, url string, r Request) (Usage, error) {
	ask := map[string]any{"prompt": r.Prompt, "max_tokens": r.MaxTokens, "cache_prompt": !r.NoCache, "temperature": 0, "ignore_eos": true}
	var reply struct {
		Usage struct {
			Prompt    int64 `json:"prompt_tokens"`
			Generated int64 `json:"completion_tokens"`
		} `json:"usage"`
		Timings struct {
			Computed int64 `json:"prompt_n"`
			Cached   int64 `json:"cache_n"`
		} `json:"timings"`
	}
	err := testrig.PostJSON(ctx, url+"/v1/completions", r.APIKey, ask, &reply)
	return Usage{Prompt: reply.Usage.Prompt, Computed: reply.Timings.Computed, Cached: reply.Timings.Cached, Generated: reply.Usage.Generated}, err
}
