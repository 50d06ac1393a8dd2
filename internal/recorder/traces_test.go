package recorder

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"cellmeter/delta"
	"cellmeter/internal/results"
	"cellmeter/internal/testrig"
	"cellmeter/scrape"
)

// trace is scrapes of a real vLLM about every 100 ms, under its own client.
type trace struct {
	Scrapes        [][2]any        `json:"scrapes"` // seconds and the page
	Client         json.RawMessage `json:"client"`
	CommandSeconds float64         `json:"command_seconds"`
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readTrace(t *testing.T, path string) (tr trace) {
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	decoder, err := zstd.NewReader(file)
	must(t, err)
	defer decoder.Close()
	must(t, json.NewDecoder(decoder).Decode(&tr))
	return tr
}

// replay takes the scrapes that --interval auto would, if each cost that much.
func (tr trace) replay(t *testing.T, cost time.Duration, client *delta.ClientReading) delta.Summary {
	accumulator := delta.NewAccumulator(delta.Setup{Engines: []delta.EngineSetup{{Name: "e"}}, Profiles: delta.BuiltinProfiles(), LongestInterval: slowestAuto})
	var parser scrape.Parser
	var due time.Duration
	stop := time.Duration(tr.CommandSeconds * float64(time.Second))
	for i, s := range tr.Scrapes {
		at := time.Duration(s[0].(float64) * float64(time.Second))
		if i == len(tr.Scrapes)-1 {
			at = max(at, stop)
			must(t, accumulator.Add(delta.Reading{At: stop, Mark: &delta.Mark{Kind: delta.MarkStop}}))
		} else if at < due-fastestAuto/2 {
			continue
		}
		page, err := parser.Parse([]byte(s[1].(string)))
		must(t, err)
		must(t, accumulator.Add(delta.Reading{At: at, Took: 6 * ms, Scrape: &delta.Scrape{Engine: "e", Round: i, Page: page}}))
		if i == 0 {
			must(t, accumulator.Add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStart}}))
		}
		due = at + computeIntervalRange([]time.Duration{cost}).choose(accumulator.LoadProgress())
	}
	must(t, accumulator.Add(delta.Reading{At: stop, Client: client}))
	must(t, accumulator.Add(delta.Reading{At: stop, Mark: &delta.Mark{Kind: delta.MarkEnd}}))
	return accumulator.Summary()
}

func TestTracesOfARealVLLMGiveTheClientsRate(t *testing.T) {
	for name, warmupCount := range map[string]float64{"kv-cache-a": 0, "batch-limit-a": 0, "token-budget-a": 0, "unsaturated-a": 0, "warmups-a": 8} {
		t.Run(name, func(t *testing.T) {
			tr, path := readTrace(t, testrig.Testdata(t, "traces", name+".json.zst")), filepath.Join(t.TempDir(), "results.json")
			must(t, os.WriteFile(path, tr.Client, 0o600))
			client, err := results.Read(path, "")
			must(t, err)
			truth := float64(*client.Totals.GeneratedTokens) / *client.DurationSeconds
			for _, cost := range []time.Duration{ms / 2, 3 * ms, 5 * ms, 6 * ms, 9 * ms, 15 * ms} {
				s := tr.replay(t, cost, client)
				m := s.Metrics
				if rate := m.GenerationRate; !s.Valid || rate.Status != delta.Measured || rate.Value.Float64() != truth || m.WarmupRequests.Value.Float64() != warmupCount {
					t.Errorf("cost %v, with results: %v tokens/s and %v warm-ups, expected %v and %v; findings %v", cost, rate.Value, m.WarmupRequests.Value, truth, warmupCount, s.Findings)
				}
				if m.KVCachePeakUsage.Status != delta.Measured {
					t.Errorf("cost %v: the peak of KV use is %+v", cost, m.KVCachePeakUsage.Basis)
				}
				if warmupCount > 0 {
					continue
				}
				rate := tr.replay(t, cost, nil).Metrics.GenerationRate
				t.Logf("cost %v: %+.2f%% (%+.1f%% to %+.1f%%)", cost, 100*(rate.Value.Float64()/truth-1), 100*(rate.Min.Float64()/truth-1), 100*(rate.Max.Float64()/truth-1))
				if math.Abs(rate.Value.Float64()/truth-1) > 0.05 || rate.Min.Float64() > truth || rate.Max.Float64() < truth {
					t.Errorf("cost %v: %v tokens/s, from %v to %v, expected %v", cost, rate.Value, rate.Min, rate.Max, truth)
				}
			}
		})
	}
}
