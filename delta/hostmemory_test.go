package delta_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/host"
	"cellmeter/internal/testrig/fakecgroup"
)

func loadedCgroup(t *testing.T) *fakecgroup.Cgroup {
	cgroup := fakecgroup.New(t)
	cgroup.Spike(50 * hostGiB)
	cgroup.Use(1*hostGiB, 3*hostGiB)
	return cgroup
}

func TestHostPeakIsTheCellsAndNotTheLoads(t *testing.T) {
	cgroup := loadedCgroup(t)
	cgroup.SetLimit(64 * hostGiB)
	cell := beginHostCell(t, true, hostTarget("e", cgroup))
	cell.pass(3)
	cgroup.Use(2*hostGiB, 10*hostGiB)
	cell.pass(1) // between two detailed readings
	cgroup.Use(1*hostGiB, 4*hostGiB)
	cell.pass(30)
	cell.end()
	memory := cell.wantMemory("e", "measured last=5 peak=12 limit=64 anonymous=2 cache=10").Observation
	if !strings.Contains(memory.Accounting, "sampled every 50ms") || *memory.HostAvailableBytes <= 0 {
		t.Errorf("got %+v", memory)
	}
	cell.wantKills("e", "measured 0")
	cell.wantFindings()
}

func TestHostPeakFromTwoSnapshotsIsAnEstimate(t *testing.T) {
	cgroup := loadedCgroup(t)
	cell := beginHostCell(t, false, hostTarget("e", cgroup))
	cgroup.Use(2*hostGiB, 10*hostGiB)
	cgroup.Use(2*hostGiB, 3*hostGiB)
	cell.end()
	cell.wantMemory("", "estimated last=5 peak=5 limit=null anonymous=2 cache=3")
}

func TestHostPeakThatRoseIsExact(t *testing.T) {
	inBothHostModes(t, func(t *testing.T, sampled bool) {
		cgroup := loadedCgroup(t)
		cell := beginHostCell(t, sampled, hostTarget("e", cgroup))
		cgroup.Spike(51 * hostGiB)
		cell.end()
		memory := cell.wantMemory("e", "measured last=4 peak=51 limit=null anonymous=1 cache=3")
		if at := *memory.Observation.SplitAtBytes; at != 4*hostGiB {
			t.Errorf("the split was read at 4 GiB, not at %d", at)
		}
	})
}

func TestHostMemoryWithFilesAbsent(t *testing.T) {
	for file, want := range map[string]string{
		"memory.peak":     "measured last=4 peak=4 limit=null anonymous=1 cache=3",
		"memory.pressure": "measured last=4 peak=4 limit=null anonymous=1 cache=3",
		"memory.stat":     "measured last=4 peak=4 limit=null anonymous=null cache=null",
		"memory.max":      "partial last=4 peak=4 limit=null anonymous=1 cache=3",
	} {
		t.Run(file, func(t *testing.T) {
			cgroup := loadedCgroup(t)
			if err := os.Remove(filepath.Join(cgroup.Dir, file)); err != nil {
				t.Fatal(err)
			}
			cell := beginHostCell(t, true, hostTarget("e", cgroup))
			cell.pass(10)
			cell.end()
			cell.wantMemory("e", want)
			cell.wantKills("e", "measured 0")
			cell.wantFindings()
		})
	}
}

func TestHostUnreadableSampleIsNotAZero(t *testing.T) {
	cgroup := loadedCgroup(t)
	cell := beginHostCell(t, true, hostTarget("e", cgroup))
	cgroup.Write("memory.current", "")
	if !cell.read(host.Memory).Failed() {
		t.Error("an empty memory.current is a failed sample")
	}
	cell.wantMemory("e", "estimated last=4 peak=4 limit=null anonymous=1 cache=3")
	cgroup.Use(1*hostGiB, 1*hostGiB)
	if cell.read(host.Snapshot).Failed() {
		t.Error("the next sample is good")
	}
	cell.wantKills("e", "measured 0")
	cell.wantFindings()
}

func TestHostMemoryOfSeveralEngines(t *testing.T) {
	slice := fakecgroup.New(t)
	a, b := slice.Child("a"), slice.Child("b")
	inner := a.Child("inner")
	slice.SetLimit(20 * hostGiB)
	a.SetLimit(16 * hostGiB)
	a.Use(8*hostGiB, 0)
	inner.Use(hostGiB, 0)
	b.Use(1*hostGiB, 0)
	cell := beginHostCell(t, true, hostTarget("a", a), hostTarget("a2", a), hostTarget("inner", inner), hostTarget("b", b))
	cell.pass(10)
	a.Use(2*hostGiB, 0)
	b.Use(2*hostGiB, 7*hostGiB)
	inner.Kill()
	cell.pass(1)
	b.Use(1*hostGiB, 0)
	cell.end()

	cell.wantMemory("", "measured last=3 peak=11 limit=20 anonymous=4 cache=7")
	cell.wantMemory("b", "measured last=1 peak=9 limit=20 anonymous=2 cache=7")
	if memory := cell.wantMemory("a", "measured last=2 peak=8 limit=16 anonymous=8 cache=0"); !strings.Contains(memory.Observation.Accounting, "shared with the engine a2") {
		t.Errorf("accounting: %s", memory.Observation.Accounting)
	}
	cell.wantKills("", "measured 1")
	cell.wantKills("inner", "measured 1")
	cell.wantKills("a2", "estimated 1 from 0 to 1")
	cell.wantKills("b", "measured 0")
}

func TestHostLimitsOfSeveralEnginesAddUp(t *testing.T) {
	a, b := loadedCgroup(t), loadedCgroup(t)
	a.SetLimit(8 * hostGiB)
	cell := beginHostCell(t, false, hostTarget("a", a), hostTarget("b", b))
	cell.wantMemory("", "estimated last=8 peak=8 limit=null anonymous=2 cache=6")
	b.SetLimit(6 * hostGiB)
	cell.end()
	cell.wantMemory("", "estimated last=8 peak=8 limit=14 anonymous=2 cache=6")
}

func TestHostEnginesWithoutACgroup(t *testing.T) {
	local := host.Target{Engine: "local", Unavailable: "turned off"}
	remote := host.Target{Engine: "remote", Unavailable: "on another machine", Remote: true}

	cell := beginHostCell(t, false, local)
	cell.end()
	memory := cell.wantMemory("", "partial last=null peak=null limit=null anonymous=null cache=null")
	if memory.Reason != "turned off" || memory.Observation.HostAvailableBytes == nil {
		t.Errorf("got %+v", memory)
	}
	cell.wantKills("", "not_collected")

	cell = beginHostCell(t, false, remote)
	cell.end()
	cell.wantMemory("", "not_collected")

	cgroup := loadedCgroup(t)
	cell = beginHostCell(t, false, remote, hostTarget("e", cgroup))
	cell.end()
	cell.wantMemory("remote", "not_collected")
	cell.wantMemory("", "partial last=4 peak=4 limit=null anonymous=1 cache=3")
	cell.wantKills("e", "measured 0")
	cell.wantKills("", "not_collected")
	cgroup.Kill()
	cell.end()
	cell.wantKills("", "partial 1 from 1")
}

func TestHostSharedCgroup(t *testing.T) {
	cgroup := loadedCgroup(t)
	cell := beginHostCell(t, false, host.Target{Engine: "e", Dir: cgroup.Dir, SharedWith: []string{"cellmeter"}})
	cell.end()
	cell.wantKills("", "measured 0")
	cgroup.Kill()
	cell.end()
	cell.wantKills("", "estimated 1 from 0 to 1")
	cell.wantFindings(delta.CgroupShared)
	if accounting := cell.Memory("").Observation.Accounting; !strings.Contains(accounting, "shared with cellmeter") {
		t.Errorf("accounting: %s", accounting)
	}
}

func TestHostMemoryPressure(t *testing.T) {
	const busyEvents = "high 0\nmax 9000\noom 0\noom_kill 0\n"
	for name, test := range map[string]struct {
		during   func(*fakecgroup.Cgroup)
		ticks    int
		pressure bool
	}{
		"page cache at the limit": {func(c *fakecgroup.Cgroup) { c.Write("memory.events", busyEvents) }, 40, false},
		"a brief stall":           {func(c *fakecgroup.Cgroup) { c.SetStall(time.Hour + 20*time.Millisecond) }, 40, false},
		"a stall":                 {func(c *fakecgroup.Cgroup) { c.SetStall(time.Hour + 150*time.Millisecond) }, 40, true},
		"the same in a long cell": {func(c *fakecgroup.Cgroup) { c.SetStall(time.Hour + 150*time.Millisecond) }, 400, false},
		"a freeze in a long cell": {func(c *fakecgroup.Cgroup) { c.SetStall(time.Hour + 300*time.Millisecond) }, 800, true},
		"reclaimed pages read back": {func(c *fakecgroup.Cgroup) {
			c.Write("memory.events", busyEvents)
			c.Write("memory.stat", "anon 1\nfile 1\npgmajfault 5000\n")
		}, 40, true},
		"a first read from disk": {func(c *fakecgroup.Cgroup) { c.Write("memory.stat", "anon 1\nfile 1\npgmajfault 5000\n") }, 40, false},
		"throttled, stalls unknown": {func(c *fakecgroup.Cgroup) {
			c.Write("memory.pressure", "\n")
			c.Write("memory.events", "high 70\nmax 0\noom_kill 0\n")
		}, 40, true},
	} {
		t.Run(name, func(t *testing.T) {
			cgroup := fakecgroup.New(t)
			cgroup.SetLimit(200 * hostGiB)
			cgroup.Use(9*hostGiB, 190*hostGiB) // 99.5%
			cgroup.SetStall(time.Hour)         // from before the cell
			cell := beginHostCell(t, true, hostTarget("e", cgroup))
			test.during(cgroup)
			cell.pass(test.ticks)
			cell.end()
			if test.pressure {
				cell.wantFindings(delta.MemoryPressure)
			} else {
				cell.wantFindings()
			}
		})
	}
}

func TestHostCgroupV1(t *testing.T) {
	dir := t.TempDir()
	write := func(files map[string]string) {
		for name, text := range files {
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	write(map[string]string{
		"memory.usage_in_bytes":     "3221225472\n",
		"memory.max_usage_in_bytes": "4294967296\n",
		"memory.limit_in_bytes":     "9223372036854771712\n",
		"memory.oom_control":        "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
		"worker/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 5\n",
		"memory.stat":               "rss 1\ncache 1\ntotal_rss 1073741824\ntotal_cache 2147483648\nhierarchical_memory_limit 9223372036854771712\n",
	})
	cell := beginHostCell(t, false, host.Target{Engine: "e", Dir: dir})
	cell.wantMemory("e", "estimated last=3 peak=3 limit=null anonymous=1 cache=2")
	write(map[string]string{
		"memory.max_usage_in_bytes": "6442450944\n",
		"memory.oom_control":        "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n",
		"worker/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 6\n",
		"memory.stat":               "total_rss 1073741824\ntotal_cache 2147483648\nhierarchical_memory_limit 8589934592\n",
	})
	cell.end()
	cell.wantMemory("e", "measured last=3 peak=6 limit=8 anonymous=1 cache=2")
	cell.wantKills("e", "measured 2") // a v1 counter leaves out the children
}
