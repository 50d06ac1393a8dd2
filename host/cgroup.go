package host

import (
	"os"
	"path/filepath"
	"time"

	"cellmeter/delta"
)

// cgroup reads one watched folder, and follows it to each new cgroup made there.
type cgroup struct {
	setup  delta.CgroupSetup
	names  fileNames
	mount  mount
	files  *folder
	parent *parent // nil where a parent's counters leave out its children
	recent recentPeak

	killsBelow map[string]int64 // by descendant, where the cgroup's own counter leaves them out
	detailedAt int64            // the highest use with a Detail since the last snapshot
}

func newCgroup(setup delta.CgroupSetup) *cgroup {
	mount := mountOf(setup.Dir)
	c := &cgroup{setup: setup, names: namesByVersion[setup.Version], mount: mount, files: newFolder(setup.Dir, mount.kernel)}
	if setup.Version == 2 && !mount.localEvents {
		c.parent = newParent(setup.Dir, mount.kernel)
	} else {
		c.killsBelow = map[string]int64{}
	}
	return c
}

func (c *cgroup) read(depth Depth) delta.CgroupReading {
	// The parent comes first, so that any kill of ours that it shows is in our own count too.
	above := c.parent.read(depth)
	r, err := c.readOwn(depth)
	if err != nil && depth == Snapshot {
		r, err = patiently(func() (delta.CgroupReading, error) { return c.readOwn(depth) })
	}
	if removed(err) {
		// A restart may have made the next cgroup already, and the kill may be newer than the parent's reading.
		c.detach()
		r, err = c.readOwn(depth)
		above = c.parent.reread(above)
	}
	switch {
	case removed(err):
		c.detach()
		r = delta.CgroupReading{Gone: true}
	case err != nil:
		r = delta.CgroupReading{Error: err.Error()}
	}
	r.Parent = above
	return r
}

func (c *cgroup) readOwn(depth Depth) (delta.CgroupReading, error) {
	previous := c.files.id
	if err := c.files.attach(); err != nil {
		return delta.CgroupReading{}, err
	}
	if c.files.id != previous {
		c.detailedAt = 0
		clear(c.killsBelow)
	}
	r := delta.CgroupReading{CgroupID: c.files.id, Kills: c.kills(depth), Peak: c.files.optional(c.names.peak)}
	// Read last: its success shows that the cgroup outlasted the reads above.
	var err error
	if r.Current, err = c.files.number(c.names.current); err != nil {
		return r, err
	}
	r.RecentPeak = c.recent.read()
	if depth == Snapshot && c.mount.unified {
		_ = c.recent.reset(c.setup.Dir) // where it is refused, the samples give the peak
	}
	return r, nil
}

func (c *cgroup) kills(depth Depth) *int64 {
	kills := c.files.kills(c.names.events)
	if kills == nil || c.killsBelow == nil {
		return kills
	}
	if depth >= Detail {
		c.countKillsBelow(c.setup.Dir)
	}
	for _, n := range c.killsBelow {
		*kills += n
	}
	return kills
}

// countKillsBelow remembers each descendant's count, so that the sum never falls when one is removed.
func (c *cgroup) countKillsBelow(dir string) {
	for _, child := range children(dir) {
		text, _ := os.ReadFile(filepath.Join(child, c.names.events))
		if n := lookup(text, "oom_kill"); n != nil && *n > c.killsBelow[child] {
			c.killsBelow[child] = *n
		}
		c.countKillsBelow(child)
	}
}

// grew reports whether use is over 1% above the highest whose split is known.
func (c *cgroup) grew(current int64) bool { return current-c.detailedAt > c.detailedAt/100 }

func (c *cgroup) addDetail(r *delta.CgroupReading, depth Depth) {
	if r.Gone || r.Error != "" {
		return
	}
	if depth == Snapshot {
		c.detailedAt = 0
	}
	c.detailedAt = max(c.detailedAt, r.Current)
	r.Detail = c.detail()
}

// detach lets go of a kernel cgroup that was removed.
func (c *cgroup) detach() {
	if c.mount.kernel {
		c.files.close()
		c.recent.close()
	}
}

func (c *cgroup) close() {
	c.files.close()
	c.recent.close()
	if c.parent != nil {
		c.parent.files.close()
	}
}

// patiently retries a read that must not be lost: a plain file is empty for a moment while it is rewritten.
func patiently[T any](read func() (T, error)) (T, error) {
	value, err := read()
	for tries := 0; tries < 5 && err != nil && !removed(err); tries++ {
		time.Sleep(2 * time.Millisecond)
		value, err = read()
	}
	return value, err
}
