package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

const threeRequests = `{"status": 200, "start_ms": 0, "ttft_ms": 10, "e2e_ms": 100, "prompt_tokens": 8, "completion_tokens": 4}
{"status": 200, "start_ms": 50, "ttft_ms": 30, "e2e_ms": 100, "prompt_tokens": 8, "completion_tokens": 4}
{"status": 429, "start_ms": 500, "e2e_ms": 1}
`

func TestResultsAreReadWhenTheCellEndsAndBecomeEvidence(t *testing.T) {
	u := newUser(t)
	engine := scripted.Start(t, scripted.VLLM{}.Page())
	u.record("c", only(engine.URL, "--results", "out.jsonl"), func() {
		engine.Show(scripted.VLLM{Running: 2}.Page(), 1)
		engine.Set(scripted.VLLM{Requests: 2, Input: 16, Generated: 8}.Page())
		u.write("out.jsonl", threeRequests)
	}).exits(0)
	scripted.Holds(t, u.summary("c"), `{"valid": true, "findings": [{"code": "refused"}], "metrics": {
		"refused_requests": {"status": "measured", "value": 1}, "ttft_ms": {"observation": {"samples": 2, "p50": 10, "p95": 30}},
		"concurrency": {"observation": {"engine_max": 2, "client_max": 2}}}}`)
	if got := string(u.read("cells/c/results/out.jsonl")); got != threeRequests {
		t.Errorf("the cell holds %q", got)
	}
	u.cellmeter("verify", "cells").exits(0)
}

func TestBadResultsNeverCostTheTelemetry(t *testing.T) {
	for name, prepare := range map[string]func(*user){
		"missing": func(*user) {},
		"broken":  func(u *user) { u.write("out.jsonl", `{"completed": `) },
		"another cell's": func(u *user) {
			if old := time.Now().Add(-time.Hour); os.Chtimes(u.write("out.jsonl", threeRequests), old, old) != nil {
				u.t.Fatal("cannot age the file")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			engine := scripted.Start(t, scripted.VLLM{}.Page())
			p := u.startRun("c", only(engine.URL, "--results", "out.jsonl"), "echo ready; cat; exit 7")
			prepare(u)
			engine.Set(scripted.VLLM{Requests: 5}.Page())
			p.wait().exits(7, "out.jsonl")
			scripted.Holds(t, u.summary("c"), `{"findings": [{"code": "bad_results"}],
				"metrics": {"requests": {"status": "measured", "value": 5}, "ttft_ms": {"status": "not_collected"}}}`)
		})
	}
}

func TestThreeLiveWorkersReconcileWithTheirReceipts(t *testing.T) {
	const cell = "qwen25-sglang-exact"
	receipts := testrig.Shared(t, "reference", "request-receipts.json")
	var document struct {
		Records []struct{ CaseID, Worker string }
	}
	if text, err := os.ReadFile(receipts); err != nil || json.Unmarshal(text, &document) != nil {
		t.Fatalf("cannot read the receipts: %v", err)
	}
	for extra, want := range []string{`{"valid": true}`, `{"valid": false, "findings": [{"code": "mismatch"}, {"code": "mismatch", "engine": "workerB"}]}`} {
		t.Run(fmt.Sprint(extra, " extra on one worker"), func(t *testing.T) {
			u, served := newUser(t), map[string]int{"workerA": 0, "workerB": extra, "workerC": 0}
			for _, record := range document.Records {
				if record.CaseID == cell {
					served[record.Worker]++
				}
			}
			flags, engines := []string{"--gpu", "none", "--cgroup", "none", "--log", "none", "--results", "receipts.json"}, map[string]*scripted.Engine{}
			for name := range served {
				engines[name] = scripted.Start(t, scripted.VLLM{}.Page())
				flags = append(flags, "--engine", name+"="+engines[name].URL)
			}
			u.record(cell, flags, func() {
				for name, requests := range served {
					engines[name].Set(scripted.VLLM{Requests: requests}.Page())
				}
				text, _ := os.ReadFile(receipts)
				u.write("receipts.json", string(text))
			}).exits(3 * extra)
			scripted.Holds(t, u.summary(cell), want)
		})
	}
}
