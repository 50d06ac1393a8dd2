package delta

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// gpuFold folds the GPU readings of one cell.
type gpuFold struct {
	setup    GPUSetup
	devices  []*gpuTrack
	driver   string // the version last seen
	readings int
	stopped  bool
}

// gpuTrack is the history of one device.
type gpuTrack struct {
	GPUDevice
	memory   gpuMemoryTrack
	energy   gpuEnergyTrack
	outage   gpuOutage
	throttle gpuThrottle
	xids     map[uint64]int
	company  gpuCompany
}

func newGPUFold(setup GPUSetup) *gpuFold {
	f := &gpuFold{setup: setup, driver: setup.Driver}
	for _, device := range setup.Devices {
		track := &gpuTrack{GPUDevice: device, xids: map[uint64]int{}}
		track.company.hostsEngine = !setup.EnginesLocated // then any device may be an engine's
		for _, uuids := range setup.EngineDevices {
			track.company.hostsEngine = track.company.hostsEngine || slices.Contains(uuids, device.UUID)
		}
		f.devices = append(f.devices, track)
	}
	return f
}

func (f *gpuFold) add(at time.Duration, r *GPUReading) {
	if r == nil {
		return
	}
	first := f.readings == 0
	f.readings++
	newDriver := r.Driver != "" && f.driver != "" && r.Driver != f.driver
	f.driver = cmp.Or(r.Driver, f.driver)
	for i, d := range f.devices {
		sample := GPUSample{Error: "the reading leaves it out"}
		if i < len(r.Devices) {
			sample = r.Devices[i]
		}
		d.memory.add(sample.Memory, first)
		d.outage.add(at, sample)
		d.company.add(sample.Processes)
		if !first { // the first reading's errors were raised before the cell
			for _, xid := range sample.XIDs {
				d.xids[xid]++
			}
		}
		d.energy.add(at, sample.EnergyMillijoules, first, newDriver, f.stopped)
		if !f.stopped {
			d.throttle.add(sample.ClockReasons)
		}
	}
}

// stop marks the end of the work. Peaks go on through the settling time; throttling does not.
func (f *gpuFold) stop() { f.stopped = true }

// pick returns the devices with these UUIDs, or all for nil, and what a figure over them can rest on at best.
func (f *gpuFold) pick(uuids []string) ([]*gpuTrack, Basis) {
	switch {
	case len(f.devices) == 0:
		return nil, notCollected(cmp.Or(f.setup.Unavailable, "no GPU was selected"))
	case f.readings == 0:
		return nil, notCollected("no GPU was read")
	}
	basis := Basis{Status: Measured}
	if uuids == nil {
		if len(f.setup.Unreachable) > 0 {
			basis = basis.weakened(Partial, strings.Join(f.setup.Unreachable, "; "))
		}
		return f.devices, basis
	}
	picked := slices.DeleteFunc(slices.Clone(f.devices), func(d *gpuTrack) bool { return !slices.Contains(uuids, d.UUID) })
	switch {
	case len(picked) == 0:
		return nil, notCollected("--gpu selects none of the engine's GPUs")
	case len(picked) < len(uuids):
		basis = basis.weakened(Partial, "--gpu leaves out some of the engine's GPUs")
	}
	return picked, basis
}

// gpuGaps collects why devices have no figure, so that a reason which several share is said once.
type gpuGaps struct {
	reasons []string
	devices map[string][]string
}

func (g *gpuGaps) add(d *gpuTrack, reason string) {
	if g.devices == nil {
		g.devices = map[string][]string{}
	}
	if g.devices[reason] == nil {
		g.reasons = append(g.reasons, reason)
	}
	g.devices[reason] = append(g.devices[reason], d.String())
}

func (g *gpuGaps) any() bool { return len(g.reasons) > 0 }

func (g *gpuGaps) String() string {
	parts := make([]string, len(g.reasons))
	for i, reason := range g.reasons {
		parts[i] = strings.Join(g.devices[reason], ", ") + ": " + reason
	}
	return strings.Join(parts, "; ")
}
