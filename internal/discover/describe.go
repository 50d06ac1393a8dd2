package discover

import (
	"os"
	"slices"
	"strings"
)

const (
	selfName  = "cellmeter"
	execNoLog = "the engine was started inside a running container, whose log does not have its output; pass --log FILE"
	// A login session can hold hundreds of processes, and a few names make the point.
	mostSharers = 8
)

// describe tells everything about the engine whose process is p.
func (m *machine) describe(p *process) Engine {
	var e Engine
	e.setProcess(p)
	in, ok := m.membership(p.pid)
	if !ok {
		e.Missing, e.Fix = "the engine's cgroup cannot be read from /proc", "pass --cgroup DIR"
		return e
	}
	m.charge(&e, in)
	at, root, pids := in.place(), m.launchRoot(p), members(e.Cgroup)
	if e.Container = m.foreign(at.container); e.Container != nil && !m.isContainerMain(p, pids) {
		e.NoLog = execNoLog
	}
	if at.service != "" && (e.Container != nil && e.NoLog == "" || m.isService(root, at)) {
		e.setUnit(at)
	}
	m.share(&e, pids, func(other *process) bool {
		if m.inLaunch(root, other) {
			return false
		}
		otherIn, _ := m.membership(other.pid)
		return e.Unit == "" || otherIn.place().servicePath != at.servicePath
	})
	return e
}

// charge sets the memory cgroup, taking a container whole when it has cgroups inside.
func (m *machine) charge(e *Engine, in membership) {
	path := in.memory
	if at := placeOf(path); m.foreign(at.container) != nil {
		path = at.containerPath
	}
	m.chargeTo(e, path, in.legacy)
}

// foreign returns c unless cellmeter runs in it too, where it is the whole machine and not the engine's container.
func (m *machine) foreign(c *Container) *Container {
	in, _ := m.membership(m.self)
	if own := in.place().container; c == nil || own != nil && own.ID == c.ID {
		return nil
	}
	return c
}

func (m *machine) sameCgroup(a, b *process) bool {
	inA, _ := m.membership(a.pid)
	inB, ok := m.membership(b.pid)
	return ok && inA == inB
}

// launchRoot returns the first process of the launch that p is part of: p itself, or a wrapper script, mpirun or the like.
func (m *machine) launchRoot(p *process) *process {
	ours := m.lineage(m.process(m.self))
	for _, parent := range m.lineage(p)[1:] {
		// An interactive shell gives each job its own process group, and a daemon gives each client its own session.
		together := parent.group == p.group || parent.session == p.session && !parent.onTerminal ||
			launchers.has(parent) || inits.has(parent)
		if !together || hosts.has(parent) || slices.Contains(ours, parent) || !m.sameCgroup(p, parent) {
			break
		}
		p = parent
	}
	return p
}

// inLaunch reports whether p descends from root, and not by way of cellmeter, which runs the load generator.
func (m *machine) inLaunch(root, p *process) bool {
	for _, ancestor := range m.lineage(p) {
		if ancestor == root {
			return true
		}
		if ancestor.pid == m.self {
			return false
		}
	}
	// An orphan keeps its process group. If root does not lead that, it is a script's and holds other things too.
	return root.group == root.pid && p.group == root.group
}

// isService reports whether systemd started root as the service, and did not just inherit it from ssh, cron or a CI job.
func (m *machine) isService(root *process, at place) bool {
	if root.pid == m.self || hostService.MatchString(at.service) {
		return false
	}
	inService := func(p *process) bool {
		in, _ := m.membership(p.pid)
		return in.place().servicePath == at.servicePath
	}
	if parent := m.process(root.parent); parent != nil && inService(parent) {
		return false
	}
	// An orphan has systemd for a parent too, but whatever started it is older.
	others := m.visible(members(m.mountPoint(isSystemdV1, isUnified) + at.servicePath))
	return !slices.ContainsFunc(others, func(p *process) bool {
		return !m.inLaunch(root, p) && p.pid != m.self && (hosts.has(p) || p.started < root.started && p.session != root.session)
	})
}

// isContainerMain reports whether p descends from the container's first process, unlike one from `docker exec`.
func (m *machine) isContainerMain(p *process, pids []int) bool {
	inside := m.visible(pids)
	if len(inside) == 0 {
		return true
	}
	line := m.lineage(p)
	first := slices.Index(line, inside[0])
	// An exec'd orphan is adopted by the first process, but that one then only sleeps, or lets people in.
	return first >= 0 && !slices.ContainsFunc(line[:first+1], func(p *process) bool { return hosts.has(p) || placeholders.has(p) })
}

// share names the processes in the engine's cgroup that are no part of it.
func (m *machine) share(e *Engine, pids []int, unrelated func(*process) bool) {
	var names []string
	for _, pid := range pids {
		name := "a hidden process"
		if p := m.process(pid); p != nil {
			if pid == m.self || !unrelated(p) {
				continue
			}
			name = p.name
		} else if e.PID == 0 || e.Unit != "" || e.Container != nil || !m.isHidden(pid) {
			continue
		}
		if name != selfName && !slices.Contains(names, name) {
			if names = append(names, name); len(names) == mostSharers {
				break
			}
		}
	}
	slices.Sort(names)
	if slices.Contains(pids, m.self) {
		names = slices.Insert(names, 0, selfName)
	}
	if e.SharedWith = names; len(names) > 0 && e.Container != nil {
		e.Fix = "run nothing but the engine in its container"
	} else if len(names) > 0 {
		e.Fix = ownCgroupFix
	}
}

// errorFile returns the file that a process's stderr is redirected to, if there is one and this user can see it.
func (m *machine) errorFile(pid int) string {
	link := m.path(pid, "fd/2")
	target, _ := os.Readlink(link)
	if info, err := os.Stat(link); err != nil || !info.Mode().IsRegular() || strings.HasSuffix(target, " (deleted)") {
		return ""
	}
	if inodeOf(target) != inodeOf(link) {
		return link // the path is that of another mount namespace
	}
	return target
}
