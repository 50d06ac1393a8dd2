package discover

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// machine is one look at the system. Tests point it at trees of plain files.
type machine struct {
	root       string // where procfs is mounted
	self       int
	diagnose   func() ([]socket, error) // asks the kernel for its listening sockets
	interfaces func() []netInterface

	mounts    []*procfs.MountInfo // of cgroup hierarchies
	processes map[int]*process
}

type netInterface struct {
	name   string
	prefix netip.Prefix // its own address, and the subnet's length
}

func thisMachine() *machine {
	return newMachine(procfs.DefaultMountPoint, os.Getpid(), diagnoseListeners, netInterfaces)
}

func newMachine(root string, self int, diagnose func() ([]socket, error), interfaces func() []netInterface) *machine {
	m := &machine{root: root, self: self, diagnose: diagnose, interfaces: interfaces, processes: map[int]*process{}}
	if fs, err := procfs.NewFS(root); err == nil {
		mounts, _ := fs.GetMounts() // without them no cgroup is found, which is reported
		m.mounts = slices.DeleteFunc(mounts, func(mount *procfs.MountInfo) bool { return !strings.HasPrefix(mount.FSType, "cgroup") })
	}
	return m
}

func (m *machine) path(pid int, file string) string {
	return filepath.Join(m.root, strconv.Itoa(pid), file)
}

// process is what any user can read of a process.
type process struct {
	pid, parent    int
	group, session int
	onTerminal     bool
	name           string
	started        uint64
}

// process returns nil for one that is hidden, gone or dead.
func (m *machine) process(pid int) *process {
	p, seen := m.processes[pid]
	if !seen {
		if proc, err := m.proc(pid); err == nil {
			if s, err := proc.Stat(); err == nil && s.State != "Z" {
				p = &process{pid, s.PPID, s.PGRP, s.Session, s.TTY != 0, strings.ToValidUTF8(s.Comm, "?"), s.Starttime}
			}
		}
		m.processes[pid] = p
	}
	return p
}

func (m *machine) proc(pid int) (procfs.Proc, error) {
	fs, err := procfs.NewFS(m.root)
	if err != nil {
		return procfs.Proc{}, err
	}
	return fs.Proc(pid)
}

// pids lists the visible processes, newest first as far as pids tell: an engine is usually among the latest.
func (m *machine) pids() []int {
	entries, _ := os.ReadDir(m.root)
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	slices.Reverse(pids)
	return pids
}

// visible returns those of the processes that can be read, oldest first.
func (m *machine) visible(pids []int) []*process {
	var found []*process
	for _, pid := range pids {
		if p := m.process(pid); p != nil {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, byAge)
	return found
}

// lineage returns p and its visible ancestors, nearest first.
func (m *machine) lineage(p *process) []*process {
	var line []*process
	for ; p != nil && !slices.Contains(line, p); p = m.process(p.parent) {
		line = append(line, p)
	}
	return line
}

// openFiles returns what a process's descriptors point to. Only its owner and root may see that.
func (m *machine) openFiles(pid int) (targets []string, allowed bool) {
	proc, err := m.proc(pid)
	if err != nil {
		return nil, false
	}
	targets, _ = proc.FileDescriptorTargets()
	return targets, len(targets) > 0 // a refused link is left out without an error
}

func (m *machine) runsAs(pid int, uid uint32) bool {
	proc, err := m.proc(pid)
	if err != nil {
		return false
	}
	status, err := proc.NewStatus()
	return err == nil && status.UIDs[1] == uint64(uid)
}

func inodeOf(path string) uint64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Ino
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// isHidden tells a process that hidepid or a pid namespace hides from one that has ended.
func (m *machine) isHidden(pid int) bool {
	if pid == 0 {
		return true
	}
	_, err := syscall.Getpgid(pid)
	return err == nil && !exists(m.path(pid, "stat"))
}
