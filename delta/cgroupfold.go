package delta

import (
	"cmp"
	"time"
)

// cgroupFold follows one cgroup folder, through every cgroup that is made there in turn.
type cgroupFold struct {
	setup CgroupSetup
	index int // in HostReading.Cgroups

	readings int
	id       CgroupID
	gone     bool   // at the latest reading
	replaced bool   // at some time, by a new cgroup
	failure  string // of the latest reading

	usage      usagePeak
	peak       kernelPeak
	limits     []CgroupLimit
	limitKnown bool
	pressure   memoryPressure

	own, oomd cgroupCounter
	ownIsLate bool // the first reading had no kill count
	ownIsOld  bool // nor had the latest
	parent    parentKills
	unit      []UnitEvent
}

func (c *cgroupFold) add(at time.Duration, r *CgroupReading) {
	first := c.readings == 0
	c.readings++
	c.gone, c.failure = r.Gone, r.Error
	counted := r.read() && r.Kills != nil
	c.ownIsLate = c.ownIsLate || first && !r.Gone && !counted
	c.ownIsOld = !r.Gone && !counted

	// A count that fell gives away a new cgroup whose folder looks like the old one.
	renewed := r.read() && c.id != (CgroupID{}) && (r.CgroupID != c.id || counted && *r.Kills < c.own.last)
	if first && r.Gone {
		c.id = unmatchedCgroup
	}
	if renewed {
		c.renew()
	}
	if r.read() {
		c.id = r.CgroupID
		c.addFigures(at, r)
	}
	c.parent.add(at, r.Parent, c.own.gain, counted, renewed)
	if r.Unit != nil {
		c.unit = r.Unit
	}
}

func (c *cgroupFold) addFigures(at time.Duration, r *CgroupReading) {
	c.usage.add(r.Current, splitOf(r))
	c.peak.add(r)
	c.own.add(r.Kills)
	if detail := r.Detail; detail != nil {
		c.oomd.add(&detail.OomdKills)
		c.pressure.add(at, detail)
		if !detail.LimitUnknown {
			c.limits, c.limitKnown = detail.Limits, true
		}
	}
}

// unmatchedCgroup equals no real cgroup, so the next one to be read counts as new.
var unmatchedCgroup = CgroupID{Born: -1}

// renew starts on a new cgroup, all of whose life lies within the cell.
func (c *cgroupFold) renew() {
	c.replaced = true
	c.peak.lifetime = new(int64(0))
	for _, counter := range []*cgroupCounter{&c.own, &c.oomd, &c.pressure.stalled, &c.pressure.majorFaults, &c.pressure.highHits, &c.pressure.limitHits} {
		counter.last, counter.started = 0, true
	}
}

// reboot drops what held only for one boot: inodes come round again.
func (c *cgroupFold) reboot() { c.id, c.parent.broken = unmatchedCgroup, true }

// lost reports whether a cgroup went away, and took its last moments with it.
func (c *cgroupFold) lost() bool { return c.gone || c.replaced }

func (c *cgroupFold) fate() string {
	if c.gone {
		return c.setup.Dir + " was removed"
	}
	return c.setup.Dir + " was removed and made again"
}

// unread says why no sample of the cgroup succeeded, if none did.
func (c *cgroupFold) unread() string {
	switch {
	case c.usage.samples > 0:
		return ""
	case c.gone:
		return "the cgroup " + c.fate()
	}
	return cmp.Or(c.failure, "the cgroup "+c.setup.Dir+" was not read")
}

// cgroupCounter adds up what a kernel counter gained since its first reading.
type cgroupCounter struct {
	started    bool
	last, gain int64
}

// add takes a reading, or nil for none, and returns the gain since the previous one.
func (c *cgroupCounter) add(value *int64) (step int64) {
	if value == nil {
		return 0
	}
	if c.started {
		step = max(*value-c.last, 0)
	}
	c.started, c.last = true, *value
	c.gain += step
	return step
}

// kernelPeak follows the kernel's own high-water marks, which miss no spike.
type kernelPeak struct {
	readings int
	lifetime *int64
	highest  int64 // the highest mark known to have been set within the cell

	rose, fell  bool // the lifetime mark; it falls when someone resets a v1 cgroup's
	lifetimeOld bool // the latest reading had none
	recentGap   bool // a reading after the first had no mark since the previous snapshot
}

func (p *kernelPeak) add(r *CgroupReading) {
	if p.readings++; p.readings > 1 {
		if r.RecentPeak == nil {
			p.recentGap = true
		} else {
			p.highest = max(p.highest, *r.RecentPeak)
		}
	}
	if p.lifetimeOld = r.Peak == nil; p.lifetimeOld {
		return
	}
	if p.lifetime != nil && *r.Peak > *p.lifetime {
		p.rose, p.highest = true, max(p.highest, *r.Peak)
	}
	p.fell = p.fell || p.lifetime != nil && *r.Peak < *p.lifetime
	p.lifetime = r.Peak
}

func (p *kernelPeak) exact() bool {
	return p.rose && !p.fell && !p.lifetimeOld || p.readings > 1 && !p.recentGap
}
