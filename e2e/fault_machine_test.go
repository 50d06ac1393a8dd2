package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/scripted"
)

func (p *process) limit(resource int, size uint64) {
	p.t.Helper()
	if err := unix.Prlimit(p.pid, resource, &unix.Rlimit{Cur: size, Max: size}, nil); err != nil {
		p.t.Fatal(err)
	}
}

// limited runs cellmeter under a resource limit, which is in force before the engine answers.
func (u *user) limited(engine *scripted.Engine, resource int, size uint64, args ...string) result {
	u.t.Helper()
	set := make(chan struct{})
	engine.Intercept(func(http.ResponseWriter, *http.Request) bool {
		<-set
		return false
	})
	p := u.start(args...)
	func() {
		defer close(set)
		p.limit(resource, size)
	}()
	return p.wait()
}

func TestRecorderThatIsStoppedAndContinued(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
	p := u.startRun("c", only(engine.URL, "--cgroup", "none"), "echo ready; cat")
	engine.Show(vllm{Running: 2}.Page(), 12)
	p.signal(syscall.SIGSTOP)
	time.Sleep(2500 * time.Millisecond) // longer than a busy machine explains
	engine.Set(vllm{Requests: 8}.Page())
	p.signal(syscall.SIGCONT)
	p.wait().exits(0, "cellmeter was stopped")
	scripted.Holds(t, u.summary("c"), `{"valid": true, "findings": [{"code": "gap"}],
		"metrics": {"requests": {"status": "measured", "value": 8}, "concurrency": {"status": "estimated"}}}`)
	u.cellmeter("verify", "cells").exits(0)
}

func TestWallClockThatStepsBetweenBeginAndEnd(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
	for cell, step := range map[string]time.Duration{"forward": -24 * time.Hour, "back": 24 * time.Hour} {
		engine.Set(vllm{}.Page())
		began := time.Now()
		u.cellmeter(command("begin "+cell, only(engine.URL), "")...).exits(0)
		manifest, err := evidence.ReadManifest(u.path("cells", cell))
		if err != nil {
			t.Fatal(err)
		}
		origin := manifest.Origin.UnixNano
		u.write("cells/"+cell+"/cell.json", strings.Replace(string(u.read("cells", cell, "cell.json")), fmt.Sprint(origin), fmt.Sprint(origin+int64(step)), 1))
		engine.Set(vllm{Requests: 8}.Page())
		u.cellmeter("end", cell, "--format", "json").exits(0).holds(`{"findings": [], "metrics": {"requests": {"status": "measured", "value": 8}}}`)
		if took := u.decodedSummary(cell).DurationSeconds.Float64(); took <= 0 || took > time.Since(began).Seconds() {
			t.Errorf("after a step %s, the cell took %v s", cell, took)
		}
	}
}

func TestDiskThatFills(t *testing.T) {
	const full, eight = "file too large", `{"valid": true, "metrics": {"requests": {"status": "measured", "value": 8}}}`
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())

	if r := u.limited(engine, unix.RLIMIT_FSIZE, 100, command("run start", only(engine.URL), "-- echo ran")...).exits(1, full); r.stdout != "" {
		t.Error("the command ran")
	}
	u.wantNoCell("start")

	p := u.startRun("middle", only(engine.URL, "--format", "json"), "echo ready; cat")
	p.limit(unix.RLIMIT_FSIZE, 100)
	engine.Show(vllm{Requests: 8}.Page(), 2)
	summary, complaint, _ := strings.Cut(p.wait().exits(1).stderr, "cellmeter: the cell could not be stored in full")
	if scripted.Holds(t, json.RawMessage(summary), eight); !strings.Contains(complaint, full) {
		t.Errorf("the error does not name its cause: %s", complaint)
	}
	u.cellmeter("end", "middle", "--format", "json").exits(3).holds(`{"findings": [{"code": "interrupted"}]}`)

	// An end that failed can be tried again, whichever file it failed on.
	u.cellmeter(command("begin end", only(engine.URL), "")...).exits(0)
	engine.Set(vllm{Requests: 16}.Page())
	for _, room := range []uint64{100, 4 << 10, 16 << 10} {
		u.limited(engine, unix.RLIMIT_FSIZE, room, "end", "end", "--format", "json").exits(1, full).holds(eight)
	}
	u.cellmeter("end", "end", "--format", "json").exits(0).holds(eight)
	u.wantSoundEvidence("end")
	u.cellmeter("verify", "cells/end").exits(0)
}

// A crash of the machine can cut any file of an open cell anywhere. What follows is an error,
// a cell that is not valid, or the whole truth.
func TestOpenCellTornAtAnyByte(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{Requests: 100}.Page())
	u.cellmeter(command("begin c", only(engine.URL), "")...).exits(0)
	engine.Set(vllm{Requests: 103}.Page())
	u.cellmeter("mark", "c", "second").exits(0)
	engine.Set(vllm{Requests: 108}.Page())
	files, err := evidence.List(u.path("cells", "c"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		for _, size := range cuts(file.Bytes) {
			out := t.TempDir()
			if err := os.CopyFS(out, os.DirFS(u.path("cells"))); err != nil {
				t.Fatal(err)
			}
			if err := os.Truncate(filepath.Join(out, "c", file.Path), size); err != nil {
				t.Fatal(err)
			}
			switch r := u.cellmeter("end", "c", "--out", out, "--format", "json"); {
			case r.status == 0:
				r.holds(`{"metrics": {"requests": {"status": "measured", "value": 8}}}`)
			case r.status != 3:
				r.exits(1, filepath.Base(file.Path))
			}
			if t.Failed() {
				t.Fatalf("that was with %s cut to %d of %d bytes", file.Path, size, file.Bytes)
			}
		}
	}
}

// cuts samples the sizes below whole, with those at both ends.
func cuts(whole int64) []int64 {
	sizes := []int64{0, 1, whole - 5, whole - 1}
	for eighth := range int64(7) {
		sizes = append(sizes, whole*(eighth+1)/8)
	}
	return sizes
}
