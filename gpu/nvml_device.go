//go:build linux && cgo

package gpu

import (
	"errors"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"cellmeter/delta"
)

var errNoTotal = errors.New("the driver reports a total of 0 bytes")

// nvmlDevice is a card or a MIG slice.
type nvmlDevice struct {
	*nvmlDriver
	info      delta.GPUDevice
	own       nvml.Device // answers for memory and processes
	card      nvml.Device // answers for energy, clocks and errors
	instance  uint32      // a slice's GPU instance, or wholeCard
	oldMemory bool        // only the v1 memory call works
	events    nvml.EventSet
}

func (d *nvmlDevice) describe() delta.GPUDevice { return d.info }

// probe finds out which figures the device has, so that a missing one is never taken for a failure.
func (d *nvmlDevice) probe() {
	_, total, err := d.memory()
	if unsupported(err) {
		v2Err := err
		d.oldMemory = true
		if _, total, err = d.memory(); hasCode(err, nvml.ERROR_FUNCTION_NOT_FOUND) {
			err = v2Err
		}
	}
	switch {
	case err == nil:
		d.info.TotalBytes = total
	case errors.Is(err, errNoTotal), hasCode(err, nvml.ERROR_NOT_SUPPORTED):
		d.info.NoMemory = err.Error() + ", as on a GPU with unified memory; see host_memory"
	case unsupported(err):
		d.info.NoMemory = err.Error()
	}
	if _, err := d.energy(); unsupported(err) {
		d.info.NoEnergy = err.Error()
	}
}

func (d *nvmlDevice) watch() (blindSpots []string) {
	if _, err := d.clockReasons(); unsupported(err) {
		blindSpots = append(blindSpots, "throttling cannot be seen: "+err.Error())
	}
	if err := d.watchXIDs(); err != nil {
		blindSpots = append(blindSpots, "XID errors cannot be seen: "+err.Error())
	}
	return blindSpots
}

func (d *nvmlDevice) sample(depth Depth) (s delta.GPUSample) {
	if d.info.NoMemory == "" {
		if usage, _, err := d.memory(); err != nil {
			s.Error = err.Error()
		} else {
			s.Memory = &usage
		}
	}
	if depth >= Detail {
		d.addDetail(&s)
	}
	if depth >= Snapshot {
		var err error
		if s.Processes, err = d.processes(); err != nil {
			s.NoProcesses = err.Error()
		}
	}
	return s
}

func (d *nvmlDevice) addDetail(s *delta.GPUSample) {
	if d.info.NoEnergy == "" {
		if energy, err := d.energy(); err == nil {
			s.EnergyMillijoules = &energy
		} else if s.Error == "" && s.Memory == nil { // a device that gave its memory is not lost
			s.Error = err.Error()
		}
	}
	if reasons, err := d.clockReasons(); err == nil {
		s.ClockReasons = &reasons
	}
	s.XIDs = d.drainXIDs() // from a failing device too: they say why it fails
}

func (d *nvmlDevice) memory() (usage delta.GPUUsage, total uint64, err error) {
	if d.oldMemory {
		var m nvml.Memory
		m, err = get(d.library, symMemoryV1, d.own.GetMemoryInfo)
		usage, total = delta.GPUUsage{Used: m.Used, Free: m.Free, WithReserved: true}, m.Total
	} else {
		var m nvml.Memory_v2
		m, err = get(d.library, symMemoryV2, d.own.GetMemoryInfo_v2)
		usage, total = delta.GPUUsage{Used: m.Used, Free: m.Free}, m.Total
	}
	if err == nil && total == 0 {
		err = errNoTotal
	}
	return usage, total, err
}

func (d *nvmlDevice) energy() (uint64, error) {
	return get(d.library, symEnergy, d.card.GetTotalEnergyConsumption)
}

func (d *nvmlDevice) clockReasons() (uint64, error) {
	reasons, err := get(d.library, symClockEvents, d.card.GetCurrentClocksEventReasons)
	if hasCode(err, nvml.ERROR_FUNCTION_NOT_FOUND) {
		return get(d.library, symClockThrottles, d.card.GetCurrentClocksThrottleReasons) // its older name
	}
	return reasons, err
}
