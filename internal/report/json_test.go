package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/testrig/scripted"
)

func TestJSON(t *testing.T) {
	root, plan := mixed(t)
	text := report(t, "json", root, plan, "vllm:num_", "http_")
	scripted.Holds(t, json.RawMessage(text), `{
		"complete": false, "states": {"accepted": 2, "missing": 1, "broken": 0},
		"cells": {
			"good": {"state": "accepted", "preemptions": 3, "ooms": 0, "count": null, "lookups": null, 
				"inexact_fields": ["prefill_tokens", "requests_per_second", "generated_tokens_per_second", "gpu_energy_joules", "load_seconds"], "metrics": {"requests": {"value": 80}}},
			"bare": {"ooms": null, "gpu_peak_used_bytes": null, "metrics": {"gpu_memory": {"status": "not_collected"}}},
			"restarted": {"state": "invalid", "requests": 80, "preemptions": null},
			"never": {"state": "missing"}, "extra": {"required": false}
		}}`)
	var got struct {
		Cells map[string]struct {
			Deltas  map[string]int           `json:"native_counter_deltas"`
			Inexact map[string]delta.Inexact `json:"inexact"`
		}
	}
	must(t, json.Unmarshal([]byte(text), &got))
	same(t, []int{2, 0, 2}, []int{len(got.Cells["good"].Deltas), len(got.Cells["good"].Inexact), len(got.Cells["restarted"].Inexact)})
	var indented bytes.Buffer
	must(t, json.Indent(&indented, []byte(text), "", "  "))
	same(t, indented.String(), text)
}

func TestJSONKeepsEnginesApartAndIntegersExact(t *testing.T) {
	root := record(t, cells.Script{Name: "\"<é>\\", Steps: 1, Engines: []string{"a", "bb"}, Page: func(engine string, step int) string {
		return fmt.Sprintf("x_total{q=\"\\\"\"} %d\n", step*(9007199254740991+len(engine)))
	}})
	var got struct {
		Cells map[string]struct {
			Deltas  json.RawMessage `json:"native_counter_deltas"`
			Engines map[string]struct {
				Deltas map[string]int64 `json:"native_counter_deltas"`
			}
		}
	}
	must(t, json.Unmarshal([]byte(report(t, "json", root, campaign.Options{})), &got))
	cell := got.Cells["\"<é>\\"]
	same(t, "null", string(cell.Deltas))
	same(t, map[string]int64{`x_total{q="\""}`: 9007199254740993}, cell.Engines["bb"].Deltas)
}

// The engine gains each delta of the reference once in a warm-up, and once more in the phase that counts.
func TestJSONReproducesTheFlareReference(t *testing.T) {
	text, err := os.ReadFile(testrig.Shared(t, "reference", "flare-deltas.json"))
	must(t, err)
	var want, got struct{ Cells map[string]map[string]any }
	must(t, json.Unmarshal(text, &want))
	root := t.TempDir()
	for name, cell := range want.Cells {
		gains := maps.Clone(cell["native_counter_deltas"].(map[string]any))
		gains["flare_prefill_tokens_total"], gains["flare_requests_completed_total"], gains["flare_cache_reused_tokens_total"] = cell["prefill_tokens"], cell["count"], 999.0
		cells.Write(t, root, cells.Script{
			Name: name, Steps: 2, Marks: map[int]string{0: "warmup", 1: "measured"}, Phase: "measured",
			Expect: delta.Expect{Requests: new(int64(cell["count"].(float64)))},
			Page: func(_ string, step int) string {
				var page strings.Builder
				page.WriteString("flare_active_requests 0\nflare_host_cache_inbound_waiting 0\n")
				for _, series := range slices.Sorted(maps.Keys(gains)) {
					fmt.Fprintf(&page, "%s %.0f\n", series, float64(step+1)*gains[series].(float64))
				}
				return page.String()
			},
		})
	}
	must(t, json.Unmarshal([]byte(report(t, "json", root, campaign.Options{Phase: "measured"}, "flare_host_cache_")), &got))
	same(t, len(want.Cells), len(got.Cells))
	for name, cell := range want.Cells {
		same(t, "accepted", got.Cells[name]["state"])
		for key, value := range cell {
			switch reported, has := got.Cells[name][key]; {
			case strings.HasSuffix(key, "_matches"): // only the harness can compare outputs
			case strings.HasSuffix(key, "_ms"): // the reference lacks the requests that these came from
				same(t, true, has && reported == nil)
			default:
				same(t, value, reported)
			}
		}
	}
}

func TestJSONTakesCountAndLatenciesFromTheClient(t *testing.T) {
	root := record(t, cells.Script{Name: "c", Results: true, Marks: map[int]string{0: "warmup", 5: "measured"}, Phase: "measured"})
	scripted.Holds(t, json.RawMessage(report(t, "json", root, campaign.Options{})),
		`{"complete": true, "cells": {"c": {"phase": "measured", "count": 60, "median_ttft_ms": 126, "p95_ttft_ms": 128, "median_e2e_ms": 500}}}`)
	scripted.Holds(t, json.RawMessage(report(t, "json", root, campaign.Options{Phase: "warmup"})),
		`{"cells": {"c": {"requests": 20, "count": null, "median_ttft_ms": null}}}`)
}
