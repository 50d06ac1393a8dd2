package delta

import (
	"cmp"
	"slices"
	"strings"
)

// killCount is a number of OOM kills with its bounds.
type killCount struct {
	value, low, high int64
	unbounded        bool   // high means nothing
	incomplete       bool   // an engine is missing from the count
	doubt            string // why it is not exact
	sources          []string
}

func (k *killCount) cite(source string) {
	if !slices.Contains(k.sources, source) {
		k.sources = append(k.sources, source)
	}
}

func (k *killCount) atLeast(n int64, source string) {
	if n > k.low {
		k.low = n
		k.cite(source)
	}
}

func (k *killCount) atMost(n int64, source string) {
	if k.unbounded || n < k.high {
		k.high, k.unbounded = n, false
		k.cite(source)
	}
}

func (k *killCount) decided() bool { return !k.unbounded && k.high <= k.low }

func (k killCount) plus(other killCount) killCount {
	k.value, k.low, k.high = k.value+other.value, k.low+other.low, k.high+other.high
	k.unbounded, k.incomplete = k.unbounded || other.unbounded, k.incomplete || other.incomplete
	k.doubt = cmp.Or(k.doubt, other.doubt)
	for _, source := range other.sources {
		k.cite(source)
	}
	return k
}

func (k killCount) figure() Figure {
	figure := measuredFigure(Float(float64(k.value)), strings.Join(k.sources, ", "))
	switch {
	case k.doubt == "":
		return figure
	case k.value == 0:
		return unknownFigure(k.doubt)
	case k.incomplete:
		figure.Basis = figure.weakened(Partial, k.doubt)
	default:
		figure.Basis = figure.weakened(Estimated, k.doubt)
	}
	figure.Min = new(Float(float64(k.low)))
	if !k.unbounded {
		figure.Max = new(Float(float64(k.high)))
	}
	return figure
}

// kills counts the OOM kills in the cgroup: by its own counter while it lasts, else by what outlived it.
func (c *cgroupFold) kills(machine *machineKills) killCount {
	counter := "memory.events"
	if c.setup.Version == 1 {
		counter = "memory.oom_control"
	}
	count := killCount{low: c.own.gain, high: c.own.gain, sources: []string{counter}}
	var said map[UnitEventKind]int64
	if count.unbounded = c.lost() || c.ownIsLate || c.ownIsOld || c.readings < 2; count.unbounded && c.readings > 1 {
		said = machine.within(c.unit)
		c.hearWitnesses(&count, machine, said)
	}
	count.value = count.low
	switch {
	case count.decided():
		count.high = count.low
	case c.readings < 2:
		count.doubt = "the cgroup was not read at both ends of the cell"
	case !c.lost():
		count.doubt = cmp.Or(c.failure, "no oom_kill count could be read from "+c.setup.Dir+"/"+counter)
	default:
		c.weighSuspects(&count)
	}

	// systemd-oomd kills from user space, so none of the kernel's counters has these.
	if n := max(c.oomd.gain, said[UnitOomdKill]); n > 0 {
		count = count.plus(killCount{value: n, low: n, high: n, sources: []string{"systemd-oomd"}})
	}
	// The result does not say who killed, so it only proves that somebody did.
	if n := said[UnitOOMResult]; n > count.low {
		count.atLeast(n, "the unit's result")
		count.value, count.high = max(count.value, n), max(count.high, n)
		if count.decided() {
			count.doubt = ""
		} else if count.value == n {
			count.doubt = "the cgroup " + c.fate() + ", and the unit's result does not say how many processes were killed"
		}
	}
	return count
}

// hearWitnesses narrows the bounds on the kernel's kills.
func (c *cgroupFold) hearWitnesses(count *killCount, machine *machineKills, said map[UnitEventKind]int64) {
	if c.parent.usable() && !c.ownIsLate {
		count.atMost(c.own.gain+c.parent.suspects, "the parent's memory.events")
	}
	if kills, known := machine.kills(); known {
		count.atMost(kills, "/proc/vmstat")
		if inside, outside := machine.victims(c.setup.Path); inside+outside > 0 {
			count.atLeast(inside, "the kernel log")
			count.atMost(kills-outside, "the kernel log")
		}
	}
	count.atLeast(said[UnitKernelKill], "the unit's journal")
	// On v2, systemd looks at the counter before it removes a service's cgroup.
	if c.setup.Version == 2 && said[UnitOtherEnd] > 0 && said[UnitKernelKill]+said[UnitOOMResult] == 0 {
		count.atMost(c.own.gain, "the unit's journal")
	}
}

// weighSuspects settles a count that the witnesses left open after the cgroup went away.
func (c *cgroupFold) weighSuspects(count *killCount) {
	fate := "the cgroup " + c.fate()
	switch parent := &c.parent; {
	case count.low > 0 && !parent.usable():
		count.doubt = fate + ", so there may have been more kills"
	case !parent.usable() || c.ownIsLate:
		count.doubt = fate + ", and neither its parent, its unit nor the kernel log could say whether by an OOM kill"
	case parent.contested:
		count.doubt = fate + " at the same time as a sibling, and the parent's OOM kills may belong to either"
	case parent.unwatched:
		count.value = count.high
		count.doubt = fate + ", and no sibling that was seen accounts for the parent's OOM kills"
	default:
		count.value, count.low = count.high, count.high
	}
}
