package htmlreport

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"sync"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/timeline"
)

// detail is what the page unpacks when a cell is opened: its summary, with
// engines in a smaller form, and its timeline.
type detail struct {
	*delta.Summary
	Engines    map[string]engine  `json:"engines"`
	Phases     []phase            `json:"phases"`
	Timeline   *timeline.Timeline `json:"timeline"`
	NoTimeline string             `json:"no_timeline,omitempty"` // why Timeline is nil
}

type phase struct {
	delta.Phase
	Engines map[string]engine `json:"engines"`
}

type engine struct {
	delta.EngineSummary
	NativeCounterDeltas deltas `json:"native_counter_deltas"`
}

// deltas are an engine's counter deltas, in the order of a table of keys.
type deltas struct {
	Keys string `json:"keys"`
	// Values are text, because JavaScript would round integers above 2^53.
	Values []string `json:"values"`
}

func newDetail(cell campaign.Cell, keys *keyTables) detail {
	d := detail{Summary: new(*cell.Summary), Engines: newEngines(cell.Summary.Engines, keys), Phases: []phase{}}
	d.Evidence = nil // not shown, and hashes do not compress
	for _, p := range cell.Summary.Phases {
		d.Phases = append(d.Phases, phase{p, newEngines(p.Engines, keys)})
	}
	if t, err := timeline.Load(cell.Dir); err != nil {
		// The report is passed around, so it names files from the cell's folder.
		d.NoTimeline = strings.ReplaceAll(err.Error(), cell.Dir+"/", "")
	} else {
		d.Timeline = &t
	}
	return d
}

func newEngines(summaries map[string]delta.EngineSummary, keys *keyTables) map[string]engine {
	engines := make(map[string]engine, len(summaries))
	for name, s := range summaries {
		series := slices.Sorted(maps.Keys(s.NativeCounterDeltas))
		values := make([]string, len(series))
		for i, key := range series {
			values[i] = s.NativeCounterDeltas[key].String()
		}
		s.URL = "" // not shown, so it should not travel unseen
		engines[name] = engine{s, deltas{keys.share(series), values}}
	}
	return engines
}

// keyTables holds each distinct list of series keys once. Most cells of a campaign have the same.
type keyTables struct {
	mu   sync.Mutex
	byID map[string][]string
}

// share returns the id of a list. It is a hash, so that it does not depend on which cell came first.
func (t *keyTables) share(keys []string) string {
	sum := sha256.Sum256([]byte(strings.Join(keys, "\n")))
	id := hex.EncodeToString(sum[:8])
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[string][]string{}
	}
	t.byID[id] = keys
	return id
}
