package delta

import (
	"strings"
	"testing"
)

func TestGPUAccountingNamesTheMemoryCall(t *testing.T) {
	f := newGPUFold(GPUSetup{Devices: []GPUDevice{{UUID: "GPU-a"}}})
	for _, step := range []struct {
		withReserved bool
		want         string
	}{{true, "snapshots only; used includes reserved memory (NVML v1)"}, {false, "in some samples"}} {
		f.add(0, &GPUReading{Devices: []GPUSample{{Memory: &GPUUsage{Used: 1, WithReserved: step.withReserved}}}})
		if got := f.memory(nil).Observation.Accounting; !strings.Contains(got, step.want) {
			t.Errorf("accounting is %q, want %q in it", got, step.want)
		}
	}
}

func TestGPUEnergyOfSomeDevicesIsALowerBound(t *testing.T) {
	f := newGPUFold(GPUSetup{Devices: []GPUDevice{{}, {Index: 1, NoEnergy: "too old"}, {Index: 2, NoEnergy: "too old"}}})
	for _, counter := range []uint64{1000, 3000} {
		// Damaged evidence may hold fewer samples than there are devices.
		f.add(0, &GPUReading{Devices: []GPUSample{{EnergyMillijoules: &counter}}})
	}
	got := f.energy(nil, loadWindow{visible: true})
	if got.Status != Partial || got.Reason != "GPU 1, GPU 2: too old" || *got.Min != Float(2) || got.Max != nil {
		t.Errorf("got %+v", got)
	}
}
