package discover

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/containerd/cgroups/v3"
	"github.com/prometheus/procfs"
)

// membership is a process's place in the hierarchies that matter. On cgroup v2 they are one.
type membership struct {
	memory  string // the memory controller's path
	managed string // systemd's path, which on v1 can be finer
	legacy  bool   // the memory controller is on v1
}

func (m *machine) membership(pid int) (membership, bool) {
	v1, unified, err := cgroups.ParseCgroupFileUnified(m.path(pid, "cgroup"))
	in := membership{memory: unified, managed: unified}
	if path, ok := v1["memory"]; ok {
		in.memory, in.legacy = path, true
	}
	if path, ok := v1["name=systemd"]; ok && (in.legacy || unified == "") {
		in.managed = path
	}
	return in, err == nil
}

// place names the unit and container of the process.
func (in membership) place() place {
	p := placeOf(in.managed)
	if p.container == nil {
		p.container = placeOf(in.memory).container // without systemd, nothing else has the container's path
	}
	return p
}

func isMemoryV1(mount *procfs.MountInfo) bool {
	_, ok := mount.SuperOptions["memory"]
	return ok && mount.FSType == "cgroup"
}

func isUnified(mount *procfs.MountInfo) bool { return mount.FSType == "cgroup2" }

func isSystemdV1(mount *procfs.MountInfo) bool { return mount.SuperOptions["name"] == "systemd" }

// mountPoint returns where the first hierarchy of these kinds that is mounted can be read, or "".
func (m *machine) mountPoint(kinds ...func(*procfs.MountInfo) bool) string {
	for _, kind := range kinds {
		for _, mount := range m.mounts {
			if kind(mount) {
				return mount.MountPoint
			}
		}
	}
	return ""
}

// mountinfo escapes a backslash, and systemd's names are full of them.
var unescapeMount = strings.NewReplacer(`\134`, `\`, `\040`, " ")

// folder returns where a memory cgroup is mounted. A container often has only its own part of the tree.
func (m *machine) folder(path string, legacy bool) (dir, top string) {
	for _, mount := range m.mounts {
		if legacy && !isMemoryV1(mount) || !legacy && !isUnified(mount) {
			continue
		}
		// Not filepath.Rel: cleaning would hide the "/.." of a cgroup outside this namespace.
		below, ok := strings.CutPrefix(path+"/", strings.TrimSuffix(unescapeMount.Replace(mount.Root), "/")+"/")
		if dir := filepath.Join(mount.MountPoint, below); ok && !strings.HasPrefix(below, "../") && exists(dir) {
			return dir, mount.MountPoint
		}
	}
	return "", ""
}

// chargeTo sets the engine's cgroup to the one that is charged for memory at this path, or says why there is none.
func (m *machine) chargeTo(e *Engine, path string, legacy bool) {
	dir, top := m.folder(path, legacy)
	if dir == "" {
		e.Missing = "the engine's cgroup " + path + " is not mounted where cellmeter runs"
		e.Fix = "run cellmeter on the host or with --cgroupns=host, or pass --cgroup DIR"
		return
	}
	// On v2, a cgroup without the memory controller is charged to the nearest ancestor that has it.
	for !legacy && !exists(filepath.Join(dir, "memory.current")) {
		if dir == top {
			e.Missing, e.Fix = "no cgroup accounts for the engine's memory", ownCgroupFix
			return
		}
		dir = filepath.Dir(dir)
	}
	e.Cgroup = dir
}

// members lists the processes in a cgroup and below it. One of another pid namespace is listed as 0, or not at all.
func members(dir string) []int {
	var pids []int
	walkCgroups(dir, func(dir string) error {
		listed, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		for field := range strings.FieldsSeq(string(listed)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
		return nil
	})
	return pids
}

// walkCgroups visits top and the folders below it. visit may return fs.SkipDir or fs.SkipAll.
func walkCgroups(top string, visit func(dir string) error) {
	if top == "" {
		return
	}
	// The slash follows a symbolic link. A cgroup that vanishes or is private is simply not visited.
	_ = filepath.WalkDir(top+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil
		}
		return visit(filepath.Clean(path))
	})
}

// cgroupWithID returns the folder of the v2 cgroup with this id, which is its inode number.
func (m *machine) cgroupWithID(id uint64) (found string) {
	walkCgroups(m.mountPoint(isUnified), func(dir string) error {
		if inodeOf(dir) == id {
			found = dir
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// containerCgroups returns the folder of every container.
func (m *machine) containerCgroups() []string {
	var dirs []string
	top := m.mountPoint(isMemoryV1, isUnified)
	walkCgroups(top, func(dir string) error {
		if placeOf(strings.TrimPrefix(dir, top)).container == nil {
			return nil
		}
		dirs = append(dirs, dir)
		return fs.SkipDir
	})
	return dirs
}
