// Package host reads the memory of a machine and of its engines' cgroups, and
// gathers the evidence of OOM kills that outlives a cgroup.
//
// It only reads: package delta turns the readings into figures. The one write
// is to a cgroup v2 memory.peak, and affects only this package's own descriptor.
package host

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"cellmeter/delta"
)

// Target says where one engine's memory is accounted.
type Target struct {
	Engine string
	Dir    string // any folder of cgroup v2 or v1 memory files; "" when the engine has none
	Unit   string // the systemd unit that owns Dir, if any
	// SharedWith names what else lives in Dir, such as "cellmeter and the command that it runs".
	SharedWith  []string
	Unavailable string // why Dir is ""
	Remote      bool   // the engine is on another machine
}

// Depth says how much a reading covers.
type Depth int

// The depths, cheapest first. Each includes the one before.
const (
	// Memory reads use, peaks and kill counts, and is cheap enough for every 50 ms.
	Memory Depth = iota
	// Detail adds limits, stalls and the split of memory, and suits once a second.
	Detail
	// Snapshot starts or ends a cell or a phase. Once a cgroup has been removed
	// it also asks systemd and the kernel log, which can take some seconds.
	Snapshot
)

// Monitor reads a set of cgroups. It is not safe for concurrent use.
type Monitor struct {
	setup   delta.HostSetup
	cgroups []*cgroup
	machine machine
	proc    *folder
}

// Open starts to watch the targets. Engines with the same Dir share one cgroup.
func Open(targets []Target) (*Monitor, error) { return open(targets, thisMachine()) }

func open(targets []Target, machine machine) (*Monitor, error) {
	setup := delta.HostSetup{BootID: machine.bootID(), OpenedAt: time.Now().UTC(), KernelKills: machine.kernelKills()}
	for _, target := range targets {
		if target.Dir == "" {
			reason := cmp.Or(target.Unavailable, "the engine's cgroup is not known")
			setup.Unwatched = append(setup.Unwatched, delta.UnwatchedEngine{Engine: target.Engine, Reason: reason, Remote: target.Remote})
			continue
		}
		found, err := inspect(target.Dir)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(setup.Cgroups, func(c delta.CgroupSetup) bool { return c.Dir == found.Dir })
		if i < 0 {
			i, setup.Cgroups = len(setup.Cgroups), append(setup.Cgroups, found)
		}
		watched := &setup.Cgroups[i]
		watched.Unit, watched.Engines = cmp.Or(watched.Unit, target.Unit), append(watched.Engines, target.Engine)
		for _, other := range target.SharedWith {
			if !slices.Contains(watched.SharedWith, other) {
				watched.SharedWith = append(watched.SharedWith, other)
			}
		}
	}
	return resume(setup, machine), nil
}

// Resume goes on with a watch that another process began. Its cgroups need not exist any more.
func Resume(setup delta.HostSetup) *Monitor { return resume(setup, thisMachine()) }

func resume(setup delta.HostSetup, machine machine) *Monitor {
	m := &Monitor{setup: setup, machine: machine, proc: newFolder(machine.proc, true)}
	for _, watched := range setup.Cgroups {
		m.cgroups = append(m.cgroups, newCgroup(watched))
	}
	return m
}

// Setup describes the watch, for the evidence and for [Resume].
func (m *Monitor) Setup() delta.HostSetup { return m.setup }

// Read takes one reading. What cannot be read is marked in it.
func (m *Monitor) Read(depth Depth) *delta.HostReading {
	r := &delta.HostReading{}
	if len(m.cgroups) > 0 || !m.allRemote() {
		r.Available, r.Error = available(m.proc)
	}
	if len(m.cgroups) == 0 {
		return r
	}
	if depth == Snapshot {
		r.Snapshot = &delta.HostSnapshot{BootID: m.machine.bootID(), Monotonic: monotonic()}
	}
	r.Cgroups = make([]delta.CgroupReading, len(m.cgroups))
	grew := false
	for i, cgroup := range m.cgroups {
		r.Cgroups[i] = cgroup.read(depth)
		grew = grew || cgroup.grew(r.Cgroups[i].Current)
	}
	// Growth may be the peak, whose split must be read while it lasts, and in every cgroup at once.
	if grew || depth >= Detail {
		for i, cgroup := range m.cgroups {
			cgroup.addDetail(&r.Cgroups[i], depth)
		}
	}
	if depth == Snapshot {
		m.addWitnesses(r)
	}
	return r
}

func (m *Monitor) allRemote() bool {
	unwatched := m.setup.Unwatched
	return len(unwatched) > 0 && !slices.ContainsFunc(unwatched, func(e delta.UnwatchedEngine) bool { return !e.Remote })
}

// addWitnesses adds to a snapshot what is known about kills in cgroups that are no more.
func (m *Monitor) addWitnesses(r *delta.HostReading) {
	if !slices.ContainsFunc(m.cgroups, func(c *cgroup) bool { return !c.mount.kernel }) {
		r.Snapshot.KernelKills = m.machine.kernelKills()
	}
	if r.Snapshot.BootID != m.setup.BootID {
		return
	}
	before, now := m.setup.KernelKills, r.Snapshot.KernelKills
	killed := before != nil && now != nil && *now > *before
	catchUp, wantVictims := sync.OnceFunc(func() { time.Sleep(journalLag) }), false
	for i, cgroup := range m.cgroups {
		reading := &r.Cgroups[i]
		if !reading.Gone && (reading.Error != "" || reading.CgroupID == cgroup.setup.CgroupID) {
			continue // its own counter decides
		}
		wantVictims = wantVictims || killed && cgroup.setup.Path != ""
		if cgroup.setup.Unit != "" {
			catchUp()
			reading.Unit = m.machine.unitEvents(cgroup.setup, m.setup.OpenedAt, r.Snapshot.Monotonic)
		}
	}
	if wantVictims {
		r.Snapshot.Victims = m.machine.victims(*before, *now, m.setup.OpenedAt)
	}
}

// Close releases the kept descriptors.
func (m *Monitor) Close() {
	m.proc.close()
	for _, cgroup := range m.cgroups {
		cgroup.close()
	}
}
