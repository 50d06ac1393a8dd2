package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

// copyFormat1 copies a directory of testdata/format1 into the user's directory.
func (u *user) copyFormat1(source, destination string) {
	must(u.t, os.CopyFS(u.path(destination), os.DirFS(testrig.Testdata(u.t, "format1", source))))
}

func (u *user) replaceInFile(name, old, replacement string) {
	u.t.Helper()
	text := string(u.read(name))
	if !strings.Contains(text, old) {
		u.t.Fatalf("%s does not contain %q", name, old)
	}
	u.write(name, strings.ReplaceAll(text, old, replacement))
}

// startFormat1Engine serves the page that followed the open cells' work, and points the manifest at it.
func (u *user) startFormat1Engine(manifest string) *scripted.Engine {
	page, err := os.ReadFile(testrig.Testdata(u.t, "format1", "after.prom"))
	must(u.t, err)
	engine := scripted.Start(u.t, string(page))
	u.replaceInFile(manifest, "127.0.0.1:18000", strings.TrimPrefix(engine.URL, "http://"))
	return engine
}

func (u *user) checkEveryReportFormat() {
	u.t.Helper()
	u.cellmeter("verify", "cells").exits(0)
	for _, format := range []string{"text", "markdown", "anvil", "json", "csv", "html", "parquet", "openmetrics"} {
		u.cellmeter("report", "cells", "--format", format, "-o", "report."+format).exits(0)
		if len(u.read("report."+format)) == 0 {
			u.t.Errorf("the %s report is empty", format)
		}
	}
}

func TestFormat1FinishedCellsVerifyAndReport(t *testing.T) {
	u := newUser(t)
	u.copyFormat1("finished", "cells")
	u.checkEveryReportFormat()

	// Without their summaries the cells are derived from the readings, so a changed JSON tag shows as a changed value.
	stored := map[string]json.RawMessage{}
	for _, name := range []string{"finished", "phases", "merged"} {
		stored[name] = u.summary(name)
		must(t, os.Remove(u.path("cells", name, "summary.json")))
	}
	for name, metrics := range map[string]string{
		"finished": `"requests": {"value": 49}, "input_tokens": {"value": 9800}, "generated_tokens": {"value": 4900}, "preemptions": {"value": 19},
			"kv_cache_tokens": {"status": "measured", "value": 4096}, "ttft_ms": {"observation": {"samples": 48}},
			"oom_status": {"status": "measured", "value": 0}, "gpu_memory": {"observation": {"peak_used_bytes": 1073741824}},
			"host_memory": {"observation": {"cgroup_peak_bytes": 1342177280, "cgroup_limit_bytes": 8589934592}}`,
		"phases": `"requests": {"value": 8}, "generated_tokens": {"value": 160}`,
		"merged": `"requests": {"value": 7}, "generated_tokens": {"value": 140}, "e2e_ms": {"observation": {"samples": 7, "p50": 230}}`,
	} {
		derived, err := evidence.Derive(u.path("cells", name))
		must(t, err)
		scripted.Holds(t, derived, fmt.Sprintf(`{"cell": %q, "metrics": {%s}}`, name, metrics))
		scripted.Holds(t, derived, selectDeltas(t, stored[name]))
	}
}

// selectDeltas returns the parts of a summary that no later arithmetic may change.
func selectDeltas(t *testing.T, summary json.RawMessage) string {
	type engines map[string]struct {
		Deltas json.RawMessage `json:"native_counter_deltas"`
	}
	var selected struct {
		Duration json.RawMessage `json:"duration_seconds"`
		Engines  engines         `json:"engines"`
		Phases   []struct {
			Label   string  `json:"label"`
			Engines engines `json:"engines"`
		} `json:"phases"`
	}
	must(t, json.Unmarshal(summary, &selected))
	text, err := json.Marshal(selected)
	must(t, err)
	return string(text)
}

const format1OpenSummary = `{"valid": true, "labels": {"arm": "small"}, "phase": "measured",
	"metrics": {"requests": {"status": "measured", "value": 7}},
	"expectations": [{"metric": "requests", "expected": 5, "outcome": "matched"}],
	"phases": [{"label": "unmarked", "metrics": {"requests": {"value": 2}}}, {"label": "measured", "metrics": {"generated_tokens": {"value": 100}}}]}`

func TestFormat1OpenCellEnds(t *testing.T) {
	u := newUser(t)
	u.copyFormat1("open", ".")
	u.startFormat1Engine("cells/open/cell.json")
	u.cellmeter("end", "open", "--format", "json").exits(0).holds(format1OpenSummary)
	u.checkEveryReportFormat()
}

func TestFormat1CellOpenInADaemonEnds(t *testing.T) {
	u := newUser(t)
	u.copyFormat1("daemon", ".")
	must(t, os.Mkdir(u.path("cells", "in-daemon"), 0o777)) // git stores no empty directory
	engine := u.startFormat1Engine("state/cells/in-daemon/1/in-daemon/cell.json")
	config := u.write("daemon.yaml", "host: vm\nmax_cell_age: 36500d\n")
	d := u.startDaemon(append(only(engine.URL), "--config", config)...)
	u.replaceInFile("cells/.in-daemon.daemon/ticket.json", "/srv/bench/d.sock", d.socket)
	u.cellmeter("end", "in-daemon", "--format", "json").exits(0).holds(format1OpenSummary)
	u.checkEveryReportFormat()
}

func TestFormat1CellsAreReportedWithThisReleasesArithmetic(t *testing.T) {
	u := newUser(t)
	u.copyFormat1("finished", "cells")
	stored := string(u.summary("finished"))
	var client benchResult
	must(t, json.Unmarshal(u.read("cells/finished/results/c32.json"), &client))
	u.cellmeter("report", "cells", "--format", "json").exits(0).holds(fmt.Sprintf(`{"cells": {
		"finished": {"state": "accepted", "warmup_requests": 1, "aborted_requests": 0, "generated_tokens_per_second": %v,
			"metrics": {"itl_ms": {"status": "measured"}, "cached_tokens": {"max": 9800}}},
		"merged": {"state": "accepted", "aborted_requests": 0}}}`, client.Throughput))
	if string(u.summary("finished")) != stored {
		t.Error("the report changed summary.json")
	}

	// With evidence that is cut short, the stored rate over the whole duration is a lower bound.
	must(t, os.Truncate(u.path("cells/phases/readings.jsonl.zst"), 1500))
	u.cellmeter("report", "cells", "--format", "json").exits(0).holds(`{"cells": {"phases": {"requests": 6,
		"metrics": {"generated_tokens_per_second": {"status": "estimated", "max": null}, "gpu_energy_joules": {"status": "estimated", "max": 480}}}}}`)
}
