package delta

import (
	"fmt"
	"slices"
)

func unknownMachine(reason string) machineFigures {
	return machineFigures{
		gpuMemory: Observed[GPUMemory]{Basis: notCollected(reason)}, energy: unknownFigure(reason),
		hostMemory: Observed[HostMemory]{Basis: notCollected(reason)}, kills: unknownFigure(reason),
	}
}

// machine merges each host's GPU and host figures. Memory is that of the worst
// device and the worst host; energy and kills add up, each card and cgroup once.
func (m *merge) machine(each []machineFigures) (all machineFigures) {
	energy, kills := countedOnce{what: "GPUs"}, countedOnce{what: "cgroups"}
	for i, h := range m.hosts {
		own := each[i].attributedTo(h.Name)
		energy.add(own.energy, h.cards())
		kills.add(own.kills, h.cgroups())
		if i == 0 {
			all = own
			continue
		}
		all.gpuMemory = observedOver(all.gpuMemory, own.gpuMemory, gpuMemoryOver)
		all.hostMemory = observedOver(all.hostMemory, own.hostMemory, worstHostMemory)
	}
	all.energy, all.kills = energy.total(), kills.total()
	return all
}

func (f machineFigures) attributedTo(host string) machineFigures {
	for _, b := range []*Basis{&f.gpuMemory.Basis, &f.energy.Basis, &f.hostMemory.Basis, &f.kills.Basis} {
		if b.Reason != "" {
			b.Reason = host + ": " + b.Reason
		}
	}
	if f.gpuMemory.Observation != nil {
		memory := *f.gpuMemory.Observation
		memory.Devices = slices.Clone(memory.Devices)
		for i := range memory.Devices {
			memory.Devices[i].Host = host
		}
		f.gpuMemory.Observation = &memory
	}
	if f.hostMemory.Observation != nil {
		memory := *f.hostMemory.Observation
		memory.Accounting = "the lowest MemAvailable of any host; the rest is from the host with the highest peak, " + host + ": " + memory.Accounting
		f.hostMemory.Observation = &memory
	}
	return f
}

// worstHostMemory keeps a peak together with its own limit, since memory cannot be lent between hosts.
func worstHostMemory(a, b HostMemory) HostMemory {
	available := lowest(a.HostAvailableBytes, b.HostAvailableBytes)
	if highest(a.CgroupPeakBytes, b.CgroupPeakBytes) != a.CgroupPeakBytes {
		a = b
	}
	a.HostAvailableBytes = available
	return a
}

func (h *member) cards() (ids []string) {
	for _, d := range h.Readings.setup.GPU.Devices {
		if d.Slice != nil {
			d.UUID = d.Slice.CardUUID
		}
		ids = append(ids, h.machine+" "+d.UUID)
	}
	return ids
}

func (h *member) cgroups() (ids []string) {
	for _, c := range h.Readings.setup.Host.Cgroups {
		ids = append(ids, fmt.Sprint(h.machine, " ", c.Dir, c.CgroupID))
	}
	return ids
}

// countedOnce adds the hosts' counts, of which two may cover the same things when their daemons share a machine.
type countedOnce struct {
	what    string
	parts   []Figure
	seen    map[string]bool
	overlap bool
}

func (c *countedOnce) add(f Figure, covers []string) {
	known := 0
	for _, id := range covers {
		if c.seen[id] {
			known++
		}
	}
	if known > 0 && known == len(covers) {
		return
	}
	if c.parts = append(c.parts, f); !f.Known() {
		return
	}
	if c.overlap = c.overlap || known > 0; c.seen == nil {
		c.seen = map[string]bool{}
	}
	for _, id := range covers {
		c.seen[id] = true
	}
}

func (c *countedOnce) total() Figure {
	f := sum(c.parts...)
	if c.overlap && f.Value != nil && f.Value.positive() {
		_, f.Max = f.Bounds()
		f.Basis, f.Min = f.weakened(Estimated, "an upper bound: two daemons on one machine watched some of the same "+c.what), nil
	}
	return f
}

// widenEnergy makes a host's energy, which covers its own load, a figure for the load on any host.
func (f *machineFigures) widenEnergy(own, all loadTime) {
	energy := f.energy
	if energy.Value == nil || float64(all.value-own.value) <= measuredWidth*float64(all.value) {
		return
	}
	low, _ := energy.Bounds()
	if own.max == 0 {
		low = Number{}
	}
	_, high := f.spanEnergy.Bounds()
	basis := energy.weakened(Estimated, "this host's load was shorter than the cell's, and its energy is known for its own load and for the whole duration")
	f.energy = Figure{Basis: basis, Value: energy.Value, Min: &low, Max: high}
}
