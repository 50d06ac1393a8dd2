package discover

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"cellmeter/internal/discover/containers"
)

// byPublishedPort finds the container that a local port leads to, or returns otherwise.
func (m *machine) byPublishedPort(ctx context.Context, peer netip.AddrPort, otherwise Engine) Engine {
	e, found := m.containerAt(m.proxyTarget(peer))
	for _, runtime := range []string{Docker, Podman, Containerd} {
		if found {
			break
		}
		running, err := containers.Running(ctx, runtime)
		if err != nil && !errors.Is(err, exec.ErrNotFound) {
			otherwise.Missing += " (" + err.Error() + ")"
		}
		for _, info := range running {
			if _, ok := publishedAs(info, peer); ok {
				e, found = m.fromRuntime(info, peer), true
			}
		}
	}
	if !found {
		return otherwise
	}
	running := m.visible(members(e.Cgroup))
	if i := slices.IndexFunc(running, forwards); i >= 0 && !slices.ContainsFunc(running, couldServe) {
		return forwarded(peer, running[i].name+" in a container")
	}
	return e
}

// publishedAs returns the port inside the container that peer leads to.
func publishedAs(info containers.Info, peer netip.AddrPort) (uint16, bool) {
	for _, port := range info.Ports {
		if covers(port.Host, peer) {
			return port.Inside, true
		}
	}
	return 0, false
}

func covers(bound, peer netip.AddrPort) bool {
	addr := bound.Addr()
	return bound.Port() == peer.Port() && (!addr.IsValid() || addr.IsUnspecified() || addr == peer.Addr())
}

// proxyTarget reads where docker-proxy sends a port from its arguments, which any user can, and sooner than Docker answers.
func (m *machine) proxyTarget(peer netip.AddrPort) netip.AddrPort {
	for _, pid := range m.pids() {
		if name, _ := os.ReadFile(m.path(pid, "comm")); string(name) != "docker-proxy\n" {
			continue
		}
		cmdline, _ := os.ReadFile(m.path(pid, "cmdline"))
		args := strings.Split(string(cmdline), "\x00")
		value := func(flag string) string {
			if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
				return args[i+1]
			}
			return ""
		}
		address := func(side string) netip.AddrPort {
			addr, _ := netip.ParseAddr(value(side + "-ip"))
			port, _ := strconv.ParseUint(value(side+"-port"), 10, 16)
			return netip.AddrPortFrom(addr, uint16(port))
		}
		if target := address("-container"); value("-proto") == "tcp" && covers(address("-host"), peer) && target.Addr().Is4() {
			return target
		}
	}
	return netip.AddrPort{}
}

// containerAt finds the container that has this IPv4 address. Of several in one network namespace, it is the one that listens.
func (m *machine) containerAt(addr netip.AddrPort) (Engine, bool) {
	if !addr.IsValid() {
		return Engine{}, false
	}
	dirs := slices.DeleteFunc(m.containerCgroups(), func(dir string) bool {
		pids := members(dir)
		return len(pids) == 0 || !m.hasAddress(pids[0], addr.Addr())
	})
	if len(dirs) > 1 {
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { return m.holderInside(dir, addr) == nil })
	}
	if len(dirs) != 1 {
		return Engine{}, false
	}
	return m.inContainer(dirs[0], addr), true
}

// hasAddress reports whether addr is local to the network namespace of a process.
func (m *machine) hasAddress(pid int, addr netip.Addr) bool {
	routes, _ := os.ReadFile(m.path(pid, "net/fib_trie"))
	return strings.Contains(strings.Join(strings.Fields(string(routes)), " "), "|-- "+addr.String()+" /32 host LOCAL")
}
