package delta_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/scrape"
)

const ms = time.Millisecond

// timedRequest is served beside any number of others. The engine shows it only from its first token, as vLLM does.
type timedRequest struct {
	arrival, ttft time.Duration
	input, output int
}

const tokenGap = 10 * ms

func (r timedRequest) end() time.Duration {
	return r.arrival + r.ttft + time.Duration(r.output-1)*tokenGap
}

// makeWaves returns waveCount waves of concurrency requests, of which each wave takes 1 s.
func makeWaves(start time.Duration, waveCount, concurrency int) (requests []timedRequest) {
	for wave := range waveCount {
		requests = append(requests, slices.Repeat([]timedRequest{{start + time.Duration(wave)*time.Second, 10 * ms, 200, 100}}, concurrency)...)
	}
	return requests
}

func renderTimedPage(requests []timedRequest, at time.Duration) string {
	var running, finished, input, generated int
	var ttfts []float64
	for _, r := range requests {
		if at < r.arrival+r.ttft {
			continue
		}
		ttfts, input = append(ttfts, r.ttft.Seconds()), input+r.input
		generated += min(1+int((at-r.arrival-r.ttft)/tokenGap), r.output)
		if at < r.end() {
			running++
		} else {
			finished++
		}
	}
	var page strings.Builder
	page.WriteString(vllm{Requests: finished, Input: input, Generated: generated, Running: running}.Page())
	total := 0.0
	for _, ttft := range ttfts {
		total += ttft
	}
	for _, bound := range []float64{0.02, 0.1, 0.5, 2.5} {
		within := slices.DeleteFunc(slices.Clone(ttfts), func(ttft float64) bool { return ttft > bound })
		fmt.Fprintf(&page, "vllm:time_to_first_token_seconds_bucket{engine=\"0\",le=\"%v\"} %d\n", bound, len(within))
	}
	fmt.Fprintf(&page, "%[1]s_bucket{engine=\"0\",le=\"+Inf\"} %[2]d\n%[1]s_count{engine=\"0\"} %[2]d\n%[1]s_sum{engine=\"0\"} %[3]v\n",
		"vllm:time_to_first_token_seconds", len(ttfts), total)
	return page.String()
}

// timedCell is a cell around requests at known times, with one GPU that draws 100 W, and 500 W from the first arrival to the last end.
type timedCell struct {
	engines            [][]timedRequest
	duration, interval time.Duration
	marks              map[time.Duration]string // at multiples of the interval
	client             *delta.ClientReading
}

func (c timedCell) findLoad() (start, end time.Duration) {
	start = c.duration
	for _, r := range slices.Concat(c.engines...) {
		start, end = min(start, r.arrival), max(end, r.end())
	}
	return start, end
}

func (c timedCell) record(t testing.TB) *delta.Accumulator {
	setup := delta.Setup{Profiles: delta.BuiltinProfiles(), GPU: delta.GPUSetup{Devices: []delta.GPUDevice{{UUID: "G"}}}}
	for i := range c.engines {
		setup.Engines = append(setup.Engines, delta.EngineSetup{Name: fmt.Sprint("e", i)})
	}
	a, parsers := delta.NewAccumulator(setup), make([]scrape.Parser, len(c.engines))
	add := func(r delta.Reading) {
		if err := a.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	start, end := c.findLoad()
	for round, at := 0, time.Duration(0); ; round, at = round+1, min(at+c.interval, c.duration) {
		energy := uint64(100*at.Milliseconds() + 400*max(min(at, end)-start, 0).Milliseconds())
		add(delta.Reading{At: at, GPU: &delta.GPUReading{Devices: []delta.GPUSample{{EnergyMillijoules: &energy}}}})
		if at == c.duration {
			add(delta.Reading{At: at, Mark: &delta.Mark{Kind: delta.MarkStop}})
		}
		for i, requests := range c.engines {
			page, err := parsers[i].Parse([]byte(renderTimedPage(requests, at)))
			if err != nil {
				t.Fatal(err)
			}
			add(delta.Reading{At: at, Scrape: &delta.Scrape{Engine: setup.Engines[i].Name, Round: round, Page: page}})
		}
		if at == 0 {
			add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStart}})
		}
		if label, ok := c.marks[at]; ok {
			add(delta.Reading{At: at, Mark: &delta.Mark{Kind: delta.MarkPause}})
			add(delta.Reading{At: at, Mark: &delta.Mark{Kind: delta.MarkPhase, Label: label}})
		}
		if at == c.duration {
			add(delta.Reading{At: at, Client: c.client})
			add(delta.Reading{At: at, Mark: &delta.Mark{Kind: delta.MarkEnd}})
			return a
		}
	}
}
