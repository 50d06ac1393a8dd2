package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/testrig/scripted"
)

func anvil(t *testing.T, root string, load campaign.Options) document {
	t.Helper()
	coverage, problems := checkAnvil(report(t, "anvil", root, load), root)
	if len(problems) > 0 {
		t.Fatal(strings.Join(problems, "\n"))
	}
	return coverage
}

func TestTheRulesAcceptAnvilsOwnDocument(t *testing.T) {
	text, err := os.ReadFile(testrig.Shared(t, "reference", "serving-comparison.json"))
	must(t, err)
	_, problems := checkAnvil(string(text), "")
	same(t, []string(nil), problems)
}

func TestTheRulesCanFail(t *testing.T) {
	root := record(t, cells.Script{Name: "c", Results: true})
	good := report(t, "anvil", root, campaign.Options{})
	for _, change := range [][3]string{
		{`"ooms": 0`, `"ooms": 0.0`, "needs integers"}, {`"requested": 4`, `"requested": 0`, "from 1"},
		{`"status": "measured"`, `"status": "partial"`, "unknown status"}, {`"status": "measured"`, `"status": "estimated"`, "list of gaps"},
		{`"p95"`, `"p99"`, "keys of the observation"}, {`"tpot_ms"`, `"itl_ms"`, "17 metrics"}, {`"measurement"`, `"labels"`, "keys of a cell"},
		{`"c/summary`, `"c/../c/summary`, "leaves the root"}, {`"bytes": `, `"bytes": 1`, "does not match"}, {`"evidence"`, `"source"`, "needs evidence"},
	} {
		if _, problems := checkAnvil(strings.Replace(good, change[0], change[1], 1), root); !strings.Contains(fmt.Sprint(problems), change[2]) {
			t.Errorf("%s gave %q, want %q", change[1], problems, change[2])
		}
	}
}

func TestAnvilOfATwoArmCampaign(t *testing.T) {
	root := t.TempDir()
	for arm, scripts := range map[string][]cells.Script{
		"baseline":  {{Name: "c1", Concurrency: 1}, {Name: "c4"}, {Name: "scratch"}},
		"candidate": {{Name: "c1", Concurrency: 1, Preemptions: 2}, {Name: "c4", ExitStatus: 1}},
	} {
		for _, s := range scripts {
			s.Results = true
			cells.Write(t, filepath.Join(root, arm), s)
		}
	}
	coverage := anvil(t, root, writePlan(t, root, "candidate/c8", "baseline/c1", "candidate/c1", "baseline/c4", "candidate/c4", "baseline/c8"))
	var gaps []any
	for _, cell := range []string{"candidate/c8", "candidate/c4", "baseline/c8"} {
		for _, metric := range keysOf(anvilKeys()) {
			gaps = append(gaps, cell+"."+metric)
		}
	}
	same(t, gaps, coverage["missing_required_metrics"])
	scripted.Holds(t, coverage, `{"status": "partial", "frozen_plan": {"path": "plan.txt"}, "cells": {
		"baseline/c4": {"metrics": {
			"concurrency": {"observation": {"requested": 4, "client_max": 4, "engine_max": 4}},
			"ttft_ms": {"observation": {"samples": 80, "p50": 126, "p95": 128}},
			"throughput_tok_s": {"value": 512}, "context_tokens": {"value": 1000}, "kv_cache_bytes": {"value": 8589934592},
			"oom_status": {"value": 0, "evidence": [
				{"path": "baseline/c4/summary.json"}, {"path": "baseline/c4/readings.jsonl.zst"}, {"path": "baseline/c4/results/client.jsonl"}]}}},
		"candidate/c1": {"metrics": {"admission_status": {"observation": {"refused_requests": 0, "preemptions": 2, "ooms": 0}}}},
		"candidate/c4": {"metrics": {"ttft_ms": {"status": "blocked", "reason": "the cell is not accepted (failed): bench exited with 1."}}}}}`)
	scripted.Holds(t, anvil(t, filepath.Join(root, "baseline"), campaign.Options{}), `{"status": "complete", "missing_required_metrics": []}`)
}

func TestAnvilNeverOverstates(t *testing.T) {
	root := record(t, cells.Script{Name: "unlimited", NoLimit: true}, cells.Script{Name: "bare", NoCgroup: true, GPUs: -1},
		cells.Script{Name: "short", Steps: 3, Results: true}, cells.Script{Name: "killed", Killed: true}, cells.Script{Name: "stripped"})
	must(t, os.Remove(filepath.Join(root, "stripped/readings.jsonl.zst")))
	must(t, os.Symlink(cells.Write(t, t.TempDir(), cells.Script{Name: "linked"}), filepath.Join(root, "linked")))
	coverage := anvil(t, root, campaign.Options{})
	scripted.Holds(t, coverage, `{"cells": {
		"unlimited": {"metrics": {
			"host_memory": {"status": "estimated", "reason": "the cgroup has no memory limit, and anvil needs a number for it", "observation": {"cgroup_limit_bytes": null}},
			"concurrency": {"status": "estimated", "observation": {"client_max": null, "engine_max": 4}}, "ttft_ms": {"status": "not_collected"}}},
		"bare": {"metrics": {"admission_status": {"status": "estimated", "observation": {"ooms": null}}, "gpu_memory": {"status": "not_collected"}}},
		"short": {"metrics": {"gpu_memory": {"status": "estimated"}, "concurrency": {"status": "estimated"}}},
		"killed": {"metrics": {"oom_status": {"status": "blocked"}}},
		"linked": {"metrics": {"oom_status": {"status": "blocked"}}},
		"stripped": {"metrics": {"oom_status": {"reason": "its evidence cannot be cited: readings.jsonl.zst is gone"}}}}}`)
	same(t, nil, coverage["cells"].(document)["bare"].(document)["metrics"].(document)["oom_status"].(document)["value"])
}
