package discover

import (
	"os"
	"slices"
	"strings"
)

// The kernel gives its first pid namespace a fixed number.
const firstPIDNamespace = "pid:[4026531836]"

// Owns reports whether a process on the GPU is part of the engine: its process, one of the same
// launch, or a member of its unshared cgroup. known is false when that cannot be told.
func (e Engine) Owns(pid int) (owns, known bool) { return thisMachine().owns(e, pid) }

func (m *machine) owns(e Engine, pid int) (owns, known bool) {
	p := m.process(pid)
	owns, known = m.belongs(e, pid, p)
	if owns || known && p != nil && m.isDriversPID(pid) {
		return owns, true
	}
	return false, false
}

func (m *machine) belongs(e Engine, pid int, p *process) (owns, known bool) {
	engine := m.engineProcess(e)
	if engine != nil && p != nil && m.inLaunch(m.launchRoot(engine), p) {
		return true, true
	}
	if slices.ContainsFunc(m.lineage(p), func(p *process) bool { return p.pid == m.self }) && engine != nil {
		return false, true // the load generator
	}
	pids := members(e.Cgroup)
	member := pid > 0 && slices.Contains(pids, pid)
	if in, ok := m.membership(pid); ok && e.Unit != "" {
		at := in.place()
		if at.service == e.Unit && at.user == e.UserUnit && at.uid == e.UnitUID && pid != m.self {
			return true, true
		}
	}
	switch {
	case member && len(e.SharedWith) == 0:
		return true, true
	case member:
		return false, engine != nil
	}
	// A container that was replaced has another cgroup, so an empty one proves nothing. A unit keeps its name.
	populated := slices.ContainsFunc(pids, func(pid int) bool { return pid > 0 })
	return false, engine != nil || populated || e.Unit != "" && e.Container == nil && e.Cgroup != ""
}

// engineProcess returns the process that was found, or after a restart the one that now listens in its place.
func (m *machine) engineProcess(e Engine) *process {
	if p := m.process(e.PID); p != nil && p.started == e.Started {
		return p
	}
	if !e.Listener.IsValid() {
		return nil
	}
	if holders := m.holders(accepting(m.listeners(), e.Listener), m.pids()); len(holders) > 0 && !forwards(holders[0]) {
		return holders[0]
	}
	return nil
}

// isDriversPID reports whether the driver means this process by pid. Inside a
// pid namespace it may mean one of the host's, unless this one has the GPU open.
func (m *machine) isDriversPID(pid int) bool {
	if namespace, _ := os.Readlink(m.path(m.self, "ns/pid")); namespace == firstPIDNamespace {
		return true
	}
	files, _ := m.openFiles(pid)
	return slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, "/dev/nvidia") })
}
