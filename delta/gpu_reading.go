package delta

import (
	"fmt"
	"slices"
	"time"
)

// GPUSetup is what is known of a cell's GPUs before its first reading.
type GPUSetup struct {
	Devices     []GPUDevice `json:"devices,omitempty"`
	Unavailable string      `json:"unavailable,omitempty"` // why Devices is empty
	Driver      string      `json:"driver,omitempty"`      // the driver's version
	// Unreachable says, for each GPU that was wanted and could not be opened, why not.
	Unreachable []string `json:"unreachable,omitempty"`
	// EngineDevices holds the UUIDs of the devices on which each engine had a process, selected or not.
	// An engine that was found on none has no entry.
	EngineDevices map[string][]string `json:"engine_devices,omitempty"`
	// EnginesLocated is true when every engine of the cell is in EngineDevices.
	EnginesLocated bool `json:"engines_located,omitempty"`
	// Notes tell how the devices were chosen and what cannot be seen on them.
	Notes    []string      `json:"notes,omitempty"`
	Interval time.Duration `json:"interval_ns,omitempty"` // 0 means snapshots only
}

// GPUDevice is a whole card or one MIG slice.
type GPUDevice struct {
	Index      int       `json:"index"` // the card's, as nvidia-smi numbers them
	UUID       string    `json:"uuid"`
	Name       string    `json:"name,omitempty"`
	Slice      *GPUSlice `json:"mig,omitempty"`
	TotalBytes uint64    `json:"total_bytes,omitempty"` // 0 when unknown
	NoMemory   string    `json:"no_memory,omitempty"`   // why it has no memory figures
	NoEnergy   string    `json:"no_energy,omitempty"`   // why it has no energy counter
}

// GPUSlice places a MIG slice on its card.
type GPUSlice struct {
	Index    int    `json:"index"`
	CardUUID string `json:"card_uuid"`
}

// String names the device as --gpu does: "GPU 0", or "GPU 0:1" for a MIG slice.
func (d GPUDevice) String() string {
	if d.Slice != nil {
		return fmt.Sprintf("GPU %d:%d", d.Index, d.Slice.Index)
	}
	return fmt.Sprintf("GPU %d", d.Index)
}

// GPUReading is one sample of every selected device.
type GPUReading struct {
	Devices []GPUSample `json:"devices"`          // in the order of GPUSetup.Devices
	Driver  string      `json:"driver,omitempty"` // the driver's version, in snapshots
}

// GPUSample is what one device answered. A part that was not asked for, or not given, is nil.
type GPUSample struct {
	Memory *GPUUsage `json:"memory,omitempty"`
	// EnergyMillijoules counts from the loading of the driver. Like ClockReasons, it is the whole card's.
	EnergyMillijoules *uint64      `json:"energy_mj,omitempty"`
	ClockReasons      *uint64      `json:"clock_reasons,omitempty"` // NVML's bit mask
	XIDs              []uint64     `json:"xids,omitempty"`          // raised since they were last read
	Processes         []GPUProcess `json:"processes,omitempty"`
	NoProcesses       string       `json:"no_processes,omitempty"` // why a snapshot has no process list
	Error             string       `json:"error,omitempty"`        // why the device gave less than it should
}

// GPUUsage is a device's memory at one moment, in bytes.
type GPUUsage struct {
	Used uint64 `json:"used"`
	Free uint64 `json:"free"`
	// WithReserved is true when Used includes the driver's own reserve, as on drivers before 510.
	WithReserved bool `json:"with_reserved,omitempty"`
}

// GPUProcess is a process with a context on a device.
// With neither Engine nor Foreign set, its owner could not be told.
type GPUProcess struct {
	PID       int     `json:"pid"`
	UsedBytes *uint64 `json:"used_bytes,omitempty"`
	Engine    string  `json:"engine,omitempty"`
	Foreign   bool    `json:"foreign,omitempty"`
}

func (r *GPUReading) failed() bool {
	return slices.ContainsFunc(r.Devices, func(s GPUSample) bool { return s.Error != "" })
}
