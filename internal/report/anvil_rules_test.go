package report

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file restates what anvil's validator requires of metrics_coverage, apart from the code that writes it.

type document = map[string]any

// anvilKeys gives the exact keys of each measured observation. Nil means a numeric value.
func anvilKeys() map[string][]string {
	keys := map[string][]string{
		"admission_status": {"ooms", "preemptions", "refused_requests"},
		"concurrency":      {"client_max", "engine_max", "requested"},
		"gpu_memory":       {"accounting", "min_free_bytes", "peak_used_bytes"},
		"host_memory":      {"accounting", "cgroup_current_bytes", "cgroup_limit_bytes", "cgroup_peak_bytes", "host_available_bytes"},
		"oom_status":       nil, "kv_cache_bytes": nil, "kv_cache_tokens": nil, "context_tokens": nil, "throughput_tok_s": nil,
	}
	for name := range strings.FieldsSeq("ttft_ms time_to_first_output_ms tpot_ms e2e_ms decode_tok_s effective_prefill_tok_s prompt_tokens completion_tokens") {
		keys[name] = []string{"p50", "p95", "samples"}
	}
	return keys
}

func keysOf[T any](object map[string]T) []string { return slices.Sorted(maps.Keys(object)) }

type anvilRules struct {
	root     string // "" leaves the referenced files unread
	problems []string
}

func (r *anvilRules) require(ok bool, where, rule string) {
	if !ok {
		r.problems = append(r.problems, where+": "+rule)
	}
}

// checkAnvil returns the coverage in a report, and the rules that it breaks.
func checkAnvil(text, root string) (coverage document, problems []string) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var whole document
	if err := decoder.Decode(&whole); err != nil {
		return nil, []string{err.Error()}
	}
	coverage = whole["metrics_coverage"].(document)
	r, missing := anvilRules{root: root}, []any{}
	for _, name := range coverage["required_cells"].([]any) {
		cell, ran := coverage["cells"].(document)[name.(string)].(document)
		metrics, _ := cell["metrics"].(document)
		r.require(!ran || slices.Equal(keysOf(cell), []string{"measurement", "metrics"}), name.(string), "keys of a cell")
		r.require(!ran || slices.Equal(keysOf(metrics), keysOf(anvilKeys())), name.(string), "the 17 metrics")
		for _, metricName := range keysOf(anvilKeys()) {
			where := fmt.Sprint(name, ".", metricName)
			metric, has := metrics[metricName].(document)
			if has {
				r.metric(where, metricName, metric)
			}
			if metric["status"] != "measured" {
				missing = append(missing, where)
			}
		}
	}
	for name := range coverage["cells"].(document) {
		r.require(slices.Contains(coverage["required_cells"].([]any), any(name)), name, "not required")
	}
	r.require(slices.Equal(missing, coverage["missing_required_metrics"].([]any)), "missing_required_metrics", "the list of gaps")
	if plan, ok := coverage["frozen_plan"].(document); ok {
		r.reference("frozen_plan", plan)
	}
	return coverage, r.problems
}

func (r *anvilRules) metric(where, name string, metric document) {
	for key := range metric {
		r.require(slices.Contains([]string{"status", "value", "observation", "reason", "evidence"}, key), where, "unknown key "+key)
	}
	cited, _ := metric["evidence"].([]any)
	for _, reference := range cited {
		r.reference(where, reference.(document))
	}
	switch reason, _ := metric["reason"].(string); metric["status"] {
	case "measured":
		r.require(len(cited) > 0, where, "needs evidence")
		r.measured(where, name, metric)
	case "configured", "estimated":
		r.require(len(cited) > 0 && reason != "", where, "needs a reason and evidence")
	case "blocked", "not_collected":
		r.require(reason != "", where, "needs a reason")
	default:
		r.require(false, where, "unknown status")
	}
}

func (r *anvilRules) measured(where, name string, metric document) {
	if anvilKeys()[name] == nil {
		_, numeric := metric["value"].(json.Number)
		r.require(numeric, where, "needs a numeric value")
		return
	}
	observation, _ := metric["observation"].(document)
	r.require(slices.Equal(keysOf(observation), anvilKeys()[name]), where, "keys of the observation")
	for key, value := range observation {
		number, numeric := value.(json.Number)
		whole, err := number.Int64()
		switch text, _ := value.(string); {
		case key == "accounting":
			r.require(text != "", where, "needs its accounting")
		case name == "concurrency":
			r.require(err == nil && whole >= 1, where, "needs integers from 1")
		case name == "admission_status" || key == "samples":
			r.require(err == nil, where, "needs integers")
		default:
			r.require(numeric, where, "needs numbers")
		}
	}
}

func (r *anvilRules) reference(where string, reference document) {
	path, _ := reference["path"].(string)
	r.require(slices.Equal(keysOf(reference), []string{"bytes", "path", "sha256"}), where, "keys of a reference")
	r.require(!filepath.IsAbs(path) && !slices.Contains(strings.Split(path, "/"), ".."), where, "a path that leaves the root")
	if r.root != "" {
		content, err := os.ReadFile(filepath.Join(r.root, path))
		matches := fmt.Sprintf("%d %x", len(content), sha256.Sum256(content)) == fmt.Sprintf("%s %s", reference["bytes"], reference["sha256"])
		r.require(err == nil && matches, where, "a reference that does not match its file")
	}
}
