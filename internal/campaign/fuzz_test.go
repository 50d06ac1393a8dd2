package campaign

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
)

// The names of an accepted plan come back the same from a JSON list of them.
func FuzzPlan(f *testing.F) {
	for _, seed := range []string{"a\r\n./b/ # c\n", "```\n[\"a\"]\n```", `{"metrics_coverage": {"required_cells": ["a/b"]}}`, `["a",`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		names, err := parsePlan(text)
		// Only a path, such as "./ a", can name a cell with a space at one end.
		if err != nil || slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) != name }) {
			return
		}
		list, _ := json.Marshal(names)
		if again, err := parsePlan(list); len(names) == 0 || !slices.Equal(again, names) {
			t.Errorf("%q came back as %q: %v", names, again, err)
		}
	})
}

// What the fast decoder accepts, encoding/json accepts too, with the same deltas.
func FuzzSummary(f *testing.F) {
	const part = `"metrics": {"requests": {"status": "measured", "value": 8}}, "engines": {"e\u00e9": {"kind": "vllm",
		"native_counter_deltas": {"a_total{b=\"c\"}": 9007199254740993, "d_sum": -0.5}, "gauges": {"g": {"max": 1}}}}`
	f.Add(`{"schema": "` + delta.Schema + `", "valid": true, "phase": "p", ` + part + `, "phases": [{"label": "p", "sparse": true, ` + part + `}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = decodeSummary([]byte(text), Options{Skim: true}) // it must not panic
		fast, err := decodeSummary([]byte(text), Options{})
		if err != nil {
			return
		}
		fast.Narrow(fast.Phase)
		var standard delta.Summary
		if json.Unmarshal([]byte(text), &standard) != nil {
			t.Fatal("only the fast decoder accepts it")
		}
		for name, engine := range fast.Engines {
			if want := standard.Engines[name].NativeCounterDeltas; !reflect.DeepEqual(engine.NativeCounterDeltas, want) {
				t.Errorf("the deltas of %q are %v, and encoding/json gives %v", name, engine.NativeCounterDeltas, want)
			}
		}
	})
}
