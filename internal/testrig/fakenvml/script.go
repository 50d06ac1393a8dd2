package fakenvml

import "fmt"

// Sizes in bytes.
const (
	MiB = 1 << 20
	GiB = 1 << 30
)

// Script is everything that the library answers. A process sees the list of devices as it was when
// it started the driver, so change their order only between processes.
type Script struct {
	Driver  string // the version
	Devices []Device
	Faults  Faults // for Init and Shutdown, and for every device without a fault of its own
}

// Device is a card, or one of a card's Slices.
type Device struct {
	UUID, Name            string
	Total, Reserved, Used uint64
	Free                  *uint64 // nil means what Reserved and Used leave of Total
	EnergyMillijoules     uint64
	ClockReasons          uint64
	Processes             []Process
	XIDs                  []uint64 // append to raise one; on a slice, it concerns that slice alone
	Slices                []Device // any turns MIG on
	Faults                Faults
}

// Process has a context on a device.
type Process struct {
	PID  int
	Used uint64
	Kind Kind
	Name string
}

// Kind says which of NVML's lists holds a process.
type Kind uint64

// The kinds of process.
const (
	Compute Kind = iota
	Graphics
	MPS
)

// Call is a group of NVML functions that fail, and are counted, together.
type Call int

// The groups of functions.
const (
	Init Call = iota
	Shutdown
	Handle
	Memory
	Energy
	Clocks
	Processes
	Events // registering for them
	callCount
)

// Fault is what a call does in place of succeeding: an NVML return code, or Hang.
type Fault int64

// Common faults.
const (
	Hang            Fault = -1 // blocks until the fault is lifted or the test ends
	NotSupported    Fault = 3
	NoPermission    Fault = 4
	DriverNotLoaded Fault = 9
	GPULost         Fault = 15
	VersionMismatch Fault = 18 // between the library and the kernel driver
	UnknownError    Fault = 999
)

// Faults holds a fault for each Call, as in Faults{Memory: Hang}.
type Faults [callCount]Fault

// Always makes every call fail in one way.
func Always(fault Fault) (faults Faults) {
	for call := range faults {
		faults[call] = fault
	}
	return faults
}

// Cards returns healthy cards of 80 GiB, with 512 MiB reserved and 1 GiB used.
func Cards(count int) []Device {
	cards := make([]Device, count)
	for i := range cards {
		cards[i] = Device{
			UUID: fmt.Sprintf("GPU-fa4e%04d-0000-0000-0000-000000000000", i), Name: "Fake GPU",
			Total: 80 * GiB, Reserved: 512 * MiB, Used: GiB, EnergyMillijoules: 1_000_000,
		}
	}
	return cards
}
