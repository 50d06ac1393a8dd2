//go:build linux && cgo

package delta_test

import (
	"fmt"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/gpu"
	fake "cellmeter/internal/testrig/fakenvml"
)

func gibField(key string, gib uint64) string { return fmt.Sprintf("%q:%d", key, gib*fake.GiB) }

func TestGPUPeaksAreOfTheWorstDeviceAndIncludeSettling(t *testing.T) {
	cards := fake.Cards(2)
	c := beginGPUCell(t, cards)
	c.change(0, func(d *fake.Device) { d.Used, d.EnergyMillijoules = 60*fake.GiB, 1_250_500 })
	c.change(1, func(d *fake.Device) {
		d.Used, d.Free, d.EnergyMillijoules = 20*fake.GiB, new(uint64(fake.GiB)), 1_100_000
	})
	c.read(gpu.Snapshot, 1)
	c.Stop()
	c.wantBasis(c.Memory().Basis, delta.Estimated, "2 samples")
	c.change(0, func(d *fake.Device) { d.Used, d.EnergyMillijoules, d.ClockReasons = 70*fake.GiB, 9_000_000, 4 })
	c.read(gpu.Memory, 7)
	c.change(0, func(d *fake.Device) { d.Used = 2 * fake.GiB })
	c.read(gpu.Snapshot, 1)

	c.wantBasis(c.Memory().Basis, delta.Measured, "")
	c.wantJSON(c.Memory(), gibField("peak_used_bytes", 70)+","+gibField("min_free_bytes", 1),
		gibField("before_used_bytes", 1)+","+gibField("after_used_bytes", 2), "sampled every 50ms", "leaves out reserved")
	c.wantJSON(c.Memory(cards[1].UUID), `{`+gibField("peak_used_bytes", 20))
	c.wantJSON(c.Energy(), `"measured"`, `"value":350.5}`)
	c.wantJSON(c.Energy(cards[1].UUID), `"value":100}`)
	c.wantBasis(c.Memory("GPU-other").Basis, delta.NotCollected, "none of the engine's")
	c.wantBasis(c.Energy("GPU-other", cards[0].UUID).Basis, delta.Partial, "leaves out some")
	c.wantFindings()
}

func TestGPUWithUnifiedMemoryReportsTheRest(t *testing.T) {
	for reason, unify := range map[string]func(*fake.Device){
		"not supported": func(d *fake.Device) { d.Faults[fake.Memory] = fake.NotSupported },
		"total of 0":    func(d *fake.Device) { d.Total = 0 },
	} {
		t.Run(reason, func(t *testing.T) {
			cards := fake.Cards(2)
			unify(&cards[0])
			c := beginGPUCell(t, cards)
			c.change(0, func(d *fake.Device) { d.EnergyMillijoules += 7000 })
			c.read(gpu.Memory, 10)
			c.end()
			unified := c.Memory(cards[0].UUID)
			c.wantBasis(unified.Basis, delta.NotCollected, reason)
			if unified.Observation != nil || c.failed != 0 {
				t.Errorf("got %+v and %d failed readings", unified.Observation, c.failed)
			}
			c.wantBasis(c.Memory().Basis, delta.Partial, "unified memory")
			c.wantJSON(c.Memory(), `"peak_used_bytes":null,"min_free_bytes":null`)
			c.wantJSON(c.Energy(), `"measured"`, `"value":7}`)
			c.wantFindings()
		})
	}
}

func TestGPUSlicesStandInForTheirCard(t *testing.T) {
	cards := fake.Cards(1)
	cards[0].Faults = fake.Faults{fake.Memory: fake.NoPermission, fake.Processes: fake.NoPermission}
	cards[0].Slices = []fake.Device{
		{UUID: "MIG-a", Total: 10 * fake.GiB, Used: 3 * fake.GiB},
		{UUID: "MIG-hidden", Faults: fake.Always(fake.NoPermission)},
		{UUID: "MIG-b", Total: 20 * fake.GiB, Used: fake.GiB},
	}
	c := beginGPUCell(t, cards)
	c.change(0, func(d *fake.Device) { d.EnergyMillijoules, d.Slices[2].XIDs = 1_040_000, []uint64{31} })
	c.read(gpu.Memory, 10)
	c.end()
	c.wantBasis(c.Memory().Basis, delta.Measured, "")
	c.wantJSON(c.Memory(), `{`+gibField("peak_used_bytes", 3)+","+gibField("min_free_bytes", 7), `"uuid":"MIG-a"`, `"uuid":"MIG-b"`)
	c.wantBasis(c.Energy().Basis, delta.Estimated, "whole card")
	c.wantJSON(c.Energy(), `"value":40,"max":40}`)
	c.wantFindings("gpu_error: GPU 0:2 (MIG-b) raised XID 31")
}

func TestGPULostAfterFiveSamplesWhileAnotherGoesOn(t *testing.T) {
	for reason, fault := range map[string]fake.Fault{"unknown error": fake.UnknownError, "did not answer": fake.Hang} {
		t.Run(reason, func(t *testing.T) {
			cards := fake.Cards(2)
			c := beginGPUCell(t, cards, func(o *gpu.Options) { o.Timeout = time.Second })
			c.change(0, func(d *fake.Device) { d.EnergyMillijoules += 5000 })
			c.read(gpu.Detail, 4)
			c.change(0, func(d *fake.Device) { d.Faults, d.Used = fake.Always(fault), 79*fake.GiB })
			c.change(1, func(d *fake.Device) { d.Used = 9 * fake.GiB })
			c.read(gpu.Memory, 10)
			c.end()
			c.wantBasis(c.Memory().Basis, delta.Partial, "GPU 0 gave 5 of 17 samples")
			c.wantJSON(c.Memory(), `{`+gibField("peak_used_bytes", 9), `"after_used_bytes":null,`+gibField("peak_used_bytes", 1))
			c.wantBasis(c.Memory(cards[1].UUID).Basis, delta.Measured, "")
			c.wantJSON(c.Energy(), `"estimated"`, `"value":5,"min":5}`)
			c.wantFindings("gpu_lost: from 250ms on")
			c.wantJSON(c.Findings(), reason)
			if c.failed != 12 {
				t.Errorf("%d readings failed, want 12", c.failed)
			}
		})
	}
}

func TestGPUThatAnswersAgainKeepsItsEnergy(t *testing.T) {
	c := beginGPUCell(t, fake.Cards(1))
	c.change(0, func(d *fake.Device) { d.Total = 0 })
	c.read(gpu.Memory, 2)
	c.change(0, func(d *fake.Device) { d.Total, d.EnergyMillijoules = 80*fake.GiB, 1_003_000 })
	c.read(gpu.Memory, 10)
	c.end()
	c.wantBasis(c.Memory().Basis, delta.Estimated, "13 of 15")
	c.wantJSON(c.Energy(), `"measured"`, `"value":3}`)
	c.wantFindings("gpu_lost: 2 samples and then answered again")
}

func TestGPUThatCannotBeOpened(t *testing.T) {
	cards := fake.Cards(3)
	cards[0].Faults[fake.Handle], cards[1].Faults[fake.Handle] = fake.NoPermission, fake.GPULost
	c := beginGPUCell(t, cards)
	c.end()
	c.wantBasis(c.Memory().Basis, delta.Partial, "GPU 1 could not be opened")
	c.wantFindings("gpu_lost: GPU 1 could not be opened")
}

func TestGPUFiguresWithoutADriver(t *testing.T) {
	c := beginGPUCell(t, nil, func(o *gpu.Options) { o.LibraryPath += ".absent" })
	c.end()
	c.wantBasis(c.Memory().Basis, delta.NotCollected, "was not found")
	c.wantBasis(c.Energy().Basis, delta.NotCollected, "was not found")
	c.wantFindings()
}

func TestGPUSnapshotsInSeparateProcesses(t *testing.T) {
	for name, test := range map[string]struct {
		change         func(*fake.Script)
		memory, energy string
		findings       []string
	}{
		"renumbered": {func(s *fake.Script) {
			s.Devices[0].Used, s.Devices[0].EnergyMillijoules = 5*fake.GiB, 1_008_000
			s.Devices = []fake.Device{fake.Cards(2)[1], s.Devices[0]}
		}, gibField("after_used_bytes", 5), `"value":8}`, nil},
		"reloaded": {func(s *fake.Script) { s.Devices[0].EnergyMillijoules = 2000 }, "2 samples", `"value":2,"min":2}`, nil},
		"upgraded": {func(s *fake.Script) { s.Driver, s.Devices[0].EnergyMillijoules = "1000.0", 1_001_000 }, "2 samples", `"value":1001,"min":1001}`, nil},
		"replaced": {func(s *fake.Script) { s.Devices[0].UUID = "GPU-new" }, `"after_used_bytes":null`, `"not_collected"`, []string{"gpu_lost: no longer lists it"}},
		"unloaded": {func(s *fake.Script) { s.Faults[fake.Init] = fake.DriverNotLoaded }, `"partial"`, `"not_collected"`, []string{"gpu_lost: is not loaded"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := beginGPUCell(t, fake.Cards(1))
			c.resume(test.change)
			c.read(gpu.Snapshot, 1)
			c.Stop()
			c.wantJSON(c.Memory(), test.memory, gibField("before_used_bytes", 1))
			c.wantJSON(c.Energy(), test.energy)
			c.wantFindings(test.findings...)
		})
	}
}
