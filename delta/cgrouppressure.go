package delta

import (
	"fmt"
	"time"
)

// A cgroup full of page cache reaches its limit and reclaims all the time, at
// no cost. Only waiting counts as pressure, or reading back what was reclaimed.
const (
	leastStall       = 100 * time.Millisecond
	leastStallShare  = 0.01 // of the cell
	leastBurstShare  = 0.25 // of the time between two readings
	leastMajorFaults = 100
	leastFaultRate   = 10 // a second
)

// memoryPressure decides whether a lack of memory slowed a cgroup down.
type memoryPressure struct {
	started     bool
	first, last time.Duration
	burst       bool
	stallsKnown bool // not on v1, or on a kernel without pressure accounting

	stalled, majorFaults, highHits, limitHits cgroupCounter
}

func (p *memoryPressure) add(at time.Duration, detail *CgroupDetail) {
	if !p.started {
		p.started, p.first, p.last = true, at, at
	}
	stall := time.Duration(p.stalled.add(detail.StalledMicros)) * time.Microsecond
	p.burst = p.burst || stalledFor(stall, at-p.last, leastBurstShare)
	p.last, p.stallsKnown = at, detail.StalledMicros != nil
	p.majorFaults.add(detail.MajorFaults)
	p.highHits.add(detail.HighHits)
	p.limitHits.add(detail.LimitHits)
}

func stalledFor(stall, span time.Duration, share float64) bool {
	return stall >= leastStall && stall.Seconds() >= share*span.Seconds()
}

// seen words the pressure, or returns "" when there was none.
func (p *memoryPressure) seen() string {
	span, stall := p.last-p.first, time.Duration(p.stalled.gain)*time.Microsecond
	hits, faults := int(p.highHits.gain+p.limitHits.gain), p.majorFaults.gain
	switch {
	case p.burst || stalledFor(stall, span, leastStallShare):
		return fmt.Sprintf("waited %s for memory within %s", stall.Round(time.Millisecond), span.Round(time.Millisecond))
	case hits > 0 && faults >= leastMajorFaults && float64(faults) >= leastFaultRate*span.Seconds():
		return fmt.Sprintf("reached its limit %s and had to read %d pages back from disk", plural(hits, "time"), faults)
	case p.highHits.gain > 0 && !p.stallsKnown:
		return "was throttled at memory.high " + plural(int(p.highHits.gain), "time")
	}
	return ""
}
