package discover

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

const (
	nameItFix    = "name the engine with --pid, --unit or --container, or pass --cgroup DIR"
	elsewhereFix = "run cellmeter on the engine's machine; if that is this one, " + nameItFix
	ownCgroupFix = "start the engine in a cgroup of its own: systemd-run --user --scope -p MemoryAccounting=yes COMMAND"
)

// Find looks for the engine. It fails only when an explicit PID, Unit or Container cannot be resolved.
func Find(ctx context.Context, r Request) (Engine, error) { return thisMachine().find(ctx, r) }

// InCgroup tells what it can of the engine in a given folder of cgroup files.
func InCgroup(dir string) Engine { return thisMachine().inCgroup(dir) }

func (m *machine) find(ctx context.Context, r Request) (e Engine, err error) {
	peer := bare(r.Peer)
	switch {
	case r.PID != 0:
		e, err = m.byPID(r.PID)
	case r.Container != "":
		e, err = m.byContainer(ctx, r.Container, peer)
	case r.Unit != "":
		e, err = m.byUnit(ctx, r.Unit, peer)
	default:
		e = m.byAddress(ctx, peer)
	}
	if err != nil {
		return Engine{}, err
	}
	m.checkLog(&e)
	return e, nil
}

func (m *machine) byPID(pid int) (Engine, error) {
	p := m.process(pid)
	switch {
	case p == nil:
		return Engine{}, fmt.Errorf("--pid %d: no such process is visible to this user", pid)
	case portPublishers.has(p) || runtimeClients.has(p):
		return Engine{}, fmt.Errorf("--pid %d is %s, which stands outside the container; pass --container NAME", pid, p.name)
	}
	return m.describe(p), nil
}

func (m *machine) inCgroup(dir string) Engine {
	e := Engine{Cgroup: dir}
	if absolute, err := filepath.Abs(dir); err == nil {
		e.Cgroup = absolute // the cell may end in another working directory
	}
	// A folder with no list of processes is a copy, and its name says nothing about this machine.
	if exists(filepath.Join(dir, "cgroup.procs")) {
		resolved, _ := filepath.EvalSymlinks(e.Cgroup)
		m.describeGroup(&e, placeOf(cmp.Or(resolved, e.Cgroup)))
	}
	m.checkLog(&e)
	return e
}

// checkLog says why there is no default log. One that lacks the engine's errors would pass for a log without any.
func (m *machine) checkLog(e *Engine) {
	if e.NoLog != "" {
		return
	}
	if file := m.errorFile(e.PID); file != "" {
		e.NoLog = fmt.Sprintf("the engine writes its errors to a file; pass --log %s", file)
	} else if e.Unit == "" && e.Container == nil {
		e.NoLog = "no systemd service or container of the engine's own was found; pass --log FILE"
	}
}

// wholeGroup describes a cgroup that is known to hold the engine, when its process is not known.
func (m *machine) wholeGroup(in membership) Engine {
	var e Engine
	m.charge(&e, in)
	m.describeGroup(&e, in.place())
	return e
}

// describeGroup fills in what e.Cgroup tells without knowing which process is the engine.
func (m *machine) describeGroup(e *Engine, at place) {
	pids := members(e.Cgroup)
	if e.Container = m.foreign(at.container); e.Container != nil {
		if at.service != "" {
			e.setUnit(at)
		}
		m.share(e, pids, func(*process) bool { return false })
		return
	}
	outsider := func(p *process) bool { return hosts.has(p) || shells.has(p) && p.onTerminal }
	if at.service != "" && !hostService.MatchString(at.service) && !slices.ContainsFunc(m.visible(pids), outsider) && !slices.Contains(pids, m.self) {
		e.setUnit(at)
	}
	m.share(e, pids, outsider)
}

func (e *Engine) setUnit(at place) { e.Unit, e.UserUnit, e.UnitUID = at.service, at.user, at.uid }

func (e *Engine) setProcess(p *process) { e.PID, e.Process, e.Started = p.pid, p.name, p.started }
