package delta

import (
	"cmp"
	"slices"
)

// machineFigures are the GPU and host figures of a span.
type machineFigures struct {
	gpuMemory  Observed[GPUMemory]
	energy     Figure // over the load window
	spanEnergy Figure // over the whole span
	hostMemory Observed[HostMemory]
	kills      Figure
}

func (m machineFigures) then(later machineFigures) machineFigures {
	return machineFigures{
		gpuMemory: observedOver(m.gpuMemory, later.gpuMemory, gpuMemoryOver), energy: sum(m.energy, later.energy), spanEnergy: sum(m.spanEnergy, later.spanEnergy),
		hostMemory: observedOver(m.hostMemory, later.hostMemory, hostMemoryOver), kills: sum(m.kills, later.kills),
	}
}

func observedOver[T any](a, b Observed[T], over func(a, b T) T) Observed[T] {
	both := Observed[T]{weakest(a.Basis, b.Basis), cmp.Or(a.Observation, b.Observation)}
	if a.Observation != nil && b.Observation != nil {
		both.Observation = new(over(*a.Observation, *b.Observation))
	}
	return both
}

func gpuMemoryOver(a, b GPUMemory) GPUMemory {
	a.PeakUsedBytes, a.MinFreeBytes = highest(a.PeakUsedBytes, b.PeakUsedBytes), lowest(a.MinFreeBytes, b.MinFreeBytes)
	a.Devices = slices.Clone(a.Devices)
	for _, later := range b.Devices {
		i := slices.IndexFunc(a.Devices, func(d GPUDeviceMemory) bool { return d.UUID == later.UUID })
		if i < 0 {
			a.Devices = append(a.Devices, later)
			continue
		}
		d := &a.Devices[i]
		d.PeakUsedBytes, d.MinFreeBytes = highest(d.PeakUsedBytes, later.PeakUsedBytes), lowest(d.MinFreeBytes, later.MinFreeBytes)
		d.AfterUsedBytes, d.Samples = later.AfterUsedBytes, d.Samples+later.Samples
	}
	return a
}

func hostMemoryOver(a, b HostMemory) HostMemory {
	atPeak := a
	if highest(a.CgroupPeakBytes, b.CgroupPeakBytes) != a.CgroupPeakBytes {
		atPeak = b
	}
	atPeak.CgroupCurrentBytes, atPeak.CgroupLimitBytes = b.CgroupCurrentBytes, b.CgroupLimitBytes
	atPeak.HostAvailableBytes = lowest(a.HostAvailableBytes, b.HostAvailableBytes)
	return atPeak
}

func highest[T cmp.Ordered](a, b *T) *T {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

func lowest[T cmp.Ordered](a, b *T) *T {
	if a == nil || b != nil && *b < *a {
		return b
	}
	return a
}
