//go:build linux && cgo

package delta_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
	"cellmeter/gpu"
	fake "cellmeter/internal/testrig/fakenvml"
)

// gpuCell takes readings from the fake library through the real binding and JSON into the fold.
type gpuCell struct {
	delta.GPUFold
	*fake.Rig
	t       *testing.T
	options gpu.Options
	monitor *gpu.Monitor
	at      time.Duration
	failed  int
}

// Pids below 100 are the engine's, those below 1000 are foreign, and the rest cannot be told.
func gpuOwner(pid int) (string, bool) {
	if pid < 100 {
		return "engine", true
	}
	return "", pid < 1000
}

func beginGPUCell(t *testing.T, cards []fake.Device, adjust ...func(*gpu.Options)) *gpuCell {
	c := &gpuCell{t: t, Rig: fake.New(t, fake.Script{Devices: cards})}
	c.options = gpu.Options{LibraryPath: c.InProcess(), Timeout: time.Minute, Engines: []string{"engine"}, Owner: gpuOwner}
	for _, f := range adjust {
		f(&c.options)
	}
	var err error
	if c.monitor, err = gpu.Open(c.options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.monitor.Close() })
	setup := c.monitor.Setup()
	setup.Interval = 50 * time.Millisecond
	c.GPUFold = delta.NewGPUFold(storedGPU(t, setup))
	c.read(gpu.Snapshot, 1)
	return c
}

func (c *gpuCell) read(depth gpu.Depth, times int) {
	for range times {
		if c.Add(c.at, storedGPU(c.t, c.monitor.Read(depth))) {
			c.failed++
		}
		c.at += 50 * time.Millisecond
	}
}

func (c *gpuCell) change(card int, f func(*fake.Device)) {
	c.Update(func(s *fake.Script) { f(&s.Devices[card]) })
}

// resume does what a later process would, after the machine has changed.
func (c *gpuCell) resume(change func(*fake.Script)) {
	c.monitor.Close()
	c.Update(change)
	c.monitor = gpu.Resume(storedGPU(c.t, c.monitor.Setup()), c.options)
}

func (c *gpuCell) end() {
	c.read(gpu.Snapshot, 1)
	c.Stop()
	c.read(gpu.Snapshot, 1)
}

func storedGPU[T any](t *testing.T, value T) (back T) {
	t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &back)
	}
	if diff := cmp.Diff(value, back); err != nil || diff != "" {
		t.Fatalf("JSON round trip: %v\n%s", err, diff)
	}
	return back
}

func (c *gpuCell) wantBasis(got delta.Basis, status delta.Status, reason string) {
	c.t.Helper()
	if got.Status != status || !strings.Contains(got.Reason, reason) || (got.Reason == "") != (status == delta.Measured) {
		c.t.Fatalf("got %+v, want %s because %q", got, status, reason)
	}
}

// wantJSON checks that value's JSON holds each part.
func (c *gpuCell) wantJSON(value any, parts ...string) {
	c.t.Helper()
	text, _ := json.Marshal(value)
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			c.t.Errorf("%s lacks %s", text, part)
		}
	}
}

// wantFindings takes "code: part of the message" for each finding, in order.
func (c *gpuCell) wantFindings(want ...string) {
	c.t.Helper()
	got := c.Findings()
	if len(got) != len(want) {
		c.t.Fatalf("findings are %+v, want %q", got, want)
	}
	for i, f := range got {
		if code, part, _ := strings.Cut(want[i], ": "); string(f.Code) != code || !strings.Contains(f.Message, part) {
			c.t.Errorf("finding is %+v, want %q", f, want[i])
		}
	}
}
