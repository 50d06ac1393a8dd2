// Package gpu reads NVIDIA GPUs through NVML.
//
// The driver is never trusted. Each function is looked up before it is called,
// a call that does not return is abandoned, and each device fails alone.
// Without a driver, or in a build without cgo, a [Monitor] still works and its
// setup says why it has no devices.
package gpu

import (
	"cmp"
	"time"

	"cellmeter/delta"
)

// DefaultTimeout is how long a reading waits for the driver unless [Options] says otherwise.
const DefaultTimeout = 2 * time.Second

// Options says which devices to monitor, and how.
type Options struct {
	Selection Selection
	// LibraryPath replaces libnvidia-ml.so.1. The first library that a process loads serves it for good.
	LibraryPath string
	// Timeout limits a reading. Starting the driver, and then finding its devices, may each take five times as long.
	Timeout time.Duration
	// Engines names the cell's engines.
	Engines []string
	// Owner tells whose process pid is: an engine's, nobody's in this cell ("", true), or that it cannot be
	// told ("", false). It is nil when the engines' processes are not known. Only Open and Read call it,
	// on their caller's goroutine.
	Owner func(pid int) (engine string, known bool)
}

func (o Options) timeout() time.Duration { return cmp.Or(o.Timeout, DefaultTimeout) }

func (o Options) attribute(processes []delta.GPUProcess) {
	if o.Owner == nil {
		return
	}
	for i, p := range processes {
		engine, known := o.Owner(p.PID)
		processes[i].Engine, processes[i].Foreign = engine, known && engine == ""
	}
}

// Depth is how much a reading asks of the driver. Each depth includes those before it.
type Depth int

// The depths, cheapest first.
const (
	Memory   Depth = iota // one call for each device
	Detail                // adds energy, clock reasons and XID errors
	Snapshot              // adds the process lists, which hold a driver lock
)

// Monitor reads a fixed set of devices. It is for one goroutine at a time.
type Monitor struct {
	options Options
	setup   delta.GPUSetup
	session *session
	devices []device // in the order of setup.Devices
	lanes   *lanes   // one for each device
}

// Setup describes the devices that are read, or why there are none.
func (m *Monitor) Setup() delta.GPUSetup { return m.setup }

// Read samples every device, and returns nil when there are none. It waits no longer than the timeout.
// A device whose call has not returned is not asked again until it does: its samples fail at once.
func (m *Monitor) Read(depth Depth) *delta.GPUReading {
	devices := m.devices
	if len(devices) == 0 {
		return nil
	}
	reading := &delta.GPUReading{Devices: make([]delta.GPUSample, len(devices))}
	answers := ask(m.lanes, func(i int) (delta.GPUSample, error) { return devices[i].sample(depth), nil })
	for i, answer := range answers {
		if answer.err != nil {
			answer.value.Error = answer.err.Error()
		}
		m.options.attribute(answer.value.Processes)
		reading.Devices[i] = answer.value
	}
	if depth == Snapshot {
		reading.Driver = m.session.version
	}
	return reading
}

// Close lets go of the driver, and never waits longer than the timeout. After it, Read returns nil.
func (m *Monitor) Close() {
	if m.lanes != nil {
		m.lanes.close()
	}
	if m.session != nil {
		m.session.close(m.options.timeout())
	}
	m.session, m.devices, m.lanes = nil, nil, nil
}
