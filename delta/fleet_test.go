package delta_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

// fleetHost scripts one host, whose one engine is on its own localhost:8000.
type fleetHost struct {
	name, machine string
	gpus          []string // UUIDs; each uses 1 J in each step
	gpuUsed       uint64
	cgroup        string
	memory, kills int64
	steps         []any // a scripted.VLLM is a scrape; a string, the mark of that phase
}

func (h fleetHost) record(t *testing.T) delta.FleetHost {
	t.Helper()
	setup := delta.Setup{
		Profiles: delta.BuiltinProfiles(), Engines: []delta.EngineSetup{{Name: "engine", Endpoint: "127.0.0.1:8000/metrics"}},
		Host: delta.HostSetup{BootID: h.machine, Cgroups: []delta.CgroupSetup{{Dir: h.cgroup, Version: 2, Engines: []string{"engine"}}}},
	}
	for i, uuid := range h.gpus {
		setup.GPU.Devices = append(setup.GPU.Devices, delta.GPUDevice{Index: i, UUID: uuid})
	}
	a, step := delta.NewAccumulator(setup), 0
	add := func(r delta.Reading) {
		r.At = time.Duration(step) * time.Second
		if err := a.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	for i, event := range h.steps {
		if label, isMark := event.(string); isMark {
			add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkPhase, Label: label}})
			continue
		}
		page, err := new(scrape.Parser).Parse([]byte(event.(scripted.VLLM).Page()))
		if err != nil {
			t.Fatal(err)
		}
		step += min(i, 1)
		add(delta.Reading{Scrape: &delta.Scrape{Engine: "engine", Round: step, Page: page}})
		sample := delta.GPUSample{Memory: &delta.GPUUsage{Used: h.gpuUsed, Free: 100 - h.gpuUsed}, EnergyMillijoules: new(uint64(1000 * step))}
		add(delta.Reading{GPU: &delta.GPUReading{Devices: slices.Repeat([]delta.GPUSample{sample}, len(h.gpus))}})
		detail := &delta.CgroupDetail{Limits: []delta.CgroupLimit{{Dir: h.cgroup, Bytes: 2 * h.memory}}}
		add(delta.Reading{Host: &delta.HostReading{
			Available: new(h.memory * 10), Cgroups: []delta.CgroupReading{{Current: h.memory, Kills: new(h.kills * int64(min(i, 1))), Detail: detail}},
		}})
		if i == 0 {
			add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStart}})
		}
	}
	add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStop}})
	add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkEnd}})
	return delta.FleetHost{Name: h.name, Engines: []string{"engine"}, Readings: a}
}

func fleetOf(t *testing.T, hosts ...fleetHost) (f delta.Fleet) {
	for _, h := range hosts {
		f.Hosts = append(f.Hosts, h.record(t))
	}
	return f
}

// serving is an engine that is seen with some requests running, and then has finished them.
func serving(requests int) []any {
	steps := []any{scripted.VLLM{}}
	for range 10 {
		steps = append(steps, scripted.VLLM{Running: requests})
	}
	return append(steps, scripted.VLLM{Requests: requests, Generated: 10 * requests, Decode: slices.Repeat([]float64{2}, requests)})
}

func fleetFinds(t *testing.T, s delta.Summary, code delta.Code, engine, text string) {
	t.Helper()
	if !slices.ContainsFunc(s.Findings, func(f delta.Finding) bool {
		return f.Code == code && f.Engine == engine && strings.Contains(f.Message, text)
	}) {
		t.Errorf("no %s finding on %q says %q: %+v", code, engine, text, s.Findings)
	}
}

func TestFleetLeavesOutOneHostsWaitForAnother(t *testing.T) {
	work := []any{scripted.VLLM{Running: 4}, scripted.VLLM{Requests: 4}}
	waiting := []any{scripted.VLLM{}, scripted.VLLM{}, scripted.VLLM{}}
	f := fleetOf(t,
		fleetHost{name: "early", machine: "1", steps: slices.Concat(waiting, []any{"measured"}, waiting, work)},
		fleetHost{name: "late", machine: "2", steps: slices.Concat([]any{scripted.VLLM{}, "measured"}, work)})
	f.Hosts = append(f.Hosts, delta.FleetHost{Name: "lost", Engines: []string{"engine"}})
	scripted.Holds(t, f.Summary(), `{"duration_seconds": 2, "phases": [{"duration_seconds": 2}],
		"engines": {"early/engine": {"metrics": {"requests_per_second": {"value": 2}}}}}`)
}

func TestFleetAddsCountsAndKeepsTheWorstMemory(t *testing.T) {
	f := fleetOf(t,
		fleetHost{name: "a", machine: "1", gpus: []string{"A0", "A1"}, gpuUsed: 40, cgroup: "vllm", memory: 7, kills: 1, steps: serving(3)},
		fleetHost{name: "b", machine: "2", gpus: []string{"B0"}, gpuUsed: 60, cgroup: "vllm", memory: 5, kills: 2, steps: serving(5)})
	f.Expect.Requests = new(int64(8))
	s := f.Summary()
	scripted.Holds(t, s, `{"valid": true, "duration_seconds": 11, "expectations": [{"outcome": "matched"}],
		"metrics": {
			"requests": {"status": "measured", "value": 8}, "generated_tokens": {"value": 80}, "kv_cache_tokens": {"value": 131072},
			"engine_phase_histograms": {"value": {"request_decode": {"count": 8, "sum": 16}}},
			"concurrency": {"status": "estimated", "observation": {"engine_max": 8}},
			"gpu_energy_joules": {"status": "estimated", "value": 30, "min": 27, "max": 33}, "oom_status": {"observation": {"host_kills": 3}},
			"gpu_memory": {"observation": {"peak_used_bytes": 60, "min_free_bytes": 40, "devices": [{"uuid": "A0"}, {"uuid": "A1"}, {"uuid": "B0", "host": "b"}]}},
			"host_memory": {"observation": {"cgroup_peak_bytes": 7, "cgroup_limit_bytes": 14, "host_available_bytes": 50}}},
		"engines": {
			"a/engine": {"kind": "vllm", "metrics": {"requests": {"value": 3}, "concurrency": {"status": "measured"}, "gpu_energy_joules": {"value": 20}}},
			"b/engine": {"native_counter_deltas": {"vllm:generation_tokens_total{engine=\"0\",model_name=\"m\"}": 50}}},
		"sampling": {"engine/a/engine": {"samples": 12}, "gpu/b": {"samples": 12}, "host/b": {"samples": 12}}}`)
	if reason := s.Metrics.Concurrency.Reason; !strings.Contains(reason, "upper bound") || !strings.Contains(reason, "5 running") {
		t.Errorf("the peak's reason is %q", reason)
	}
	fleetFinds(t, s, delta.OOM, "", "b: OOM kills in the engine's cgroup: 2")
}

func TestFleetPeakIsExactWhenOneHostHadAllTheLoad(t *testing.T) {
	s := fleetOf(t, fleetHost{name: "a", steps: serving(3)}, fleetHost{name: "b", steps: serving(0)}).Summary()
	scripted.Holds(t, s.Metrics.Concurrency, `{"status": "measured", "observation": {"engine_max": 3}}`)
}

func TestFleetCountsWhatTwoDaemonsShareOnce(t *testing.T) {
	a := fleetHost{name: "a", machine: "1", gpus: []string{"G0", "G1"}, cgroup: "vllm", memory: 5, kills: 1, steps: serving(10)}
	b := a
	b.name = "b"
	s := fleetOf(t, a, b).Summary()
	scripted.Holds(t, s, `{"valid": false, "metrics": {"requests": {"value": 10}, "concurrency": {"observation": {"engine_max": 10}},
		"gpu_energy_joules": {"value": 20, "max": 22}, "oom_status": {"observation": {"host_kills": 1}}}}`)
	fleetFinds(t, s, delta.DuplicateEngine, "b/engine", "same engine as a/engine")

	// Two containers of one machine each have a localhost:8000.
	b.steps, b.gpus = serving(4), []string{"G1", "G2"}
	scripted.Holds(t, fleetOf(t, a, b).Summary(), `{"valid": true, "metrics": {"requests": {"value": 14},
		"gpu_energy_joules": {"status": "estimated", "min": null, "max": 44}}}`)

	// So do two machines, whose engines are under equal load.
	b.steps, b.machine = a.steps, "2"
	scripted.Holds(t, fleetOf(t, a, b).Summary(), `{"valid": true, "metrics": {"requests": {"value": 20}}}`)
}

func TestFleetWithALostHostHasPartialTotals(t *testing.T) {
	steps := slices.Insert(serving(3), 1, any("measured"))
	f := fleetOf(t, fleetHost{name: "a", gpus: []string{"A0"}, memory: 5, steps: steps})
	f.Hosts = slices.Insert(f.Hosts, 0, delta.FleetHost{Name: "gone", Engines: []string{"engine"}, Lost: "connection refused"})
	f.Expect.Requests = new(int64(8))
	s := f.Summary()
	scripted.Holds(t, s, `{"valid": false, "expectations": [{"outcome": "consistent"}],
		"metrics": {"requests": {"status": "partial", "value": 3, "min": 3, "max": null, "reason": "gone/engine: its host was lost"},
			"preemptions": {"status": "partial"}, "gpu_memory": {"status": "partial"}, "host_memory": {"status": "partial"}, "gpu_energy_joules": {"status": "partial"},
			"admission_status": {"observation": {"preemptions": null, "ooms": null}}},
		"phases": [{"label": "measured", "metrics": {"requests": {"status": "partial", "value": 3}}}],
		"engines": {"a/engine": {"metrics": {"requests": {"status": "measured"}}}, "gone/engine": {"kind": "unknown", "metrics": {"requests": {"status": "not_collected", "value": null}}}}}`)
	fleetFinds(t, s, delta.EngineLost, "gone/engine", "the host gone was lost")
}

func TestFleetMergesPhasesByLabel(t *testing.T) {
	done := func(n int) scripted.VLLM { return scripted.VLLM{Requests: n, Generated: n} }
	f := fleetOf(t,
		fleetHost{name: "a", steps: []any{done(0), "warmup", done(1), "measured", done(5), "extra", done(6)}},
		fleetHost{name: "b", steps: []any{done(0), done(2), "warmup", done(4), "measured", done(11)}})
	f.Phase, f.Expect.Requests = "measured", new(int64(11))
	scripted.Holds(t, f.Summary(), `{"metrics": {"requests": {"value": 17}}, "expectations": [{"outcome": "matched"}], "phases": [
		{"label": "unmarked", "metrics": {"requests": {"status": "measured", "value": 2}}},
		{"label": "warmup", "metrics": {"requests": {"status": "measured", "value": 3}}},
		{"label": "measured", "metrics": {"requests": {"value": 11}}, "engines": {"b/engine": {"metrics": {"requests": {"value": 7}}}}},
		{"label": "extra", "metrics": {"requests": {"status": "partial", "value": 1}}}]}`)
	f.Hosts[1].MissedMark = "extra"
	fleetFinds(t, f.Summary(), delta.Mismatch, "", `b: the mark "extra"`)
}

func TestFleetKeepsManyPhasesSparse(t *testing.T) {
	steps := []any{scripted.VLLM{}}
	for i := range 20 {
		steps = append(steps, string(rune('a'+i)), scripted.VLLM{Requests: i + 1, Generated: i + 1})
	}
	s := fleetOf(t, fleetHost{name: "a", machine: "1", steps: steps}, fleetHost{name: "b", machine: "2", steps: steps}).Summary()
	scripted.Holds(t, s.Phases[19], `{"sparse": true, "metrics": {"requests": {"status": "measured", "value": 2}, "concurrency": null},
		"engines": {"b/engine": {"metrics": {"requests": {"value": 1}, "concurrency": null}}}}`)
}

func TestFleetReconcilesResultsWithTheTotalAndEachWorker(t *testing.T) {
	f := fleetOf(t, fleetHost{name: "a", steps: serving(3)}, fleetHost{name: "b", steps: serving(5)})
	f.Client = &delta.ClientReading{
		Totals: delta.ClientTotals{Completed: 8, Refused: 2}, Workers: map[string]delta.ClientTotals{"a": {Completed: 3}, "b/engine": {Completed: 5}},
	}
	s := f.Summary()
	scripted.Holds(t, s, `{"valid": true, "expectations": [{"metric": "requests", "outcome": "matched"}, {"metric": "refused_requests"},
		{"engine": "a/engine", "outcome": "matched"}, {"engine": "b/engine", "outcome": "matched"}]}`)
	fleetFinds(t, s, delta.Refused, "", ": 2.")

	f.Client.Workers = map[string]delta.ClientTotals{"a": {Completed: 4}, "b": {Completed: 4}, "engine": {}}
	s = f.Summary()
	fleetFinds(t, s, delta.Mismatch, "b/engine", "counted 5: 1 more")
	fleetFinds(t, s, delta.BadResults, "", "no engine of this cell (engine)")
}
