package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"cellmeter/internal/testrig/fakecgroup"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func watch(t testing.TB, dir string) *Monitor {
	t.Helper()
	monitor, err := Open([]Target{{Engine: "e", Dir: dir}})
	must(t, err)
	t.Cleanup(monitor.Close)
	return monitor
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	root, broken := fakecgroup.New(t), fakecgroup.New(t)
	must(t, os.Remove(filepath.Join(root.Dir, "memory.current")))
	broken.Write("memory.current", "<html>")
	for dir, want := range map[string]string{
		filepath.Join(root.Dir, "absent"):      "no such file",
		filepath.Join(root.Dir, "memory.stat"): "not a directory",
		t.TempDir():                            "neither memory.current nor memory.usage_in_bytes",
		root.Dir:                               "memory controller is off",
		broken.Dir:                             `"<html>", not a number`,
	} {
		if _, err := Open([]Target{{Dir: dir}}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("%s: got %v, want %q", dir, err, want)
		}
	}
}

func TestTwoNamesOfOneFolderAreOneCgroup(t *testing.T) {
	cgroup, link := fakecgroup.New(t), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(cgroup.Dir, link))
	monitor, err := Open([]Target{{Engine: "a", Dir: cgroup.Dir + "/"}, {Engine: "b", Dir: link}})
	must(t, err)
	defer monitor.Close()
	if got := monitor.Setup().Cgroups; len(got) != 1 || !slices.Equal(got[0].Engines, []string{"a", "b"}) {
		t.Errorf("got %+v", got)
	}
}

func TestPlainFilesAreNeverStale(t *testing.T) {
	cgroup := fakecgroup.New(t)
	monitor, current := watch(t, cgroup.Dir), filepath.Join(cgroup.Dir, "memory.current")
	first := monitor.Read(Snapshot).Cgroups[0]

	must(t, os.WriteFile(current, []byte("7"), 0o644))
	if got := monitor.Read(Memory).Cgroups[0]; got.Current != 7 {
		t.Errorf("rewritten in place: got %+v", got)
	}
	cgroup.Write("memory.current", "8\n")
	if got := monitor.Read(Memory).Cgroups[0]; got.Current != 8 || got.CgroupID != first.CgroupID {
		t.Errorf("replaced by rename: got %+v", got)
	}
	must(t, os.Remove(current))
	if got := monitor.Read(Memory).Cgroups[0]; !got.Gone {
		t.Errorf("deleted: got %+v", got)
	}
	must(t, os.RemoveAll(cgroup.Dir))
	cgroup.Create()
	if got := monitor.Read(Memory).Cgroups[0]; got.Gone || got.CgroupID == first.CgroupID {
		t.Errorf("made again: got %+v, after %+v", got, first)
	}
}

func TestPlainFolderIsNeverWritten(t *testing.T) {
	cgroup := fakecgroup.New(t)
	snapshot := watch(t, cgroup.Dir).Read(Snapshot)
	_, err := Witnesses(Target{Dir: cgroup.Dir})
	must(t, err)
	if peak, _ := os.ReadFile(filepath.Join(cgroup.Dir, "memory.peak")); string(peak) != "1048576\n" {
		t.Errorf("memory.peak now holds %q", peak)
	}
	if snapshot.Snapshot.KernelKills != nil {
		t.Error("this kernel's kill count says nothing about a plain folder")
	}
}

func TestSteadySamplesLeaveOutTheDetail(t *testing.T) {
	cgroup := fakecgroup.New(t).Child("engine")
	monitor := watch(t, cgroup.Dir)
	monitor.Read(Snapshot)
	if got := monitor.Read(Memory).Cgroups[0]; got.Detail != nil || got.Parent.Siblings != nil {
		t.Errorf("got %+v", got)
	}
}

func TestCloseLeavesNoDescriptor(t *testing.T) {
	dirs := []string{fakecgroup.New(t).Child("engine").Dir}
	if own := ownV1Cgroup(); own != "" {
		dirs = append(dirs, own)
	}
	for _, dir := range dirs {
		monitor := watch(t, dir)
		monitor.Read(Snapshot)
		monitor.Close()
		self, err := procfs.Self()
		must(t, err)
		targets, err := self.FileDescriptorTargets()
		must(t, err)
		for _, target := range targets {
			if strings.HasPrefix(target, filepath.Dir(dir)) {
				t.Errorf("%s is still open", target)
			}
		}
	}
}

// ownV1Cgroup returns this process's memory cgroup, if it is on v1. The guest test covers a real v2.
func ownV1Cgroup() string {
	self, _ := procfs.Self()
	cgroups, _ := self.Cgroups()
	for _, cgroup := range cgroups {
		if dir := filepath.Join("/sys/fs/cgroup/memory", cgroup.Path); slices.Contains(cgroup.Controllers, "memory") && Check(dir) == nil {
			return dir
		}
	}
	return ""
}

func TestRealV1Cgroup(t *testing.T) {
	dir := ownV1Cgroup()
	if dir == "" {
		t.Skip("this machine's memory controller is not on cgroup v1")
	}
	monitor := watch(t, dir)
	r := monitor.Read(Snapshot)
	got := r.Cgroups[0]
	if monitor.Setup().Cgroups[0].Version != 1 || got.Current == 0 || got.Peak == nil || got.Kills == nil || got.RecentPeak != nil ||
		got.Detail.Anonymous == nil || got.Detail.LimitUnknown || r.Snapshot.KernelKills == nil || r.Available == nil {
		t.Errorf("got %+v with %+v and %+v", got, got.Detail, r.Snapshot)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, source := range []struct{ name, dir string }{{"plain", fakecgroup.New(b).Child("engine").Dir}, {"kernel-v1", ownV1Cgroup()}} {
		for depth, name := range []string{Memory: "Memory", Detail: "Detail", Snapshot: "Snapshot"} {
			b.Run(source.name+"/"+name, func(b *testing.B) {
				if source.dir == "" {
					b.Skip("no such cgroup here")
				}
				monitor := watch(b, source.dir)
				b.ReportAllocs()
				for b.Loop() {
					monitor.Read(Depth(depth))
				}
			})
		}
	}
}

func TestMemAvailableIsReadAfreshOrIsUnknown(t *testing.T) {
	proc := newFolder(t.TempDir(), true)
	defer proc.close()
	for text, want := range map[string]int64{
		"MemTotal:  9 kB\nMemAvailable:       7 kB\nBuffers: 1 kB\n": 7 << 10,
		"MemAvailable: 12345678901 kB\n":                             12345678901 << 10,
		"MemTotal:  9 kB\nMemFree: 3 kB\n":                           -1,
		"MemAvailable: 12":                                           -1,
	} {
		must(t, os.WriteFile(filepath.Join(proc.dir, "meminfo"), []byte(text), 0o644))
		if got, why := available(proc); want < 0 && (got != nil || why == "") || want >= 0 && (got == nil || *got != want) {
			t.Errorf("%q gave %v, %q", text, got, why)
		}
	}
}
