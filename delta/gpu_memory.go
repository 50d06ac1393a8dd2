package delta

import (
	"cmp"
	"fmt"
)

// GPUMemory is the observation of gpu_memory. The peak and the minimum are each those of the worst single device.
type GPUMemory struct {
	PeakUsedBytes *uint64           `json:"peak_used_bytes"`
	MinFreeBytes  *uint64           `json:"min_free_bytes"`
	Accounting    string            `json:"accounting"`
	Devices       []GPUDeviceMemory `json:"devices"`
}

// GPUDeviceMemory is one device's memory over a cell. What is unknown is nil.
type GPUDeviceMemory struct {
	Host            string    `json:"host,omitempty"` // in a cell of several hosts
	Index           int       `json:"index"`
	UUID            string    `json:"uuid"`
	Name            string    `json:"name,omitempty"`
	Slice           *GPUSlice `json:"mig,omitempty"`
	TotalBytes      *uint64   `json:"total_bytes"`
	BeforeUsedBytes *uint64   `json:"before_used_bytes"`
	AfterUsedBytes  *uint64   `json:"after_used_bytes"`
	PeakUsedBytes   *uint64   `json:"peak_used_bytes"`
	MinFreeBytes    *uint64   `json:"min_free_bytes"`
	Samples         int       `json:"samples"`
}

type gpuMemoryTrack struct {
	samples, withReserved int
	first, last           *GPUUsage // nil when that reading had none
	peakUsed, minFree     uint64
}

func (m *gpuMemoryTrack) add(usage *GPUUsage, first bool) {
	m.last = usage
	if first {
		m.first = usage
	}
	if usage == nil {
		return
	}
	if m.samples == 0 {
		m.minFree = usage.Free
	}
	m.samples++
	m.peakUsed, m.minFree = max(m.peakUsed, usage.Used), min(m.minFree, usage.Free)
	if usage.WithReserved {
		m.withReserved++
	}
}

func (f *gpuFold) memory(uuids []string) Observed[GPUMemory] {
	devices, basis := f.pick(uuids)
	if len(devices) == 0 {
		return Observed[GPUMemory]{Basis: basis}
	}
	var (
		all   GPUMemory
		total gpuMemoryTrack // its peak and minimum are those of the worst devices
		gaps  gpuGaps
	)
	samples, withReserved := 0, 0
	for _, d := range devices {
		all.Devices = append(all.Devices, d.memoryFigures())
		if d.memory.samples == 0 {
			gaps.add(d, cmp.Or(d.NoMemory, d.outage.reason, "no memory figure was given"))
			continue
		}
		total.add(&GPUUsage{Used: d.memory.peakUsed, Free: d.memory.minFree}, false)
		samples, withReserved = samples+d.memory.samples, withReserved+d.memory.withReserved
		own := d.memoryBasis(f.readings)
		basis = basis.weakened(own.Status, own.Reason)
	}
	if samples == 0 {
		return Observed[GPUMemory]{Basis: notCollected(gaps.String())}
	}
	if gaps.any() {
		basis = basis.weakened(Partial, gaps.String())
	}
	basis.Source = "NVML"
	all.PeakUsedBytes, all.MinFreeBytes = &total.peakUsed, &total.minFree
	all.Accounting = fmt.Sprintf("worst single device, %s; %s", cadence(f.setup.Interval), gpuReserveRule(withReserved, samples))
	return Observed[GPUMemory]{Basis: basis, Observation: &all}
}

func gpuReserveRule(withReserved, samples int) string {
	switch withReserved {
	case 0:
		return "used leaves out reserved memory (NVML v2)"
	case samples:
		return "used includes reserved memory (NVML v1)"
	}
	return "used includes reserved memory in some samples (NVML v1) and not in others (v2)"
}

func (d *gpuTrack) memoryFigures() GPUDeviceMemory {
	m := d.memory
	figures := GPUDeviceMemory{Index: d.Index, UUID: d.UUID, Name: d.Name, Slice: d.Slice, Samples: m.samples}
	if d.TotalBytes > 0 {
		figures.TotalBytes = new(d.TotalBytes)
	}
	if m.first != nil {
		figures.BeforeUsedBytes = new(m.first.Used)
	}
	if m.last != nil {
		figures.AfterUsedBytes = new(m.last.Used)
	}
	if m.samples > 0 {
		figures.PeakUsedBytes, figures.MinFreeBytes = new(m.peakUsed), new(m.minFree)
	}
	return figures
}

func (d *gpuTrack) memoryBasis(readings int) Basis {
	m := d.memory
	switch {
	case m.first == nil || m.last == nil:
		return Basis{Status: Partial, Reason: d.missedSamples(readings)}
	case m.samples < readings:
		return Basis{Status: Estimated, Reason: d.missedSamples(readings)}
	case d.company.shared():
		return Basis{Status: Estimated, Reason: d.String() + " also held another process's memory"}
	}
	return peakBasis(m.samples)
}

func (d *gpuTrack) missedSamples(readings int) string {
	return fmt.Sprintf("%s gave %d of %d samples, so its peak may be too low", d, d.memory.samples, readings)
}
