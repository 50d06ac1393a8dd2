package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"cellmeter/delta"
)

// fileNames holds what the memory controller's files are called in one cgroup version.
type fileNames struct{ current, peak, limit, events string }

var namesByVersion = map[int]fileNames{
	1: {"memory.usage_in_bytes", "memory.max_usage_in_bytes", "memory.limit_in_bytes", "memory.oom_control"},
	2: {"memory.current", "memory.peak", "memory.max", "memory.events"},
}

// Check returns why dir cannot be a Target's Dir, or nil.
func Check(dir string) error {
	_, err := inspect(dir)
	return err
}

// inspect finds out what kind of memory cgroup dir is.
func inspect(dir string) (delta.CgroupSetup, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	mount := mountOf(resolved)
	files := newFolder(resolved, mount.kernel)
	defer files.close()
	if err == nil {
		err = files.attach()
	}
	if err != nil {
		return delta.CgroupSetup{}, fmt.Errorf("cgroup %s: %w", dir, err)
	}
	for _, version := range []int{2, 1} {
		_, err := patiently(func() (int64, error) { return files.number(namesByVersion[version].current) })
		if err == nil {
			return delta.CgroupSetup{CgroupID: files.id, Dir: resolved, Version: version, Path: mount.path}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return delta.CgroupSetup{}, fmt.Errorf("cgroup %s: %w", dir, err)
		}
	}
	cause := "it has neither memory.current nor memory.usage_in_bytes"
	if _, err := files.read("cgroup.controllers"); err == nil {
		cause = "it has no memory.current, so it is the root cgroup or its memory controller is off"
	}
	return delta.CgroupSetup{}, fmt.Errorf("%s is not a memory cgroup: %s", dir, cause)
}

// mount describes the filesystem under a cgroup folder.
type mount struct {
	kernel      bool   // a cgroup filesystem, not a plain folder
	unified     bool   // cgroup2
	localEvents bool   // a cgroup's counters leave out its children
	path        string // the cgroup's name in the kernel log, where that is known
}

// The inode of the first cgroup namespace, the only one whose paths match the kernel log's.
const initialCgroupNamespace = 0xEFFFFFFB

// mountOf also works for a cgroup that has been removed.
func mountOf(dir string) mount {
	mounts, _ := procfs.GetMounts()
	var under *procfs.MountInfo
	for _, m := range mounts {
		if strings.HasPrefix(dir+"/", strings.TrimSuffix(m.MountPoint, "/")+"/") && (under == nil || len(m.MountPoint) >= len(under.MountPoint)) {
			under = m
		}
	}
	if under == nil || under.FSType != "cgroup" && under.FSType != "cgroup2" {
		return mount{}
	}
	_, localEvents := under.SuperOptions["memory_localevents"]
	found := mount{kernel: true, unified: under.FSType == "cgroup2", localEvents: localEvents}
	var namespace unix.Stat_t
	if unix.Stat("/proc/self/ns/cgroup", &namespace) == nil && namespace.Ino == initialCgroupNamespace {
		found.path = filepath.Join(under.Root, strings.TrimPrefix(dir, under.MountPoint))
	}
	return found
}

// children lists the cgroups directly under dir.
func children(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	return dirs
}
