package delta_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

func TestScrapesRebuiltFromFLAREDeltasGiveThemBack(t *testing.T) {
	text, err := os.ReadFile(testrig.Shared(t, "reference", "flare-deltas.json"))
	if err != nil {
		t.Fatal(err)
	}
	var reference struct {
		Cells map[string]struct {
			Deltas            map[string]float64 `json:"native_counter_deltas"`
			Lookups, Admitted float64
			NoMatch           float64 `json:"no_match"`
			Fetched           float64 `json:"host_fetched"`
			Reused            float64 `json:"host_cache_reused_tokens"`
		}
	}
	if err := json.Unmarshal(text, &reference); err != nil || len(reference.Cells) != 5 {
		t.Fatalf("%d cells, %v", len(reference.Cells), err)
	}
	for name, cell := range reference.Cells {
		t.Run(name, func(t *testing.T) {
			// The engine has served the same load three times before.
			engine := newScrapeCell(t, delta.Setup{}).end(flarePage(cell.Deltas, 3), flarePage(cell.Deltas, 4)).Engines["e"]
			if len(cell.Deltas) != 54 || !maps.EqualFunc(engine.NativeCounterDeltas, cell.Deltas, func(got delta.Number, want float64) bool { return got == delta.Float(want) }) {
				t.Errorf("got %v\nwant %v", engine.NativeCounterDeltas, cell.Deltas)
			}
			scripted.Holds(t, engine, fmt.Sprintf(`{"kind": "flare", "inexact": {}, "metrics": {"host_cache": {"status": "measured", "observation":
				{"lookups": %.0f, "admitted": %.0f, "no_match": %.0f, "host_fetched": %.0f, "host_cache_reused_tokens": %.0f}}}}`,
				cell.Lookups, cell.Admitted, cell.NoMatch, cell.Fetched, cell.Reused))
		})
	}
}

func flarePage(deltas map[string]float64, times float64) string {
	var page strings.Builder
	fmt.Fprintf(&page, "# TYPE flare_host_cache_memory_bytes gauge\nflare_host_cache_memory_bytes %v\n", times)
	declared := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(deltas)) {
		family, _, _ := strings.Cut(key, "{")
		kind := "counter"
		if !strings.HasSuffix(family, "_total") {
			family, kind = family[:strings.LastIndex(family, "_")], "histogram"
		}
		if !declared[family] {
			declared[family] = true
			fmt.Fprintf(&page, "# TYPE %s %s\n", family, kind)
		}
		fmt.Fprintf(&page, "%s %.0f\n", key, times*deltas[key])
	}
	return page.String()
}
