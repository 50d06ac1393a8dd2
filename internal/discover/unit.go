package discover

import (
	"context"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
)

// byUnit goes by the cgroup tree and not by systemctl, which is slower and fails in a sandbox with no bus.
func (m *machine) byUnit(ctx context.Context, name string, peer netip.AddrPort) (Engine, error) {
	if !slices.Contains([]string{".service", ".scope", ".slice"}, filepath.Ext(name)) {
		name += ".service"
	}
	top := m.mountPoint(isSystemdV1, isUnified)
	dir, err := m.unitCgroup(top, name)
	if err != nil {
		return Engine{}, err
	}
	path := strings.TrimPrefix(dir, top)
	at := placeOf(path)
	at.service = name
	running := m.visible(members(dir))

	var e Engine
	if !slices.ContainsFunc(running, couldServe) && slices.ContainsFunc(running, wrapsContainer) {
		// The unit only runs `docker run` or the like. The memory is the container's, and the log is the unit's.
		if e = m.byAddress(ctx, peer); e.Container == nil {
			e = Engine{Missing: name + " only starts a container, which has a cgroup of its own", Fix: "pass --container NAME"}
		}
	} else {
		e = m.inUnit(path, running)
	}
	if e.setUnit(at); filepath.Ext(name) == ".scope" {
		e.NoLog = "systemd does not collect the output of a scope; pass --log FILE"
	}
	return e, nil
}

func wrapsContainer(p *process) bool { return runtimeClients.has(p) || p.name == "conmon" }

// inUnit describes a unit that the user has said is the engine, so that all its processes belong.
func (m *machine) inUnit(path string, running []*process) Engine {
	var e Engine
	in, _ := m.membership(m.self)
	in.memory = path
	others := slices.DeleteFunc(slices.Clone(running), func(p *process) bool { return p.pid == m.self })
	if len(others) > 0 {
		main := others[max(slices.IndexFunc(others, couldServe), 0)]
		e.setProcess(main)
		actual, _ := m.membership(main.pid)
		e.Container = m.foreign(actual.place().container)
		if !strings.HasPrefix(actual.memory+"/", path+"/") { // v1 without MemoryAccounting=
			in = actual
		}
	}
	m.chargeTo(&e, in.memory, in.legacy)
	m.share(&e, members(e.Cgroup), func(p *process) bool { return !slices.Contains(running, p) })
	if e.Fix != "" && len(e.SharedWith) > 0 && e.SharedWith[0] != selfName {
		e.Fix = "systemctl set-property " + filepath.Base(path) + " MemoryAccounting=yes"
	}
	return e
}

// unitCgroup prefers the system's unit of that name, then this user's, then the only one of another user.
func (m *machine) unitCgroup(top, name string) (string, error) {
	var ofUsers []string
	var best string
	walkCgroups(top, func(dir string) error {
		base := strings.TrimPrefix(filepath.Base(dir), "_")
		if dir != top && base == name {
			at := placeOf(strings.TrimPrefix(dir, top))
			if !at.user || best == "" && m.runsAs(m.self, uint32(at.uid)) {
				best = dir
			}
			ofUsers = append(ofUsers, dir)
		}
		if dir == top || strings.HasSuffix(base, ".slice") || userManager.MatchString(base) {
			return nil
		}
		return fs.SkipDir
	})
	switch {
	case best != "":
		return best, nil
	case len(ofUsers) == 1:
		return ofUsers[0], nil
	case len(ofUsers) > 1:
		return "", fmt.Errorf("--unit %s: %d users run a unit of that name; pass --pid or --cgroup DIR", name, len(ofUsers))
	}
	return "", fmt.Errorf("--unit %s: no running unit has that name; `systemctl status` shows its state and its real name", name)
}
