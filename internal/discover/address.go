package discover

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

func (m *machine) byAddress(ctx context.Context, peer netip.AddrPort) Engine {
	if !peer.IsValid() {
		return Engine{Missing: "the engine's address is not known", Fix: nameItFix}
	}
	if !m.isLocal(peer.Addr()) {
		if m.isBehindBridge(peer.Addr()) {
			if e, ok := m.containerAt(peer); ok {
				return e
			}
		}
		return Engine{Remote: true, Missing: fmt.Sprintf("%s is not an address of this machine", peer.Addr()), Fix: elsewhereFix}
	}
	e := m.byListener(ctx, peer)
	if e.Cgroup != "" || e.PID != 0 {
		e.Listener = peer
	}
	return e
}

func (m *machine) byListener(ctx context.Context, peer netip.AddrPort) Engine {
	sockets := accepting(m.listeners(), peer)
	if len(sockets) == 0 { // a firewall rule takes the port to a container
		return m.byPublishedPort(ctx, peer, Engine{Missing: fmt.Sprintf("no process listens on %s", peer), Fix: nameItFix})
	}
	holders := m.holders(sockets, m.pids())
	switch {
	case len(holders) == 0:
		return m.byHiddenHolder(ctx, peer, sockets[0])
	case slices.ContainsFunc(holders, func(p *process) bool { return !m.sameCgroup(holders[0], p) }):
		return Engine{Missing: fmt.Sprintf("processes of several cgroups share %s", peer), Fix: nameItFix}
	case portPublishers.has(holders[0]) || holders[0].name == "exe": // Podman and RootlessKit run helpers as /proc/self/exe
		return m.byPublishedPort(ctx, peer, unpublished(peer, holders[0].name))
	}
	return m.byHolder(holders[0], peer)
}

// byHolder describes the process that accepts the connections, unless it only passes them on.
func (m *machine) byHolder(p *process, peer netip.AddrPort) Engine {
	if !forwards(p) {
		return m.describe(p)
	}
	if in, _ := m.membership(p.pid); reverseProxies.has(p) {
		if e := m.wholeGroup(in); e.Container != nil && slices.ContainsFunc(m.visible(members(e.Cgroup)), couldServe) {
			return e
		}
	}
	return forwarded(peer, p.name)
}

func forwarded(peer netip.AddrPort, by string) Engine {
	return Engine{Missing: fmt.Sprintf("port %d is forwarded by %s, which is not the engine", peer.Port(), by), Fix: elsewhereFix}
}

func unpublished(peer netip.AddrPort, by string) Engine {
	return Engine{
		Missing: fmt.Sprintf("%s holds port %d for a container that was not found", by, peer.Port()),
		Fix:     "pass --container ID, or run cellmeter as the user who runs the container",
	}
}

// byHiddenHolder does without the descriptors of another user's processes, going by the socket's owner and cgroup.
func (m *machine) byHiddenHolder(ctx context.Context, peer netip.AddrPort, s socket) Engine {
	unknown := Engine{
		Missing: fmt.Sprintf("this user cannot see which process of uid %d listens on %s", s.uid, peer),
		Fix:     "run cellmeter with sudo, or " + nameItFix,
	}
	top, dir := m.mountPoint(isUnified), ""
	if s.cgroupID != 0 {
		dir = m.cgroupWithID(s.cgroupID)
	}
	pids, at := members(dir), placeOf(strings.TrimPrefix(dir, top))
	switch {
	case s.cgroupID != 0 && dir == "" && top != "":
		return m.byPublishedPort(ctx, peer, unknown) // made outside this cgroup namespace
	case dir == "" || dir == top:
		pids = m.pids()
	}
	suspects := slices.DeleteFunc(m.visible(pids), func(p *process) bool {
		_, seen := m.openFiles(p.pid)
		return seen || !m.runsAs(p.pid, s.uid) && at.service == "" && at.container == nil
	})
	ownService := at.service != "" && !hostService.MatchString(at.service)
	if at.container == nil && slices.ContainsFunc(suspects, portPublishers.has) {
		return m.byPublishedPort(ctx, peer, unknown)
	}
	servers := slices.DeleteFunc(slices.Clone(suspects), func(p *process) bool { return !couldServe(p) })
	if i := slices.IndexFunc(suspects, forwards); i >= 0 && (at.container == nil || len(servers) == 0) {
		if len(servers) == 0 {
			return forwarded(peer, suspects[i].name)
		}
		return m.byPublishedPort(ctx, peer, unknown)
	}
	switch {
	case len(servers) > 0 && !slices.ContainsFunc(servers, func(p *process) bool { return !m.sameCgroup(servers[0], p) }):
		return m.amongServers(servers)
	case len(m.visible(pids)) == 0 && len(pids) > 0 && (ownService || at.container != nil): // hidepid
		in, _ := m.membership(m.self)
		in.memory = strings.TrimPrefix(dir, top)
		in.managed = in.memory
		return m.wholeGroup(in)
	}
	return m.byPublishedPort(ctx, peer, unknown)
}

// amongServers describes a cgroup in which one of these is the engine. Its process is known if they are one launch.
func (m *machine) amongServers(servers []*process) Engine {
	e := m.describe(servers[0])
	root := m.launchRoot(servers[0])
	if slices.ContainsFunc(servers, func(p *process) bool { return !m.inLaunch(root, p) }) {
		e.setProcess(&process{})
	}
	return e
}
