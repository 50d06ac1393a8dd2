package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/fakecgroup"
	"cellmeter/internal/testrig/fakenvml"
	"cellmeter/internal/testrig/scripted"
)

func TestLiveCellGivesTheTelemetryOfTheServingComparison(t *testing.T) {
	text, err := os.ReadFile(testrig.Shared(t, "reference", "serving-comparison.json"))
	if err != nil {
		t.Fatal(err)
	}
	// The reference has this project's names and, but for one metric, its shapes.
	type metrics struct {
		delta.Metrics
		Unlike json.RawMessage `json:"runtime_model_load_memory"`
	}
	var reference struct {
		Coverage struct {
			Cells map[string]struct{ Metrics metrics }
		} `json:"metrics_coverage"`
		Supplementals struct{ Cells map[string]metrics } `json:"private_campaign_supplementals"`
	}
	if err := json.Unmarshal(text, &reference); err != nil || len(reference.Coverage.Cells) != 2 {
		t.Fatalf("%d cells, %v", len(reference.Coverage.Cells), err)
	}
	for name, cell := range reference.Coverage.Cells {
		t.Run(name, func(t *testing.T) {
			want, more := cell.Metrics.Metrics, reference.Supplementals.Cells[name]
			want.QueueWaitingByReason, want.EnginePhaseHistograms = more.QueueWaitingByReason, more.EnginePhaseHistograms
			got := recordScriptedSources(newUser(t), want)
			if diff := cmp.Diff(telemetry(want), telemetry(got)); diff != "" {
				t.Errorf("-reference +recorded:\n%s", diff)
			}
			if host := got.HostMemory.Observation; host.HostAvailableBytes == nil || host.Accounting == "" || got.GPUMemory.Observation.Accounting == "" {
				t.Errorf("MemAvailable or an accounting is missing: %+v", host)
			}
		})
	}
}

// telemetry lists what the reference and a recording can share. MemAvailable is this machine's own.
func telemetry(m delta.Metrics) []string {
	gpu, host, admission := m.GPUMemory.Observation, m.HostMemory.Observation, m.AdmissionStatus.Observation
	lines := []string{
		fmt.Sprintln("admission", m.AdmissionStatus.Status, admission.RefusedRequests, admission.Preemptions, admission.OOMs),
		fmt.Sprintln("OOM", m.OOMStatus.Status, m.OOMStatus.Value),
		fmt.Sprintln("GPU", m.GPUMemory.Status, *gpu.PeakUsedBytes, *gpu.MinFreeBytes),
		fmt.Sprintln("host", m.HostMemory.Status, *host.CgroupCurrentBytes, *host.CgroupPeakBytes, *host.CgroupLimitBytes),
		fmt.Sprintln("concurrency", m.Concurrency.Status, m.Concurrency.Observation.EngineMax),
		fmt.Sprintln("KV", m.KVCacheTokens.Status, m.KVCacheTokens.Value),
		fmt.Sprintln("waiting", m.QueueWaitingByReason.Status, m.QueueWaitingByReason.Value),
	}
	for _, phase := range []string{"request_queue", "request_prefill", "request_decode"} {
		h := m.EnginePhaseHistograms.Value[phase]
		lines = append(lines, fmt.Sprintf("%s %s %v %.9f %v", phase, m.EnginePhaseHistograms.Status, h.Count, h.Sum.Float64(), h.Buckets))
	}
	return lines
}

func recordScriptedSources(u *user, want delta.Metrics) delta.Metrics {
	state, gpu, host := vllm{KVTokens: int(want.KVCacheTokens.Value.Float64())}, want.GPUMemory.Observation, want.HostMemory.Observation
	cards := fakenvml.Cards(2)
	cards[0].Total, cards[1].Total = 96*fakenvml.GiB, 96*fakenvml.GiB
	engine, driver, cgroup := scripted.Start(u.t, state.Page()), fakenvml.New(u.t, fakenvml.Script{Devices: cards}), fakecgroup.New(u.t)
	cgroup.SetLimit(*host.CgroupLimitBytes)
	u.env = driver.Env()
	u.record("c", only(engine.URL, "--gpu", "all", "--cgroup", cgroup.Dir, "--host-interval", "5ms"), func() {
		cgroup.Use(*host.CgroupPeakBytes, 0)
		driver.Update(func(s *fakenvml.Script) { s.Devices[1].Used, s.Devices[1].Free = *gpu.PeakUsedBytes, gpu.MinFreeBytes })
		state.Running, state.Waiting = int(want.Concurrency.Observation.EngineMax.Float64()), int(want.QueueWaitingByReason.Value["capacity"].Float64())
		engine.Show(state.Page(), 15)
		goal := driver.Calls(fakenvml.Memory) + 80
		scripted.Await(u.t, "GPU samples", func() bool { return driver.Calls(fakenvml.Memory) >= goal })

		cgroup.Use(*host.CgroupCurrentBytes, 0)
		driver.Update(func(s *fakenvml.Script) { s.Devices[1].Used, s.Devices[1].Free = fakenvml.GiB, nil })
		phases := want.EnginePhaseHistograms.Value
		state.Queue, state.Prefill, state.Decode = observations(phases["request_queue"]), observations(phases["request_prefill"]), observations(phases["request_decode"])
		state.Running, state.Waiting, state.Requests = 0, 0, len(state.Queue)
		engine.Set(state.Page())
	}).exits(0)
	return u.decodedSummary("c").Metrics
}

// observations makes up requests with a histogram's buckets and sum: each lies equally far into its bucket.
func observations(h delta.Histogram) (seconds []float64) {
	var widths []float64
	low, lows, allWidths := 0.0, 0.0, 0.0
	for _, bucket := range h.Buckets {
		high, _ := strconv.ParseFloat(bucket.LE, 64)
		for len(seconds) < int(bucket.Count.Float64()) {
			seconds, widths = append(seconds, low), append(widths, high-low)
			lows, allWidths = lows+low, allWidths+high-low
		}
		low = high
	}
	for i := range seconds {
		seconds[i] += widths[i] * (h.Sum.Float64() - lows) / allWidths
	}
	return seconds
}
