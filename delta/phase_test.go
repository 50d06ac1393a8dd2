package delta_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

func (c *scrapeCell) phase(label string) {
	c.add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkPhase, Label: label}})
}

// visit marks a phase and takes the states that the engine goes through in it.
func (c *scrapeCell) visit(label string, states ...scripted.VLLM) {
	c.phase(label)
	for _, state := range states {
		c.round(state.Page())
	}
}

func TestVisitsToOnePhaseAddUp(t *testing.T) {
	c := newScrapeCell(t, delta.Setup{Phase: "measured", Expect: delta.Expect{Requests: new(int64(7))}})
	c.round(scripted.VLLM{}.Page())
	c.round(scripted.VLLM{Requests: 1}.Page())
	c.visit("measured", scripted.VLLM{Requests: 2, Running: 6}, scripted.VLLM{Requests: 4, Preemptions: 1, Decode: []float64{2}})
	c.visit("prime", scripted.VLLM{Requests: 4, Running: 9, Preemptions: 1, Decode: []float64{2}}, scripted.VLLM{Requests: 14, Preemptions: 1, Decode: []float64{2, 50}})
	c.visit("measured", scripted.VLLM{Requests: 16, Running: 2, Preemptions: 1, Decode: []float64{2, 50}})
	c.visit("measured", scripted.VLLM{Requests: 18, Preemptions: 3, Decode: []float64{2, 50, 4}})
	s := c.end()
	wantCodes(t, s, "preempted")
	scripted.Holds(t, s, `{
		"metrics": {"requests": {"value": 18}}, "expectations": [{"counted": 7, "outcome": "matched"}],
		"phases": [
			{"label": "unmarked", "duration_seconds": 1, "metrics": {"requests": {"value": 1}, "preemptions": {"value": 0}}},
			{"label": "measured", "duration_seconds": 4, "metrics": {
				"requests": {"status": "measured", "value": 7}, "preemptions": {"value": 3}, "requests_per_second": {"value": 1.75},
				"concurrency": {"observation": {"engine_max": 6}}, "kv_cache_tokens": {"status": "measured", "value": 65536},
				"engine_phase_histograms": {"value": {"request_decode": {"count": 2, "sum": 6}}}}},
			{"label": "prime", "metrics": {"requests": {"value": 10}, "concurrency": {"observation": {"engine_max": 9}}}}]}`)
}

func TestRestartWeakensOnlyItsOwnPhase(t *testing.T) {
	c := newScrapeCell(t, delta.Setup{})
	c.round(scripted.VLLM{Requests: 100, Started: 1}.Page())
	c.visit("a", scripted.VLLM{Requests: 105, Started: 1})
	c.visit("b", scripted.VLLM{Requests: 200, Started: 2})
	c.visit("c", scripted.VLLM{Requests: 203, Started: 2})
	scripted.Holds(t, c.end().Phases, `[
		{"metrics": {"requests": {"status": "measured", "value": 5}}},
		{"metrics": {"requests": {"status": "estimated", "value": 200, "max": null}}},
		{"metrics": {"requests": {"status": "measured", "value": 3}}}]`)
}

func TestWorkDoneWhileTheEngineWasSilentIsNotGivenToTheNextPhase(t *testing.T) {
	c := newScrapeCell(t, delta.Setup{})
	c.round(scripted.VLLM{}.Page())
	c.visit("a", scripted.VLLM{Requests: 2})
	c.round(failedScrape)
	c.visit("b", scripted.VLLM{Requests: 50}, scripted.VLLM{Requests: 53})
	scripted.Holds(t, c.end(), `{"metrics": {"requests": {"status": "measured", "value": 53}}, "phases": [
		{"metrics": {"requests": {"status": "estimated", "min": 2}}},
		{"metrics": {"requests": {"status": "estimated", "min": 3}}}]}`)
}

func TestPhaseThatBeginsOnABusyEngineIsUnsettled(t *testing.T) {
	c := newScrapeCell(t, delta.Setup{})
	c.round(scripted.VLLM{}.Page())
	c.visit("a", scripted.VLLM{Running: 1})
	c.visit("b", scripted.VLLM{Requests: 1})
	wantCodes(t, c.end(), "unsettled")
}

func TestSelectedPhaseThatWasNeverMarkedIsAMismatch(t *testing.T) {
	wantCodes(t, newScrapeCell(t, delta.Setup{Phase: "measured"}).end(vllmPages(scripted.VLLM{}, scripted.VLLM{Requests: 1})...), "mismatch")
}

func TestLabelForEachRequestStaysSmallAndNarrowsToFullDeltas(t *testing.T) {
	const marks = 300
	c, pages := newScrapeCell(t, delta.Setup{}), scripted.LargePages(marks+1)
	c.round(string(pages[0]))
	for i, page := range pages[1:] {
		c.phase(fmt.Sprint("request-", i))
		c.round(string(page))
	}
	s := c.end()
	last, _ := json.Marshal(s.Phases[marks-1])
	if len(s.Phases) != marks || len(last) > len(pages[0])/5 {
		t.Errorf("%d phases, the last of %d bytes", len(s.Phases), len(last))
	}
	narrow, _ := s.Narrow(fmt.Sprint("request-", marks-1))
	alone := newScrapeCell(t, delta.Setup{}).end(string(pages[marks-1]), string(pages[marks]))
	want, _ := json.Marshal(alone.Engines["e"].NativeCounterDeltas)
	scripted.Holds(t, narrow.Engines["e"].NativeCounterDeltas, string(want))
	scripted.Holds(t, narrow.Metrics, `{"generated_tokens": {"status": "measured"}, "oom_status": {"status": "not_collected"}, "ttft_ms": {"status": "not_collected"}}`)
}

func TestDeltasOfPhasesAddUpToTheCells(t *testing.T) {
	keys := []string{`a_total`, `b_total{k="1"}`, `b_total{k="2"}`}
	scripted.Check(t, func(r *rapid.T) {
		c, values, started := newScrapeCell(t, delta.Setup{}), make([]int, len(keys)), 1
		round := func() {
			if rapid.IntRange(0, 9).Draw(r, "restart") == 0 {
				started++
				clear(values)
			}
			page := fmt.Appendf(nil, "process_start_time_seconds %d\n", started)
			for i, key := range keys {
				if values[i] += rapid.IntRange(0, 50).Draw(r, "gain"); rapid.IntRange(0, 11).Draw(r, "reset") == 0 {
					values[i] = 0
				}
				if rapid.IntRange(0, 5).Draw(r, "absent") > 0 {
					page = fmt.Appendf(page, "%s %d.5\n", key, values[i])
				}
			}
			c.round(string(page))
		}
		round()
		for range rapid.IntRange(1, 30).Draw(r, "visits") {
			c.phase(fmt.Sprint(rapid.IntRange(0, 24).Draw(r, "label")))
			for range rapid.IntRange(0, 3).Draw(r, "scrapes") {
				round()
			}
		}
		s := c.end()
		for _, key := range keys {
			var total delta.Number
			for _, phase := range s.Phases {
				total = total.Add(phase.Engines["e"].NativeCounterDeltas[key])
			}
			_, inexact := s.Engines["e"].Inexact[key]
			admitted := slices.ContainsFunc(s.Phases, func(p delta.Phase) bool { _, has := p.Engines["e"].Inexact[key]; return has })
			if whole := s.Engines["e"].NativeCounterDeltas[key]; total != whole || admitted && !inexact {
				r.Fatalf("%s: the phases give %s (inexact: %t) and the cell %s (%t)", key, total, admitted, whole, inexact)
			}
		}
	})
}

func BenchmarkMarkWithANewLabel(b *testing.B) {
	c, pages := newScrapeCell(b, delta.Setup{}), scripted.LargePages(1001)
	for i := 0; b.Loop(); i++ {
		if i%len(pages) == 0 {
			c = newScrapeCell(b, delta.Setup{})
		}
		c.round(string(pages[i%len(pages)]))
		c.phase(fmt.Sprint(i))
	}
}
