package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cellmeter/internal/testrig/scripted"
)

func TestClientRemembersWhatBeginWasGiven(t *testing.T) {
	u := newUser(t)
	h := u.socketHost("gpu1", u.freshEngine())
	u.cellmeter("begin", "c", "--daemon", h.address, "--engine", "vllm", "--results", "r.jsonl", "--attach", "notes.txt",
		"--fail-on", "preempted", "--label", "arm=a", "--phase", "measured").exits(0)
	h.finish(2)
	u.cellmeter("mark", "c", "measured").exits(0)
	h.engine.Set(scripted.VLLM{Requests: 5, Input: 500, Generated: 50, Preemptions: 1}.Page())
	u.write("r.jsonl", resultLines(3))
	u.write("notes.txt", "hello")
	r := u.cellmeter("end", "c", "--label", "image=b", "--format", "json").exits(3)
	r.holds(`{"valid": true, "labels": {"arm": "a", "image": "b"}, "findings": [{"code": "preempted"}],
		"expectations": [{"expected": 3, "outcome": "matched"}, {"counted": 300}, {"counted": 30}, {"counted": 0}], "engines": {"vllm": {"metrics": {"requests": {"value": 5}}}}}`)
	if r.stdout != string(u.summary("c")) || string(u.read("cells/c/attachments/notes.txt")) != "hello" {
		t.Error("the copy lacks the summary that was printed, or the attachment")
	}
	u.outHolds("c")
	u.cellmeter("verify", "cells").exits(0)
	u.cellmeter("begin", "c", "--daemon", h.address).exits(1, "never overwritten")
	u.cellmeter("end", "c").exits(1, "already ended")
	u.cellmeter("end", "c", "--daemon", h.address, "--out", "again").exits(1, "copied as it is")
	u.cellmeter("verify", "again").exits(0)
}

func TestClientRunUsesTheDefaultDaemonAndItsCommandMarks(t *testing.T) {
	u := newUser(t)
	h := u.socketHost("gpu1", u.freshEngine())
	u.env = []string{"CELLMETER_DAEMON=" + strings.TrimPrefix(h.address, "unix:"), "METER=" + binary}
	p := u.startRun("c", nil, `cd / && "$METER" mark "$CELLMETER_CELL" measured && echo ready; cat; exit 7`)
	h.finish(4)
	p.wait().exits(7)
	scripted.Holds(t, u.summary("c"), `{"command": {"program": "sh", "exit_status": 7}, "phases": [{"label": "measured", "metrics": {"requests": {"value": 4}}}]}`)
}

func TestClientRidesOutADaemonRestart(t *testing.T) {
	u := newUser(t)
	h := u.socketHost("gpu1", u.freshEngine())
	began := time.Now()
	u.cellmeter("begin", "c", "--daemon", h.address).exits(0)
	h.kill()
	h.finish(4)
	u.cellmeter("end", "c", "--daemon-timeout", "500ms").exits(1, "does not answer", "again")
	longest := time.Since(began)
	time.Sleep(500 * time.Millisecond)
	ending := u.start("end", "c", "--format", "json")
	h.start()
	ending.wait().exits(0).holds(`{"valid": true, "findings": [{"code": "gap"}], "metrics": {"requests": {"value": 4}}}`)
	u.lastedAtMost("c", longest)
	u.outHolds("c")
}

func (u *user) lastedAtMost(cell string, longest time.Duration) {
	u.t.Helper()
	var s struct {
		Seconds float64 `json:"duration_seconds"`
	}
	if must(u.t, json.Unmarshal(u.summary(cell), &s)); s.Seconds <= 0 || s.Seconds > longest.Seconds() {
		u.t.Errorf("work of at most %s lasted %v s", longest, s.Seconds)
	}
}

func TestClientKeepsTheCellOpenForResultsThatAFullDiskRefused(t *testing.T) {
	u := newUser(t)
	engine := u.freshEngine()
	d, began := u.startDaemon(only(engine.URL, "--interval", "off", "--host-interval", "off")...), time.Now()
	u.cellmeter("begin", "c", "--daemon", "unix:"+d.socket, "--results", "r.jsonl").exits(0)
	engine.Set(vllm{Requests: 5000, Input: 500_000, Generated: 50_000}.Page())
	u.write("r.jsonl", resultLines(5000))
	d.limitFiles(300_000) // room for all but the results
	u.cellmeter("end", "c").exits(1, "disk is full", "again")
	longest := time.Since(began)
	time.Sleep(100 * time.Millisecond)
	d.limitFiles(unix.RLIM_INFINITY)
	u.cellmeter("end", "c", "--format", "json").exits(0).holds(`{"findings": [], "metrics": {"e2e_ms": {"status": "measured"}}}`)
	u.lastedAtMost("c", longest)
}

func TestClientInterruptCutsSettlingShort(t *testing.T) {
	u := newUser(t)
	h := u.socketHost("gpu1", u.freshEngine())
	u.cellmeter("begin", "c", "--daemon", h.address, "--interval", "off").exits(0)
	h.engine.Set(scripted.VLLM{Running: 1}.Page())
	ending := u.start("end", "c")
	h.engine.AwaitScrapes(3)
	if err := syscall.Kill(ending.pid, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if ending.wait().exits(3); !strings.Contains(string(u.summary("c")), "cut short by SIGTERM") {
		t.Errorf("the summary does not name the signal: %.1500s", u.summary("c"))
	}
}

func TestBadFilesHaveOneOutcomeWithAndWithoutDaemons(t *testing.T) {
	u := newUser(t)
	a, _, both := u.twoHosts(u.freshEngine(), u.freshEngine())
	u.write("bad.json", "[]")
	for way, flags := range map[string][]string{"none": only(a.engine.URL), "one": both[:2], "two": both} {
		run := func(cell string, more ...string) result {
			return u.cellmeter(slices.Concat([]string{"run", cell, "--out", way}, flags, more, []string{"--", "true"})...)
		}
		run("missing", "--results", "none.json").exits(0, "bad_results", "none.json: no such file")
		if r := run("bad", "--results", "bad.json", "--fail-on", "bad_results").exits(3, "bad.json: line 1"); strings.Contains(r.stderr, "state-a") {
			t.Errorf("the finding names the daemon's folder: %s", r.stderr)
		}
		run("lacking", "--attach", "none.txt").exits(1, "without an attachment")

		u.cellmeter(slices.Concat([]string{"begin", "twice", "--out", way, "--attach", "bad.json"}, flags)...).exits(0)
		u.cellmeter("end", "twice", "--out", way, "--attach", "other/bad.json").exits(2, "would take the place of")
		u.cellmeter("end", "twice", "--out", way, "--attach", "bad.json").exits(0)
		u.cellmeter("verify", way).exits(0)
	}
}

func TestClientIsToldOfFilesOverTheDaemonsLimits(t *testing.T) {
	u := newUser(t)
	u.write("config.yaml", "limits: {results_bytes: 1KiB, upload_bytes: 1MiB}")
	d := u.startDaemon(only(u.freshEngine().URL, "--config", "config.yaml")...)
	large := u.write("large.jsonl", resultLines(100_000)) // more than a socket's buffers take
	u.cellmeter("run", "c", "--daemon", "unix:"+d.socket, "--results", large, "--attach", large, "--", "true").
		exits(1, "bad_results", "results_bytes of 1.0 KiB", "without an attachment", "limit of 1.0 MiB")
}

func TestClientAbortsAndLists(t *testing.T) {
	u := newUser(t)
	h := u.socketHost("gpu1", u.freshEngine())
	u.cellmeter("begin", "c", "--daemon", h.address).exits(0)
	u.cellmeter("begin", "c", "--daemon", h.address).exits(1, "has not ended")
	u.cellmeter("begin", "c", "--daemon", h.address, "--out", "other").exits(1)
	u.cellmeter("list", "--daemon", h.address, "--format", "json").exits(0).holds(`[{"cell": "c", "state": "open"}]`)
	u.cellmeter("abort", "c").exits(0)
	u.outHolds()
	u.cellmeter("list", "--daemon", h.address, "--open", "--format", "json").exits(0).holds(`[]`)
	u.cellmeter("run", "c", "--daemon", h.address, "--", "true").exits(0)
}

func TestClientUsage(t *testing.T) {
	u := newUser(t)
	h := u.socketHost("gpu1", u.freshEngine())
	u.env = []string{"CELLMETER_DAEMON=unix:" + u.path("absent.sock")}
	u.cellmeter("begin", "c").exits(2, "--engine localhost:8000", "--daemon unix:PATH", "absent.sock")
	u.cellmeter("end", "c").exits(1, "there is no cell", "--daemon")
	for message, flags := range map[string][]string{
		"--gpu cannot go with a daemon": {"--gpu", "0"},
		"give --daemon-ca-file":         {"--ca-file", "ca.pem"},
		"not a URL":                     {"--engine", h.engine.URL},
		"there is vllm":                 {"--engine", "sglang"},
		"given twice":                   {"--daemon", h.address},
		"give unix:PATH":                {"--daemon", "gpu2"},
	} {
		u.cellmeter(append([]string{"begin", "c", "--daemon", h.address}, flags...)...).exits(2, message)
	}
	u.outHolds()
}

func TestClientInterruptedBeginLeavesTheNameFree(t *testing.T) {
	u := newUser(t)
	h := u.socketHost("gpu1", scripted.Start(t, scripted.VLLM{Running: 1}.Page()))
	beginning := u.start("begin", "c", "--daemon", h.address)
	h.engine.AwaitScrapes(2)
	if err := syscall.Kill(beginning.pid, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	beginning.wait().exits(128+int(syscall.SIGTERM), "before the cell began")
	u.outHolds()
}
