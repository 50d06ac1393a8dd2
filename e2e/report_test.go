package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/testrig/scripted"
)

func TestReportOfRecordedCellsAgainstAPlan(t *testing.T) {
	u := newUser(t)
	engine := scripted.Start(t, scripted.VLLM{}.Page())
	u.record("base", only(engine.URL, "--label", "arm=base", "--results", "client.jsonl"), func() {
		engine.Set(scripted.VLLM{Requests: 1, Input: 100, Generated: 10, Preemptions: 2}.Page())
		u.write("client.jsonl", `{"status": 200, "start_ms": 0, "ttft_ms": 40, "e2e_ms": 90, "prompt_tokens": 100, "completion_tokens": 10}`)
	}).exits(0)
	u.startRun("crashed", only(engine.URL), "echo ready; exit 9").wait().exits(9)
	u.cellmeter(append([]string{"begin", "open"}, only(engine.URL)...)...).exits(0)
	u.write("plan.txt", "base\r\ncrashed\r\nopen\r\nnever\r\n")

	u.cellmeter("report", "cells", "--plan", "plan.txt", "--format", "json", "--prefix", "vllm:num_").exits(0).holds(`{"complete": false, "cells": {
		"base": {"state": "accepted", "labels": {"arm": "base"}, "count": 1, "median_ttft_ms": 40, "preemptions": 2, "gpu_peak_used_bytes": null,
			"native_counter_deltas": {"vllm:num_preemptions_total{engine=\"0\",model_name=\"m\"}": 2}},
		"crashed": {"state": "failed", "why": "sh exited with 9."}, "open": {"state": "interrupted"}, "never": {"state": "missing"}}}`)
	u.cellmeter("report", "cells", "--plan", "plan.txt", "-o", "cells/all.anvil.json").exits(0)
	scripted.Holds(t, json.RawMessage(u.read("cells/all.anvil.json")), `{"metrics_coverage": {"required_cells": ["base", "crashed", "open", "never"],
		"cells": {"base": {"metrics": {"e2e_ms": {"status": "measured", "observation": {"samples": 1, "p50": 90, "p95": 90}}}}}}}`)
	u.cellmeter("report", "cells", "-o", "cells.om").exits(0, "crashed is not accepted (failed)")

	// Reporting left the open cell as it was.
	u.cellmeter("end", "open").exits(0)
	u.cellmeter("verify", "cells").exits(0)
}

func TestReportTakesItsFormatFromTheFileName(t *testing.T) {
	u := newUser(t)
	cells.Write(t, u.path("cells"), cells.Script{Name: "c"})
	for file, start := range map[string]string{
		"r.txt": "1 cell: accepted.\n\nCell", "r.md": "1 cell: accepted.\n\n| Cell", "R.JSON": "{\n  \"schema\"", "r.anvil.json": "{\n  \"metrics_coverage\"",
		"r.csv": "cell,state", "r.html": "<!", "r.parquet": "PAR1", "r.om": "# TYPE",
	} {
		r := u.cellmeter("report", "cells", "-o", file).exits(0)
		if text := string(u.read(file)); !strings.HasPrefix(text, start) || r.stdout != "" {
			t.Errorf("%s starts with %.40q, and stdout has %q", file, text, r.stdout)
		}
	}
	u.cellmeter("report", "cells", "-o", "r.txt", "--format", "json").exits(0)
	scripted.Holds(t, json.RawMessage(u.read("r.txt")), `{"complete": true}`)
}

func TestReportExplainsWhatItCannotDo(t *testing.T) {
	u := newUser(t)
	cells.Write(t, u.path("cells"), cells.Script{Name: "c"})
	u.write("plan.txt", "c")
	summary := string(u.summary("c"))
	for _, c := range []struct {
		args    string
		status  int
		message string
	}{
		{"", 2, "report takes the folders"},
		{"cells --format xml", 2, `no format "xml"`},
		{"cells -o report", 2, "does not tell the format"},
		{"cells --prefix vllm", 2, "does not apply to text"},
		{"cells --plan plan.txt -o ./plan.txt", 2, "is the plan"},
		{"cells -o cells/c/summary.json", 1, "inside the cell"},
		{"cells --phase measured", 1, `no cell has the phase "measured"`},
		{"cells --plan absent.txt", 1, "cannot read the plan"},
		{"absent -o r.json", 1, "absent: no such file"},
	} {
		u.cellmeter(strings.Fields("report "+c.args)...).exits(c.status, c.message)
	}
	if left, _ := os.ReadDir(u.dir); len(left) != 2 || string(u.summary("c")) != summary {
		t.Error("a report that failed changed files:", left)
	}
}
