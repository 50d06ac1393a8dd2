package discover

import (
	"fmt"
	"testing"
)

func (w *world) owners(e Engine, want map[int]string) {
	w.Helper()
	for pid, answer := range want {
		owns, known := w.machine().owns(e, pid)
		if got := map[[2]bool]string{{true, true}: "yes", {false, true}: "no", {}: "unknown"}[[2]bool{owns, known}]; got != answer {
			w.Errorf("pid %d: got %q, want %q", pid, got, answer)
		}
	}
}

func TestOwnsAcrossARestartOfTheUnit(t *testing.T) {
	everyLayout(t, func(w *world) {
		w.startService(service, false)
		w.start(task{pid: 104, parent: 1, name: "raylet", cgroup: service}, task{pid: 200, parent: 1, name: "train", cgroup: session})
		found := []Engine{w.find(Request{Peer: port8000}), w.find(Request{Unit: "vllm"}), w.machine().inCgroup(w.cgroup(service))}
		for _, e := range found {
			w.owners(e, map[int]string{101: "yes", 102: "yes", 103: "yes", 104: "yes", 200: "no", 777: "unknown", 0: "unknown"})
		}
		for pid := 100; pid <= 104; pid++ {
			w.stop(pid)
		}
		w.start(task{pid: 400, parent: 1, name: "vllm", cgroup: service}, task{pid: 101, started: 5000, parent: 1, name: "reused", cgroup: session})
		for _, e := range found {
			w.owners(e, map[int]string{400: "yes", 101: "no", 200: "no"})
		}
	})
}

func TestOwnsInASharedCgroup(t *testing.T) {
	w := newWorld(t, v2)
	w.startByHand(session, "sshd")
	w.start(task{pid: 901, parent: selfPID, name: "bench", cgroup: session})
	e := w.find(Request{Peer: port8000})
	w.owners(e, map[int]string{101: "yes", 102: "yes", 110: "no", 901: "no"})
	w.stop(101)
	w.owners(e, map[int]string{102: "unknown", 110: "unknown"})
	w.start(task{pid: 120, parent: 51, session: 51, tty: 1, name: "vllm", cgroup: session, listens: "127.0.0.1:8000"})
	w.owners(e, map[int]string{120: "yes", 110: "no"})
	w.owners(Engine{Remote: true}, map[int]string{120: "unknown"})
}

func TestOwnsAfterTheContainerIsReplaced(t *testing.T) {
	w := newWorld(t, v2)
	w.startContainer(scope, true)
	w.start(task{pid: 400, name: "vllm", cgroup: "/docker/" + otherID})
	e := w.find(Request{Container: dockerID})
	w.owners(e, map[int]string{301: "yes", 400: "no"})
	w.stop(300)
	w.stop(301)
	w.owners(e, map[int]string{400: "unknown"})
}

func TestOwnsInsideAPIDNamespace(t *testing.T) {
	w := newWorld(t, v2)
	w.startByHand(session, "sshd")
	w.link(fmt.Sprintf("proc/%d/ns/pid", selfPID), "pid:[4026532999]")
	e := w.find(Request{Peer: port8000})
	w.owners(e, map[int]string{102: "yes", 110: "unknown"})
	w.link("proc/110/fd/4", "/dev/nvidia0")
	w.owners(e, map[int]string{110: "no"})
}
