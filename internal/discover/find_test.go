package discover

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"cellmeter/internal/logtail"
)

// startService starts a wrapper script, the server, a worker that inherits its socket, and a helper beside it.
func (w *world) startService(cgroup string, private bool) {
	w.start(task{pid: 100, parent: 1, name: "start.sh", cgroup: cgroup, uid: 500, private: private},
		task{pid: 101, parent: 100, group: 100, name: "vllm", cgroup: cgroup, uid: 500, private: private, listens: "0.0.0.0:8000"},
		task{pid: 102, parent: 101, group: 100, name: "VLLM::Worker", cgroup: cgroup, uid: 500, private: private, inherits: 101},
		task{pid: 103, parent: 100, group: 100, name: "python3", cgroup: cgroup, uid: 500, private: private})
}

// startByHand starts the engine from a shell that has another job too.
func (w *world) startByHand(cgroup, host string) {
	w.start(task{pid: 50, parent: 1, name: host, cgroup: cgroup},
		task{pid: 51, parent: 50, tty: 1, name: "bash", cgroup: cgroup},
		task{pid: 101, parent: 51, session: 51, tty: 1, name: "vllm", cgroup: cgroup, listens: "127.0.0.1:8000"},
		task{pid: 102, parent: 101, group: 101, session: 51, tty: 1, name: "VLLM::Worker", cgroup: cgroup},
		task{pid: 110, parent: 51, session: 51, tty: 1, name: "train", cgroup: cgroup})
}

func TestService(t *testing.T) {
	everyLayout(t, func(w *world) {
		w.startService(service, false)
		want := Engine{PID: 101, Process: "vllm", Cgroup: w.cgroup(service), Unit: "vllm.service"}
		w.is(w.find(Request{Peer: port8000}), want)
		w.is(w.find(Request{Peer: netip.MustParseAddrPort("[::ffff:192.0.2.5]:8000")}), want)
		w.is(w.find(Request{PID: 101}), want)
		want.PID, want.Process = 100, "start.sh"
		w.is(w.find(Request{Unit: "vllm"}), want)
		want.PID, want.Process = 0, ""
		w.is(w.machine().inCgroup(w.cgroup(service)), want)
		w.refuses(Request{Unit: "absent"}, "--unit absent.service: no running unit")
		w.refuses(Request{PID: 4}, "--pid 4: no such process")
	})
}

func TestUserService(t *testing.T) {
	w := newWorld(t, v2)
	const path = "/user.slice/user-%d.slice/user@%[1]d.service/app.slice/vllm.service"
	w.startService(fmt.Sprintf(path, 1001), false)
	if got, _ := w.find(Request{Peer: port8000}).Log(); got != (logtail.Source{Unit: "vllm.service", UserUnit: true, UnitUID: 1001}) {
		t.Errorf("log %+v", got)
	}
	w.start(task{pid: 200, name: "vllm", cgroup: fmt.Sprintf(path, 1002)})
	w.refuses(Request{Unit: "vllm"}, "2 users")
	w.start(task{pid: 300, name: "vllm", cgroup: fmt.Sprintf(path, 1000)})
	w.is(w.find(Request{Unit: "vllm"}), Engine{PID: 300, Process: "vllm", Cgroup: w.cgroup(fmt.Sprintf(path, 1000)), Unit: "vllm.service", UserUnit: true, UnitUID: 1000})
}

func TestEngineStartedByHandHasNoUnit(t *testing.T) {
	for cgroup, host := range map[string]string{
		session: "sshd", "/system.slice/ssh.service": "sshd", "/system.slice/cron.service": "cron",
		"/system.slice/ci.service": "Runner.Worker", "/system.slice/unheard-of.service": "portal",
	} {
		w := newWorld(t, v2)
		w.startByHand(cgroup, host)
		want := Engine{PID: 101, Process: "vllm", Cgroup: w.cgroup(cgroup), SharedWith: slices.Sorted(slices.Values([]string{host, "bash", "train"}))}
		w.is(w.find(Request{Peer: port8000}), want)

		w.start(task{pid: 101, parent: 1, session: 51, name: "vllm", cgroup: cgroup, listens: "127.0.0.1:8000"}) // nohup
		e := w.find(Request{Peer: port8000})
		w.is(e, want)
		if _, ok := e.Log(); ok || !strings.Contains(e.NoLog, "--log") || e.Fix == "" {
			t.Errorf("%s: %+v", cgroup, e)
		}
		if e := w.machine().inCgroup(w.cgroup(cgroup)); e.Unit != "" || !slices.Contains(e.SharedWith, "bash") {
			t.Errorf("%s as a folder: %+v", cgroup, e)
		}
	}
}

func TestScriptThatRunsTheEngineAndCellmeter(t *testing.T) {
	w := newWorld(t, v2)
	w.startService(service, false)
	w.start(task{pid: selfPID, parent: 100, group: 100, name: "cellmeter", cgroup: service})
	w.is(w.find(Request{Peer: port8000}),
		Engine{PID: 101, Process: "vllm", Cgroup: w.cgroup(service), SharedWith: []string{"cellmeter", "python3", "start.sh"}})
}

func TestLauncherThatMakesSessions(t *testing.T) {
	w := newWorld(t, v2)
	w.start(task{pid: 100, parent: 1, name: "torchrun", cgroup: service},
		task{pid: 101, parent: 100, name: "python3", cgroup: service, listens: "[::]:8000"},
		task{pid: 102, parent: 100, name: "python3", cgroup: service})
	w.is(w.find(Request{Peer: port8000}), Engine{PID: 101, Process: "python3", Cgroup: w.cgroup(service), Unit: "vllm.service"})
}

func TestServiceWithoutMemoryAccountingSharesItsSlice(t *testing.T) {
	everyLayout(t, func(w *world) {
		w.start(task{pid: 101, parent: 1, name: "vllm", cgroup: service, memory: "/system.slice", listens: "0.0.0.0:8000"},
			task{pid: 60, parent: 1, name: "postgres", cgroup: "/system.slice/db.service", memory: "/system.slice"})
		want := Engine{PID: 101, Process: "vllm", Cgroup: w.cgroup("/system.slice"), Unit: "vllm.service", SharedWith: []string{"postgres"}}
		w.is(w.find(Request{Peer: port8000}), want)
		w.is(w.find(Request{Unit: "vllm.service"}), want)
	})
}

func TestCgroupThatCannotBeUsed(t *testing.T) {
	w := newWorld(t, v2)
	w.start(task{pid: 101, name: "vllm", cgroup: "/", listens: "0.0.0.0:8000"})
	w.isUnknown(w.find(Request{Peer: port8000}), "no cgroup accounts")
	w.write("proc/101/cgroup", "0::/../unified/init.scope\n")
	w.isUnknown(w.find(Request{Peer: port8000}), "not mounted")
}

func TestInsideTheEnginesContainer(t *testing.T) {
	w := newWorld(t, v1)
	w.start(task{pid: 101, name: "vllm", cgroup: "/docker/" + dockerID, listens: "0.0.0.0:8000"}, task{pid: selfPID, name: "cellmeter", cgroup: "/docker/" + dockerID})
	own := w.cgroup("/docker/" + dockerID)
	w.write("proc/self/mountinfo", "2 0 0:2 /docker/"+dockerID+" "+own+" ro - cgroup cgroup rw,memory\n")
	w.is(w.find(Request{Peer: port8000}), Engine{PID: 101, Process: "vllm", Cgroup: own, SharedWith: []string{"cellmeter"}})
}

func TestTheRightListenerIsChosen(t *testing.T) {
	w := newWorld(t, v2)
	for pid, addr := range map[int]string{101: "[::]:8000", 102: "0.0.0.0:8000", 103: "127.0.0.2:8000", 104: "[::]:9000"} {
		w.start(task{pid: pid, name: "vllm", cgroup: fmt.Sprint("/", pid), listens: addr})
	}
	for peer, want := range map[string]int{"[::1]:8000": 101, "127.0.0.1:8000": 102, "0.0.0.0:8000": 102, "127.0.0.2:8000": 103, "127.0.0.1:9000": 104} {
		if got := w.find(Request{Peer: netip.MustParseAddrPort(peer)}).PID; got != want {
			t.Errorf("%s: pid %d, want %d", peer, got, want)
		}
	}
	remote := w.find(Request{Peer: netip.MustParseAddrPort("192.0.2.6:8000")})
	if w.isUnknown(remote, "not an address of this machine"); !remote.Remote {
		t.Error("not remote")
	}
	w.isUnknown(w.find(Request{}), "address is not known")
	w.isUnknown(w.find(Request{Peer: netip.MustParseAddrPort("127.0.0.1:1")}), "no process listens")
	w.start(task{pid: 105, name: "vllm", cgroup: "/105", listens: "0.0.0.0:8000"})
	w.isUnknown(w.find(Request{Peer: port8000}), "several cgroups")
}

func TestForwarderIsNotTheEngine(t *testing.T) {
	for _, name := range []string{"ssh", "kubectl", "socat", "nginx", "systemd-socket-"} {
		for _, private := range []bool{false, true} {
			w := newWorld(t, v2)
			w.start(task{pid: 101, parent: 1, name: name, cgroup: "/system.slice/tunnel.service", listens: "127.0.0.1:8000", private: private})
			w.isUnknown(w.find(Request{Peer: port8000}), "forwarded by "+name)
		}
	}
}

func TestAnotherUsersEngine(t *testing.T) {
	everyLayout(t, func(w *world) {
		w.startService(service, true)
		want := Engine{PID: 100, Process: "start.sh", Cgroup: w.cgroup(service), Unit: "vllm.service"}
		w.is(w.find(Request{Peer: port8000}), want)

		w.start(task{pid: 200, parent: 1, name: "vllm", uid: 500, cgroup: "/system.slice/second.service", private: true})
		if w.layout == v1 { // a socket names no cgroup
			w.isUnknown(w.find(Request{Peer: port8000}), "uid 500")
		} else {
			w.is(w.find(Request{Peer: port8000}), want)
		}
	})
}

func TestEngineHiddenByHidepid(t *testing.T) {
	w := newWorld(t, v2)
	w.start(task{pid: 101, cgroup: service, listens: "0.0.0.0:8000", hidden: true}, task{pid: 102, cgroup: session, listens: "0.0.0.0:9000", hidden: true})
	w.is(w.find(Request{Peer: port8000}), Engine{Cgroup: w.cgroup(service), Unit: "vllm.service"})
	w.is(w.find(Request{Unit: "vllm"}), Engine{Cgroup: w.cgroup(service), Unit: "vllm.service"})
	w.isUnknown(w.find(Request{Peer: netip.MustParseAddrPort("127.0.0.1:9000")}), "cannot see")
}

func TestErrorsSentToAFileAreNotInTheJournal(t *testing.T) {
	w := newWorld(t, v2)
	w.startService(service, false)
	w.write("engine.log", "")
	w.link("proc/101/fd/2", w.dir+"/engine.log")
	e := w.find(Request{Peer: port8000})
	if _, ok := e.Log(); ok || !strings.HasSuffix(e.NoLog, "--log "+w.dir+"/engine.log") {
		t.Errorf("%+v", e)
	}
}

func TestPlainFolder(t *testing.T) {
	w := newWorld(t, v2)
	w.write("copy/vllm.service/memory.current", "1\n")
	t.Chdir(w.dir)
	w.is(w.machine().inCgroup("copy/vllm.service"), Engine{Cgroup: w.dir + "/copy/vllm.service"})
}
