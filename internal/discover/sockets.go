package discover

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

const tcpListen = 10

// socket is a listening TCP socket.
type socket struct {
	addr     netip.AddrPort
	inode    uint64
	uid      uint32
	cgroupID uint64 // of the v2 cgroup in which it was made; 0 when unknown
	v6Only   bool
}

// listeners asks sock_diag, which skips a benchmark's many connections and knows cgroups. Sandboxes may lack it.
func (m *machine) listeners() []socket {
	if sockets, err := m.diagnose(); err == nil {
		return sockets
	}
	return listenersIn(m.root)
}

// listenersIn reads the sockets of a network namespace from /proc or /proc/PID.
func listenersIn(dir string) []socket {
	fs, err := procfs.NewFS(dir)
	if err != nil {
		return nil
	}
	v4, _ := fs.NetTCP()  //nolint:staticcheck // netlink, its successor, cannot look into another namespace
	v6, _ := fs.NetTCP6() //nolint:staticcheck // likewise; absent without IPv6
	var sockets []socket
	for _, s := range slices.Concat(v4, v6) {
		if addr, ok := netip.AddrFromSlice(s.LocalAddr); ok && s.St == tcpListen {
			sockets = append(sockets, socket{addr: netip.AddrPortFrom(addr.Unmap(), uint16(s.LocalPort)), inode: s.Inode, uid: uint32(s.UID)})
		}
	}
	return sockets
}

// accepting returns the sockets that the kernel would choose for peer: several only with SO_REUSEPORT.
func accepting(sockets []socket, peer netip.AddrPort) []socket {
	choices := []netip.Addr{peer.Addr(), netip.IPv6Unspecified()}
	if peer.Addr().Is4() {
		choices = slices.Insert(choices, 1, netip.IPv4Unspecified())
	}
	for _, addr := range choices {
		matching := slices.DeleteFunc(slices.Clone(sockets), func(s socket) bool {
			return s.addr != netip.AddrPortFrom(addr, peer.Port()) || s.v6Only && peer.Addr().Is4()
		})
		if len(matching) > 0 {
			return matching
		}
	}
	return nil
}

// holders returns, for each socket, the oldest of the processes that share it. Forked workers inherit it from that one.
func (m *machine) holders(sockets []socket, pids []int) []*process {
	wanted := map[string]bool{}
	for _, s := range sockets {
		wanted[fmt.Sprintf("socket:[%d]", s.inode)] = true
	}
	var found []*process
	for _, pid := range pids {
		if len(wanted) == 0 {
			break
		}
		targets, _ := m.openFiles(pid)
		for _, target := range targets {
			if !wanted[target] {
				continue
			}
			// systemd keeps a socket that it passed to a service.
			if p := m.process(pid); p != nil && p.name != "systemd" {
				found = append(found, m.firstHolder(p, target))
				delete(wanted, target)
			}
		}
	}
	slices.SortFunc(found, byAge)
	return found
}

func (m *machine) firstHolder(p *process, target string) *process {
	for _, parent := range m.lineage(p)[1:] {
		targets, _ := m.openFiles(parent.pid)
		if !slices.Contains(targets, target) || hosts.has(parent) || parent.pid == m.self || !m.sameCgroup(p, parent) {
			break
		}
		p = parent
	}
	return p
}

// bare makes equal addresses compare equal, and says where a connection to 0.0.0.0 or :: really goes.
func bare(peer netip.AddrPort) netip.AddrPort {
	addr := peer.Addr().Unmap().WithZone("")
	switch addr {
	case netip.IPv4Unspecified():
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case netip.IPv6Unspecified():
		addr = netip.IPv6Loopback()
	}
	return netip.AddrPortFrom(addr, peer.Port())
}

func (m *machine) isLocal(addr netip.Addr) bool {
	return addr.IsLoopback() || slices.ContainsFunc(m.interfaces(), func(i netInterface) bool { return i.prefix.Addr() == addr })
}

// isBehindBridge reports whether addr is on one of the networks that runtimes make for containers.
func (m *machine) isBehindBridge(addr netip.Addr) bool {
	return slices.ContainsFunc(m.interfaces(), func(i netInterface) bool {
		return i.prefix.Contains(addr) && slices.ContainsFunc([]string{"docker", "br-", "podman", "cni", "nerdctl"},
			func(prefix string) bool { return strings.HasPrefix(i.name, prefix) })
	})
}

func netInterfaces() []netInterface {
	interfaces, _ := net.Interfaces() // without them, only loopback is local
	var found []netInterface
	for _, i := range interfaces {
		addrs, _ := i.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				found = append(found, netInterface{i.Name, prefix})
			}
		}
	}
	return found
}
