// Package fakecgroup makes plain folders of cgroup v2 files that a test can
// change while something reads them. Each file is replaced in one step.
package fakecgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Cgroup is one folder. Its methods may be called from any goroutine.
type Cgroup struct {
	Dir string

	t      testing.TB
	parent *Cgroup
	mu     sync.Mutex
	peak   int64
	kills  int64
}

// New makes a cgroup with no limit, 1 MiB in use and no cgroup above it.
func New(t testing.TB) *Cgroup {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := &Cgroup{Dir: filepath.Join(root, "cgroup"), t: t}
	c.Create()
	return c
}

// Child makes a cgroup inside c. Its kills count in c too; its memory does not.
func (c *Cgroup) Child(name string) *Cgroup {
	child := &Cgroup{Dir: filepath.Join(c.Dir, name), t: c.t, parent: c}
	child.Create()
	return child
}

// Create makes the folder with fresh counters, as a restart does after Remove.
func (c *Cgroup) Create() {
	c.mu.Lock()
	c.peak, c.kills = 0, 0
	c.mu.Unlock()
	c.check(os.Mkdir(c.Dir, 0o755))
	c.Write("cgroup.controllers", "memory\n")
	c.Write("memory.max", "max\n")
	c.Write("memory.events", events(0))
	c.SetStall(0)
	c.Use(1<<20, 0) // last, since memory.current is what makes it a memory cgroup
}

// Remove takes the folder away in one step.
func (c *Cgroup) Remove() {
	c.check(os.Rename(c.Dir, filepath.Join(c.t.TempDir(), "removed")))
}

// Use sets the memory in use, in bytes, and raises memory.peak to match.
func (c *Cgroup) Use(anonymous, pageCache int64) {
	c.Write("memory.stat", fmt.Sprintf("anon %d\nfile %d\npgmajfault 0\n", anonymous, pageCache))
	c.Spike(anonymous + pageCache)
	c.Write("memory.current", number(anonymous+pageCache))
}

// Spike raises memory.peak alone, as a burst between two samples does.
func (c *Cgroup) Spike(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.peak = max(c.peak, bytes)
	c.Write("memory.peak", number(c.peak))
}

// SetLimit sets memory.max.
func (c *Cgroup) SetLimit(bytes int64) { c.Write("memory.max", number(bytes)) }

// SetStall sets the total time that tasks have waited for memory.
func (c *Cgroup) SetStall(total time.Duration) {
	const line = "%s avg10=0.00 avg60=0.00 avg300=0.00 total=%d\n"
	c.Write("memory.pressure", fmt.Sprintf(line+line, "some", total.Microseconds(), "full", total.Microseconds()))
}

// Kill counts one OOM kill here and in every cgroup above.
func (c *Cgroup) Kill() {
	for ; c != nil; c = c.parent {
		c.mu.Lock()
		c.kills++
		c.Write("memory.events", events(c.kills))
		c.mu.Unlock()
	}
}

// Write replaces one file.
func (c *Cgroup) Write(name, text string) {
	draft := filepath.Join(c.Dir, "."+name)
	c.check(os.WriteFile(draft, []byte(text), 0o644))
	c.check(os.Rename(draft, filepath.Join(c.Dir, name)))
}

func (c *Cgroup) check(err error) {
	if err != nil {
		c.t.Errorf("fake cgroup: %v", err)
	}
}

func number(n int64) string { return strconv.FormatInt(n, 10) + "\n" }

func events(kills int64) string {
	return fmt.Sprintf("low 0\nhigh 0\nmax %[1]d\noom %[1]d\noom_kill %[1]d\noom_group_kill 0\n", kills)
}
