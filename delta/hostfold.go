package delta

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// hostFold folds the host readings of a cell or a phase. Its first reading is the baseline.
type hostFold struct {
	setup   HostSetup
	cgroups []*cgroupFold
	outer   []*cgroupFold // without those nested in another, which would count twice
	total   usagePeak     // of the sum over outer
	machine machineKills

	available        *int64 // the lowest seen
	availableSamples int
	availableError   string
}

func newHostFold(setup HostSetup) *hostFold {
	f := &hostFold{setup: setup}
	for i, cgroup := range setup.Cgroups {
		fold := &cgroupFold{setup: cgroup, index: i}
		f.cgroups = append(f.cgroups, fold)
		if !slices.ContainsFunc(setup.Cgroups, func(other CgroupSetup) bool { return strings.HasPrefix(cgroup.Dir, other.Dir+"/") }) {
			f.outer = append(f.outer, fold)
		}
	}
	return f
}

func (f *hostFold) add(at time.Duration, r *HostReading) {
	if r == nil {
		return
	}
	if r.Available != nil {
		f.availableSamples++
		if f.available == nil || *r.Available < *f.available {
			f.available = new(*r.Available)
		}
	}
	f.availableError = cmp.Or(r.Error, f.availableError)
	if len(r.Cgroups) != len(f.cgroups) {
		return
	}
	rebooted := f.machine.add(r.Snapshot)
	for i, cgroup := range f.cgroups {
		if rebooted {
			cgroup.reboot()
		}
		cgroup.add(at, &r.Cgroups[i])
	}
	if len(f.outer) > 1 {
		f.addTotal(r.Cgroups)
	}
}

func (f *hostFold) addTotal(readings []CgroupReading) {
	var current int64
	split, seen := &memorySplit{}, false
	for _, cgroup := range f.outer {
		r := &readings[cgroup.index]
		if r.Error != "" {
			return
		}
		if !r.Gone {
			seen = true
			current += r.Current
			split = split.plus(splitOf(r))
		}
	}
	if seen {
		f.total.add(current, split)
	}
}

// hostScope is what a figure about one engine, or about the whole cell, covers.
type hostScope struct {
	engine  string
	cgroups []*cgroupFold
	missing string // why some engine has no cgroup
	remote  bool   // no engine is on this machine
}

func (f *hostFold) scope(engine string) hostScope {
	s := hostScope{engine: engine, cgroups: f.outer}
	if engine != "" {
		s.cgroups = slices.DeleteFunc(slices.Clone(f.cgroups), func(c *cgroupFold) bool { return !slices.Contains(c.setup.Engines, engine) })
	}
	var reasons []string
	local := len(s.cgroups) > 0
	for _, unwatched := range f.setup.Unwatched {
		if engine != "" && engine != unwatched.Engine {
			continue
		}
		local = local || !unwatched.Remote
		reason := unwatched.Reason
		if engine == "" && len(f.cgroups) > 0 {
			reason = unwatched.Engine + ": " + reason
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	s.missing, s.remote = strings.Join(reasons, "; "), !local && len(reasons) > 0
	if s.missing == "" && len(s.cgroups) == 0 {
		s.missing = "no cgroup was watched"
	}
	return s
}

// company names what else lives in the scope's cgroup c.
func (s hostScope) company(c *cgroupFold) string {
	others := slices.Clone(c.setup.SharedWith)
	for _, engine := range c.setup.Engines {
		if s.engine != "" && engine != s.engine {
			others = append(others, "the engine "+engine)
		}
	}
	return strings.Join(others, ", ")
}

// kills counts the OOM kills of one engine, or of the whole cell for "".
func (f *hostFold) kills(engine string) Figure {
	scope := f.scope(engine)
	total := killCount{doubt: scope.missing, unbounded: scope.missing != "", incomplete: scope.missing != ""}
	for _, cgroup := range scope.cgroups {
		count := cgroup.kills(&f.machine)
		if company := scope.company(cgroup); company != "" && count.value > 0 {
			count.low = 0
			count.doubt = cmp.Or(count.doubt, "the cgroup also holds "+company+", so a kill there may not be the engine's")
		}
		total = total.plus(count)
	}
	return total.figure()
}

func (f *hostFold) findings() []Finding {
	var all []Finding
	for _, cgroup := range f.cgroups {
		first := len(all)
		if seen := cgroup.pressure.seen(); seen != "" {
			all = append(all, finding(MemoryPressure, "the engine's cgroup %s, which slows requests. Raise its memory limit, or free memory on the host.", seen))
		}
		if cgroup.lost() {
			all = append(all, f.goneFinding(cgroup))
		}
		if shared := cgroup.setup.SharedWith; len(shared) > 0 {
			all = append(all, finding(CgroupShared, "the engine's cgroup also holds %s, so host memory and OOM kills are not the engine's alone. Start the engine in its own unit or container.", strings.Join(shared, ", ")))
		}
		for i, engines := first, cgroup.setup.Engines; i < len(all); i++ {
			if len(engines) == 1 {
				all[i].Engine = engines[0]
			}
			if len(f.cgroups)+len(f.setup.Unwatched) > 1 {
				all[i].Message = strings.Join(engines, ", ") + ": " + all[i].Message
			}
		}
	}
	return all
}

func (f *hostFold) goneFinding(c *cgroupFold) Finding {
	var sequel string
	switch count := c.kills(&f.machine); {
	case count.value > 0:
		sequel = "An OOM kill is the likely cause; raise the memory limit or shrink the engine's host cache."
	case count.doubt == "":
		sequel = "It was not an OOM kill; see the engine's log for why it stopped."
	default:
		sequel = "An OOM kill cannot be ruled out; cellmeter doctor shows which evidence is missing."
	}
	return finding(CgroupGone, "the cgroup %s, so its memory figures may be too low. %s", c.fate(), sequel)
}
