package discover

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	selfPID  = 900
	session  = "/user.slice/user-1000.slice/session-3.scope"
	service  = "/system.slice/vllm.service"
	dockerID = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	otherID  = "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
	scope    = "/system.slice/docker-" + dockerID + ".scope"
)

var port8000 = netip.MustParseAddrPort("127.0.0.1:8000")

type layout string

const (
	v2     layout = "v2"
	v1     layout = "v1"
	hybrid layout = "hybrid"
)

// world is a machine of plain files, with nothing on PATH but the tools that a test writes.
type world struct {
	*testing.T
	dir     string
	layout  layout
	sockets []socket
}

// task is a process to fake. By default it leads its own session and its start time is its pid.
type task struct {
	pid, parent, group, session, tty, uid, started int
	name, cgroup, memory                           string
	listens                                        string
	inherits                                       int  // the socket of this pid
	private, hidden                                bool // its descriptors, or all of it, cannot be read
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T, l layout) *world {
	w := &world{T: t, dir: t.TempDir(), layout: l}
	t.Setenv("PATH", w.dir+"/bin")
	unified := "1 0 0:1 / " + w.dir + "/unified rw - cgroup2 cgroup2 rw\n"
	legacy := "2 0 0:2 / " + w.dir + "/memory rw - cgroup cgroup rw,memory\n3 0 0:3 / " + w.dir + "/systemd rw - cgroup cgroup rw,name=systemd\n"
	w.write("proc/self/mountinfo", map[layout]string{v2: unified, v1: legacy, hybrid: legacy + unified}[l])
	w.start(task{pid: 1, name: "systemd", cgroup: "/init.scope", private: true},
		task{pid: selfPID, parent: 1, name: "cellmeter", uid: 1000, cgroup: "/user.slice/user-1000.slice/session-9.scope"})
	w.link(fmt.Sprintf("proc/%d/ns/pid", selfPID), firstPIDNamespace)
	return w
}

func (w *world) write(path, text string) {
	path = filepath.Join(w.dir, path)
	must(w, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
}

func (w *world) link(path, target string) {
	path = filepath.Join(w.dir, path)
	_ = os.Remove(path)
	must(w, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(target, path)))
}

func (w *world) tool(name, script string) { w.write("bin/"+name, "#!/bin/sh\n"+script+"\n") }

func (w *world) cgroup(path string) string {
	if w.layout == v2 {
		return filepath.Join(w.dir, "unified", path)
	}
	return filepath.Join(w.dir, "memory", path)
}

func (w *world) start(tasks ...task) {
	for _, t := range tasks {
		w.stop(t.pid)
		memory := cmp.Or(t.memory, t.cgroup)
		entries := fmt.Sprintf("4:memory:%s\n1:name=systemd:%s\n", memory, t.cgroup)
		dirs := []string{"memory" + memory, "systemd" + t.cgroup, "unified" + t.cgroup}
		switch w.layout {
		case v2:
			entries, dirs = "0::"+t.cgroup+"\n", dirs[2:]
			for path := memory; path != "/"; path = filepath.Dir(path) {
				w.write("unified"+path+"/memory.current", "1\n")
			}
		case hybrid:
			entries += "0::" + t.cgroup + "\n"
		}
		for _, dir := range dirs {
			listed, _ := os.ReadFile(filepath.Join(w.dir, dir, "cgroup.procs"))
			w.write(dir+"/cgroup.procs", fmt.Sprintln(string(listed), t.pid))
		}
		if t.listens != "" {
			s := socket{addr: netip.MustParseAddrPort(t.listens), inode: uint64(t.pid), uid: uint32(t.uid)}
			if w.layout != v1 {
				s.cgroupID = inodeOf(w.dir + "/unified" + t.cgroup)
			}
			w.sockets, t.inherits = append(w.sockets, s), t.pid
		}
		if t.hidden {
			continue
		}
		proc, group := fmt.Sprintf("proc/%d/", t.pid), cmp.Or(t.group, t.pid)
		w.write(proc+"cgroup", entries)
		w.write(proc+"comm", t.name+"\n")
		w.write(proc+"status", fmt.Sprintf("Uid:\t%d\t%[1]d\t%[1]d\t%[1]d\n", t.uid))
		w.write(proc+"stat", fmt.Sprintf("%d (%s) S %d %d %d %d %s%d %s\n", t.pid, t.name, t.parent, group, cmp.Or(t.session, group), t.tty,
			strings.Repeat("0 ", 14), cmp.Or(t.started, t.pid), strings.Repeat("0 ", 30)))
		if !t.private {
			w.link(proc+"fd/3", fmt.Sprintf("socket:[%d]", t.inherits))
		}
	}
}

func (w *world) stop(pid int) {
	if !exists(fmt.Sprintf("%s/proc/%d", w.dir, pid)) {
		return
	}
	must(w, os.RemoveAll(fmt.Sprintf("%s/proc/%d", w.dir, pid)))
	w.sockets = slices.DeleteFunc(w.sockets, func(s socket) bool { return s.inode == uint64(pid) })
	walkCgroups(w.dir, func(dir string) error {
		if listed, err := os.ReadFile(dir + "/cgroup.procs"); err == nil {
			must(w, os.WriteFile(dir+"/cgroup.procs", []byte(strings.ReplaceAll(string(listed), fmt.Sprintf(" %d\n", pid), "")), 0o600))
		}
		return nil
	})
}

func (w *world) machine() *machine {
	return newMachine(w.dir+"/proc", selfPID, func() ([]socket, error) { return w.sockets, nil }, func() []netInterface {
		return []netInterface{{"eth0", netip.MustParsePrefix("192.0.2.5/24")}, {"docker0", netip.MustParsePrefix("172.17.0.1/16")}}
	})
}

// find returns the engine as a later process would read it.
func (w *world) find(r Request) (stored Engine) {
	w.Helper()
	e, err := w.machine().find(w.Context(), r)
	must(w, err)
	text, err := json.Marshal(e)
	must(w, errors.Join(err, json.Unmarshal(text, &stored)))
	if diff := gocmp.Diff(e, stored, cmpopts.EquateComparable(netip.AddrPort{})); diff != "" {
		w.Fatalf("changed by JSON:\n%s", diff)
	}
	return stored
}

// is compares all but the wording, and what only Owns needs.
func (w *world) is(got, want Engine) {
	w.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.IgnoreFields(Engine{}, "Fix", "NoLog", "Started", "Listener")); diff != "" {
		w.Errorf("engine (-want +got):\n%s", diff)
	}
}

func (w *world) isUnknown(got Engine, because string) {
	w.Helper()
	if got.Cgroup != "" || got.Unit != "" || got.Fix == "" || !strings.Contains(got.Missing, because) {
		w.Errorf("got %+v, want no cgroup because of %q, and a fix", got, because)
	}
}

func (w *world) refuses(r Request, because string) {
	w.Helper()
	if _, err := w.machine().find(w.Context(), r); err == nil || !strings.Contains(err.Error(), because) {
		w.Errorf("%+v: got error %v, want one with %q", r, err, because)
	}
}

func everyLayout(t *testing.T, test func(*world)) {
	for _, l := range []layout{v2, v1, hybrid} {
		t.Run(string(l), func(t *testing.T) { test(newWorld(t, l)) })
	}
}
