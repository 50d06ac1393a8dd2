package discover

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"testing"
)

const listenVariable = "DISCOVER_TEST_LISTEN"

// With listenVariable set, the test binary is an engine that listens until its stdin closes.
func TestMain(m *testing.M) {
	addr := os.Getenv(listenVariable)
	if addr == "" {
		os.Exit(m.Run())
	}
	if listener, err := net.Listen("tcp", addr); err == nil {
		fmt.Println(listener.Addr())
		_, _ = io.Copy(io.Discard, os.Stdin)
		listener.Close()
	}
}

func startListener(t testing.TB, addr string) (int, netip.AddrPort) {
	self, err := os.Executable()
	must(t, err)
	t.Setenv("PATH", t.TempDir())
	child := exec.Command(self)
	child.Env = []string{listenVariable + "=" + addr, "GORACE=atexit_sleep_ms=0"}
	in, err := child.StdinPipe()
	must(t, err)
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	t.Cleanup(func() { in.Close(); must(t, child.Wait()) })
	if _, err := fmt.Fscanln(out, &addr); err != nil {
		t.Skip("cannot listen on", addr)
	}
	return child.Process.Pid, netip.MustParseAddrPort(addr)
}

func TestRealListener(t *testing.T) {
	for _, addr := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(addr, func(t *testing.T) {
			pid, peer := startListener(t, addr)
			e, err := Find(t.Context(), Request{Peer: peer})
			must(t, err)
			if e.PID != pid || e.Unit != "" || e.Container != nil || (e.Cgroup == "") == (e.Missing == "") {
				t.Fatalf("got %+v for pid %d", e, pid)
			}
			if e.Cgroup != "" && (!slices.Contains(members(e.Cgroup), pid) || e.SharedWith[0] != "cellmeter") {
				t.Errorf("got %+v, want the test's own cgroup", e)
			}
			if owns, known := e.Owns(pid); !owns || !known {
				t.Error("the engine does not own its own process")
			}
			if owns, _ := e.Owns(os.Getpid()); owns {
				t.Error("the engine owns cellmeter")
			}
		})
	}
}

func TestSockDiagAgreesWithProc(t *testing.T) {
	_, peer := startListener(t, "127.0.0.1:0")
	sockets, err := diagnoseListeners()
	if err != nil {
		t.Skip("no sock_diag:", err)
	}
	got, want := accepting(sockets, peer), accepting(listenersIn("/proc"), peer)
	if len(got) != 1 || len(want) != 1 || got[0].inode != want[0].inode || got[0].uid != uint32(os.Geteuid()) {
		t.Fatalf("sock_diag gave %+v, /proc %+v", got, want)
	}
	if dir := thisMachine().cgroupWithID(got[0].cgroupID); dir != "" && !slices.Contains(members(dir), os.Getpid()) {
		t.Errorf("the socket's cgroup %s does not hold the test", dir)
	}
}

func BenchmarkFind(b *testing.B) {
	pid, peer := startListener(b, "127.0.0.1:0")
	for b.Loop() {
		if e, err := Find(b.Context(), Request{Peer: peer}); err != nil || e.PID != pid {
			b.Fatal(e, err)
		}
	}
}
