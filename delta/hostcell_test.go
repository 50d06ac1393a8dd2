package delta_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
	"cellmeter/host"
	"cellmeter/internal/testrig/fakecgroup"
)

const (
	hostGiB  = int64(1) << 30
	hostTick = 50 * time.Millisecond
)

// hostCell takes real readings of folders, through JSON, into a fold, on a clock of its own.
type hostCell struct {
	delta.HostFold
	t       *testing.T
	monitor *host.Monitor
	sampled bool // else only begin and end read, as separate processes would
	now     time.Duration
}

func hostTarget(engine string, cgroup *fakecgroup.Cgroup) host.Target {
	return host.Target{Engine: engine, Dir: cgroup.Dir}
}

func beginHostCell(t *testing.T, sampled bool, targets ...host.Target) *hostCell {
	t.Helper()
	monitor, err := host.Open(targets)
	if err != nil {
		t.Fatal(err)
	}
	c := &hostCell{t: t, monitor: monitor, sampled: sampled}
	t.Cleanup(func() { c.monitor.Close() })
	setup := monitor.Setup()
	if sampled {
		setup.Interval = hostTick
	}
	c.HostFold = delta.NewHostFold(hostRoundTrip(t, setup))
	c.read(host.Snapshot)
	if !sampled {
		monitor.Close()
		c.monitor = host.Resume(hostRoundTrip(t, setup))
	}
	return c
}

func hostRoundTrip[T any](t *testing.T, value T) (back T) {
	t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(value, back); diff != "" {
		t.Fatalf("changed by a JSON round trip:\n%s", diff)
	}
	return back
}

func (c *hostCell) read(depth host.Depth) *delta.HostReading {
	r := hostRoundTrip(c.t, c.monitor.Read(depth))
	c.Add(c.now, r)
	c.now += hostTick
	return r
}

// pass lets n ticks go by.
func (c *hostCell) pass(n int) {
	for range n {
		switch {
		case !c.sampled:
			c.now += hostTick
		case c.now%time.Second == 0:
			c.read(host.Detail)
		default:
			c.read(host.Memory)
		}
	}
}

func (c *hostCell) end() { c.read(host.Snapshot) }

func (c *hostCell) wantKills(engine, want string) {
	c.t.Helper()
	if kills := c.Kills(engine); delta.KillsInBrief(kills) != want {
		c.t.Errorf("kills of %q: got %s (%s), want %s", engine, delta.KillsInBrief(kills), kills.Reason, want)
	}
}

func (c *hostCell) wantFindings(want ...delta.Code) {
	c.t.Helper()
	var codes []delta.Code
	for _, finding := range c.Findings() {
		codes = append(codes, finding.Code)
	}
	if !slices.Equal(codes, want) {
		c.t.Errorf("findings: got %v, want %v", c.Findings(), want)
	}
}

// wantMemory compares the status and the cgroup's figures, in GiB.
func (c *hostCell) wantMemory(engine, want string) delta.Observed[delta.HostMemory] {
	c.t.Helper()
	memory := c.Memory(engine)
	got := string(memory.Status)
	if m := memory.Observation; m != nil {
		gib := func(bytes *int64) any {
			if bytes == nil {
				return "null"
			}
			return float64(*bytes) / float64(hostGiB)
		}
		got += fmt.Sprintf(" last=%v peak=%v limit=%v anonymous=%v cache=%v",
			gib(m.CgroupCurrentBytes), gib(m.CgroupPeakBytes), gib(m.CgroupLimitBytes), gib(m.AnonymousBytes), gib(m.PageCacheBytes))
	}
	if got != want || (memory.Reason == "") != (memory.Status == delta.Measured) {
		c.t.Errorf("memory of %q:\n got %s (%s)\nwant %s", engine, got, memory.Reason, want)
	}
	return memory
}

func inBothHostModes(t *testing.T, test func(t *testing.T, sampled bool)) {
	t.Run("sampled", func(t *testing.T) { test(t, true) })
	t.Run("begin and end", func(t *testing.T) { test(t, false) })
}
