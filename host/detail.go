package host

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/containerd/cgroups/v3/cgroup1"
	v1 "github.com/containerd/cgroups/v3/cgroup1/stats"
	"github.com/containerd/cgroups/v3/cgroup2"
	"golang.org/x/sys/unix"

	"cellmeter/delta"
)

// v1 writes "no limit" as the largest whole number of pages.
const noLimitFrom = 1 << 62

func (c *cgroup) detail() *delta.CgroupDetail {
	d := &delta.CgroupDetail{OomdKills: oomdKills(c.setup.Dir)}
	d.Limits, d.LimitUnknown = limitsAbove(c.setup.Dir, c.names)
	if c.setup.Version == 1 {
		d.LimitHits = c.files.optional("memory.failcnt")
		addV1Statistics(d, c.setup.Dir)
		return d
	}
	events, _ := c.files.read(c.names.events)
	d.HighHits, d.LimitHits = lookup(events, "high"), lookup(events, "max")
	addV2Statistics(d, c.setup.Dir)
	return d
}

func addV2Statistics(d *delta.CgroupDetail, dir string) {
	defer func() { _ = recover() }() // the library panics on a blank line in memory.pressure
	manager, err := cgroup2.Load("/", cgroup2.WithMountpoint(dir))
	if err != nil {
		return
	}
	metrics, err := manager.StatFiltered(cgroup2.StatMemory)
	if err != nil {
		return
	}
	memory := metrics.GetMemory()
	setStatistics(d, memory.GetAnon(), memory.GetFile(), memory.GetPgmajfault())
	if some := memory.GetPSI().GetSome(); some != nil {
		d.StalledMicros = new(int64(some.GetTotal()))
	}
}

func addV1Statistics(d *delta.CgroupDetail, dir string) {
	var metrics v1.Metrics
	// The library looks in ROOT/memory/PATH. It reads memory.stat first, and later errors do not matter here.
	_ = cgroup1.NewMemory(dir, cgroup1.IgnoreModules("", "memsw", "kmem", "kmem.tcp")).Stat("..", &metrics)
	memory := metrics.GetMemory()
	setStatistics(d, max(memory.GetTotalRSS(), memory.GetRSS()), max(memory.GetTotalCache(), memory.GetCache()), memory.GetTotalPgMajFault())

	// This one also knows the ancestors that a container cannot see.
	limit := memory.GetHierarchicalMemoryLimit()
	if limit > 0 && limit < noLimitFrom && !slices.ContainsFunc(d.Limits, func(l delta.CgroupLimit) bool { return l.Bytes <= int64(limit) }) {
		d.Limits, d.LimitUnknown = slices.Insert(d.Limits, 0, delta.CgroupLimit{Dir: "/", Bytes: int64(limit)}), false
	}
}

// setStatistics leaves out a memory.stat of zeros, which is how the library reports a missing one.
func setStatistics(d *delta.CgroupDetail, anonymous, pageCache, majorFaults uint64) {
	if anonymous+pageCache > 0 {
		d.Anonymous, d.PageCache, d.MajorFaults = new(int64(anonymous)), new(int64(pageCache)), new(int64(majorFaults))
	}
}

// limitsAbove returns the limits of dir and its ancestors, outermost first.
func limitsAbove(dir string, names fileNames) (limits []delta.CgroupLimit, unknown bool) {
	for at := dir; ; at = filepath.Dir(at) {
		text, err := os.ReadFile(filepath.Join(at, names.limit))
		if at != dir && removed(err) {
			return limits, false
		}
		limit, ok := parseCount(text)
		if !ok && string(bytes.TrimSpace(text)) != "max" {
			return nil, true
		}
		if ok && limit < noLimitFrom {
			limits = slices.Insert(limits, 0, delta.CgroupLimit{Dir: at, Bytes: limit})
		}
		if at == filepath.Dir(at) {
			return limits, false
		}
	}
}

// oomdKills reads how often systemd-oomd has killed the cgroup, which it notes in an attribute.
func oomdKills(dir string) int64 {
	var text [32]byte
	size, err := unix.Getxattr(dir, "user.oomd_ooms", text[:])
	if err != nil {
		return 0
	}
	n, _ := parseCount(text[:size])
	return n
}
