package delta

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// gpuEnergyTrack follows a card's energy counter.
type gpuEnergyTrack struct {
	last    uint64        // millijoules
	history []energyPoint // the edges of the load window are known only afterwards
	// These are up to the stop.
	samples        int
	gain           uint64
	atStart, atEnd bool // whether the first and the latest reading held the counter
	reloaded       bool
}

// energyPoint is the millijoules used since the first reading.
type energyPoint struct {
	at   time.Duration
	gain uint64
}

func (e *gpuEnergyTrack) add(at time.Duration, counter *uint64, first, newDriver, stopped bool) {
	if !stopped {
		e.atEnd = counter != nil
	}
	if counter == nil {
		return
	}
	point := energyPoint{at: at}
	switch {
	case len(e.history) == 0:
		e.atStart = first
	case newDriver || *counter < e.last:
		e.reloaded = e.reloaded || !stopped
		point.gain = e.history[len(e.history)-1].gain + *counter
	default:
		point.gain = e.history[len(e.history)-1].gain + *counter - e.last
	}
	e.last, e.history = *counter, append(e.history, point)
	if !stopped {
		e.gain = point.gain
		e.samples++
	}
}

// findPoints returns the last point at or before t and the first at or after it, or else the nearest.
func (e *gpuEnergyTrack) findPoints(t time.Duration) (before, after energyPoint) {
	i, isExact := slices.BinarySearchFunc(e.history, t, func(p energyPoint, t time.Duration) int { return cmp.Compare(p.at, t) })
	after = e.history[min(i, len(e.history)-1)]
	if isExact {
		return after, after
	}
	return e.history[max(i-1, 0)], after
}

// energyRange is millijoules with their bounds.
type energyRange struct{ min, value, max float64 }

// findGain gives the energy used up to an edge.
func (e *gpuEnergyTrack) findGain(at edge) energyRange {
	low, _ := e.findPoints(at.earliest)
	_, high := e.findPoints(at.latest)
	before, after := e.findPoints(at.estimate)
	value := float64(before.gain)
	if after.at > before.at {
		value += float64(after.gain-before.gain) * float64(at.estimate-before.at) / float64(after.at-before.at)
	}
	return energyRange{float64(low.gain), value, float64(high.gain)}
}

// measureOver gives the energy of the load window, or of the whole span when there is none.
func (e *gpuEnergyTrack) measureOver(load loadWindow) energyRange {
	whole := float64(e.gain)
	if !load.started {
		return energyRange{whole, whole, whole}
	}
	start, end := e.findGain(load.start), e.findGain(load.end)
	return energyRange{max(end.min-start.max, 0), max(end.value-start.value, 0), max(end.max-start.min, 0)}
}

// trimEnergy bounds the histories. It keeps the points that the load window's edges rest on, and those that a new edge may.
func (f *gpuFold) trimEnergy(load loadWindow) {
	const recentCount = 128
	for _, d := range f.devices {
		e := &d.energy
		if len(e.history) < 2*recentCount {
			continue
		}
		kept := []energyPoint{e.history[0]}
		for _, at := range []time.Duration{load.start.earliest, load.start.estimate, load.start.latest, load.end.earliest, load.end.estimate, load.end.latest} {
			before, after := e.findPoints(at)
			kept = append(kept, before, after)
		}
		oldestRecent := e.history[len(e.history)-recentCount].at
		e.history = slices.DeleteFunc(e.history, func(p energyPoint) bool { return p.at < oldestRecent && !slices.Contains(kept, p) })
	}
}

func (f *gpuFold) energy(uuids []string, load loadWindow) Figure {
	devices, basis := f.pick(uuids)
	if len(devices) == 0 {
		return Figure{Basis: basis}
	}
	var gaps gpuGaps
	var total energyRange
	mayBeLow, mayBeHigh := basis.Status != Measured, false
	countedCards := map[int]bool{} // the slices of a card share one counter
	for _, d := range devices {
		if d.energy.samples < 2 {
			gaps.add(d, cmp.Or(d.NoEnergy, d.outage.reason, "the energy counter was not read twice"))
			continue
		}
		if used := d.energy.measureOver(load); !countedCards[d.Index] {
			total = energyRange{total.min + used.min, total.value + used.value, total.max + used.max}
		}
		countedCards[d.Index] = true
		if why := d.energyShortfall(); why != "" {
			basis, mayBeLow = basis.weakened(Estimated, why), true
		}
		if why := d.energyExcess(); why != "" {
			basis, mayBeHigh = basis.weakened(Estimated, why), true
		}
	}
	if len(countedCards) == 0 {
		return unknownFigure(gaps.String())
	}
	if gaps.any() {
		basis, mayBeLow = basis.weakened(Partial, gaps.String()), true
	}
	if !load.visible {
		basis, mayBeHigh = basis.weakened(Estimated, "an upper bound: the engine's metrics do not show when it works, so this covers the whole duration"), true
	}
	if total.max-total.min > measuredWidth*total.value {
		basis = basis.weakened(Estimated, "the load's start and end fell between readings")
	}
	basis.Source = "nvmlDeviceGetTotalEnergyConsumption"
	toJoules := func(millijoules float64) *Number { return new(Float(math.Round(millijoules) / 1000)) }
	figure := Figure{Basis: basis, Value: toJoules(total.value)}
	hasBounds := load.started || basis.Status != Measured
	if hasBounds && !mayBeHigh && total.min > 0 {
		figure.Min = toJoules(total.min)
	}
	if hasBounds && !mayBeLow {
		figure.Max = toJoules(total.max)
	}
	return figure
}

// energyShortfall says why the counter's gain may be less than the cell used.
func (d *gpuTrack) energyShortfall() string {
	switch {
	case d.energy.reloaded:
		return "the energy counter of " + d.String() + " started again, as it does when the driver is reloaded"
	case !d.energy.atStart || !d.energy.atEnd:
		return "the energy counter of " + d.String() + " was read for only part of the cell"
	}
	return ""
}

// energyExcess says why the counter's gain may be more than the cell used.
func (d *gpuTrack) energyExcess() string {
	switch {
	case d.Slice != nil:
		return d.String() + " is a MIG slice, and the counter covers its whole card"
	case d.company.shared():
		return "the counter of " + d.String() + " includes another process's work"
	}
	return ""
}
