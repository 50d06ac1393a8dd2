package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/llama"
	"cellmeter/internal/testrig/scripted"
)

func complete(t *testing.T, url string, requests, tokens int) (total llama.Usage) {
	for i := range requests {
		usage, err := llama.Complete(t.Context(), url, llama.Request{Prompt: fmt.Sprint("a shared start, and then ", i), MaxTokens: tokens})
		if err != nil {
			t.Fatal(err)
		}
		total.Computed, total.Generated = total.Computed+usage.Computed, total.Generated+usage.Generated
	}
	return total
}

func TestLlamaServerDeltasEqualWhatItsResponsesReport(t *testing.T) {
	u, server := newUser(t), llama.Start(t)
	complete(t, server.URL(), 1, 5)
	var total llama.Usage
	u.record("c", only(server.URL()), func() { total = complete(t, server.URL(), 4, 20) }).exits(0)
	scripted.Holds(t, u.summary("c"), measured("prefill_tokens", total.Computed, "generated_tokens", total.Generated))
	scripted.Holds(t, u.summary("c"), `{"engines": {"engine": {"kind": "llamacpp"}}, "metrics": {"preemptions": {"status": "not_collected"}}}`)
}

func TestLlamaServerIsFoundFromItsURLAndItsRestartIsCaught(t *testing.T) {
	u, server := newUser(t), llama.Start(t)
	complete(t, server.URL(), 1, 5)
	pid := server.PID()
	u.record("c", []string{"--engine", server.URL()}, func() {
		server.Kill()
		server.Restart()
		complete(t, server.URL(), 2, 20) // no counter ends lower than it began
	}).exits(3, "restart")
	scripted.Holds(t, u.summary("c"), `{"valid": false, "metrics": {"generated_tokens": {"status": "estimated", "value": 40, "min": 40, "max": null}}}`)
	scripted.Holds(t, json.RawMessage(u.read("cells", "c", "cell.json")), fmt.Sprintf(`{"engines": [{"found": {"pid": %d}}]}`, pid))

	var manifest evidence.Manifest
	if err := json.Unmarshal(u.read("cells", "c", "cell.json"), &manifest); err != nil {
		t.Fatal(err)
	}
	found := manifest.Engines[0].Found
	if found.Cgroup == "" {
		testrig.Require(t, "a memory cgroup", errors.New(found.Missing))
	}
	members, err := os.ReadFile(filepath.Join(found.Cgroup, "cgroup.procs"))
	if err != nil || !slices.Contains(strings.Fields(string(members)), fmt.Sprint(server.PID())) {
		t.Errorf("%s does not hold the server: %v", found.Cgroup, err)
	}
}
