package delta

import (
	"slices"
	"time"
)

// HostSetup says which cgroups a cell watches. It is stored once for each cell.
type HostSetup struct {
	Interval  time.Duration     `json:"interval_ns"` // 0 means snapshots only
	Cgroups   []CgroupSetup     `json:"cgroups,omitempty"`
	Unwatched []UnwatchedEngine `json:"unwatched,omitempty"`

	// The rest lets a later process search the logs from where the watch began.
	BootID      string    `json:"boot_id,omitempty"`
	OpenedAt    time.Time `json:"opened_at,omitzero"`
	KernelKills *int64    `json:"kernel_kills,omitempty"`
}

// CgroupSetup is one watched cgroup.
type CgroupSetup struct {
	CgroupID
	Dir        string   `json:"dir"`
	Version    int      `json:"version"`        // 1 or 2
	Path       string   `json:"path,omitempty"` // as the kernel log prints it; empty when that is unknown
	Unit       string   `json:"unit,omitempty"`
	Engines    []string `json:"engines"`
	SharedWith []string `json:"shared_with,omitempty"` // what else lives there
}

// CgroupID tells a cgroup from a later one in the same folder.
type CgroupID struct {
	Inode uint64 `json:"inode,omitempty"`
	Born  int64  `json:"born_ns,omitempty"` // for plain folders, whose inodes are reused
}

// UnwatchedEngine is an engine that has no cgroup to watch.
type UnwatchedEngine struct {
	Engine string `json:"engine"`
	Reason string `json:"reason"`
	Remote bool   `json:"remote,omitempty"` // this machine's memory is not the engine's
}

// HostReading is one sample of the machine and of every watched cgroup.
// Counters are as the kernel gave them, so any snapshot can start a fold.
type HostReading struct {
	Available *int64          `json:"available,omitempty"` // MemAvailable in bytes
	Error     string          `json:"error,omitempty"`     // why Available is missing
	Cgroups   []CgroupReading `json:"cgroups,omitempty"`   // in the order of HostSetup.Cgroups
	Snapshot  *HostSnapshot   `json:"snapshot,omitempty"`
}

// HostSnapshot is what only a snapshot reads about the machine.
type HostSnapshot struct {
	BootID    string        `json:"boot_id,omitempty"`
	Monotonic time.Duration `json:"monotonic_ns"` // the clock of UnitEvent.At
	// KernelKills counts the OOM kills of the whole machine since it booted.
	// It is nil when a watched folder is not one of this kernel's cgroups.
	KernelKills *int64 `json:"kernel_kills,omitempty"`
	// Victims holds the cgroup paths of the latest of those kills, oldest first,
	// with "" where the kernel log named none. It is read only after a cgroup was removed.
	Victims []string `json:"victims,omitempty"`
}

// CgroupReading is one sample of one cgroup. Sizes are in bytes.
type CgroupReading struct {
	CgroupID
	Gone  bool   `json:"gone,omitempty"`
	Error string `json:"error,omitempty"` // it is there, but could not be read

	Current int64  `json:"current,omitempty"`
	Peak    *int64 `json:"peak,omitempty"` // since the cgroup was made
	// RecentPeak is the kernel's peak since the previous snapshot.
	RecentPeak *int64        `json:"recent_peak,omitempty"`
	Kills      *int64        `json:"kills,omitempty"`
	Detail     *CgroupDetail `json:"detail,omitempty"`

	// These outlive the cgroup.
	Parent *ParentReading `json:"parent,omitempty"`
	Unit   []UnitEvent    `json:"unit,omitempty"` // all since the watch began
}

// CgroupDetail holds the figures that cost more to read.
type CgroupDetail struct {
	Anonymous *int64 `json:"anonymous,omitempty"`
	PageCache *int64 `json:"page_cache,omitempty"`
	// Limits holds every limit on the way up the tree, outermost first.
	Limits       []CgroupLimit `json:"limits,omitempty"`
	LimitUnknown bool          `json:"limit_unknown,omitempty"`

	StalledMicros *int64 `json:"stalled_us,omitempty"` // some task waited for memory
	MajorFaults   *int64 `json:"major_faults,omitempty"`
	HighHits      *int64 `json:"high_hits,omitempty"` // throttled at memory.high
	LimitHits     *int64 `json:"limit_hits,omitempty"`
	OomdKills     int64  `json:"oomd_kills,omitempty"`
}

// CgroupLimit is the memory limit that one folder sets for everything under it.
type CgroupLimit struct {
	Dir   string `json:"dir"`
	Bytes int64  `json:"bytes"`
}

// ParentReading is the kill count of a cgroup's parent, which includes all its children.
type ParentReading struct {
	Inode uint64 `json:"inode"`
	Kills int64  `json:"kills"`
	// Siblings is set at snapshots, and whenever Kills or the set of children changed.
	Siblings *Siblings `json:"siblings,omitempty"`
}

// Siblings holds the kill counts of everything else under a cgroup's parent.
type Siblings struct {
	ParentKills int64     `json:"parent_kills,omitempty"` // of the parent's own processes
	Cgroups     []Sibling `json:"cgroups,omitempty"`
}

// Sibling is another cgroup under the same parent.
type Sibling struct {
	CgroupID
	Kills int64 `json:"kills,omitempty"`
}

// UnitEvent is something that systemd said about a cgroup's unit.
type UnitEvent struct {
	At   time.Duration `json:"monotonic_ns"`
	Kind UnitEventKind `json:"kind"`
}

// UnitEventKind names what systemd said.
type UnitEventKind string

// The kinds of UnitEvent.
const (
	UnitKernelKill UnitEventKind = "kernel_kill" // the journal: the kernel killed one process or more
	UnitOomdKill   UnitEventKind = "oomd_kill"   // the journal: systemd-oomd killed the unit
	UnitOOMResult  UnitEventKind = "oom_result"  // the unit ended with the result oom-kill
	UnitOtherEnd   UnitEventKind = "other_end"   // the journal: a service ended with another result
)

// failed reports whether a part of the sample that should be there could not be read.
func (r *HostReading) failed() bool {
	return r.Error != "" || slices.ContainsFunc(r.Cgroups, func(c CgroupReading) bool { return !c.read() })
}

func (c *CgroupReading) read() bool { return !c.Gone && c.Error == "" }
