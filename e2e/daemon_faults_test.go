package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/scripted"
)

// harness records cells without pause, retries whatever a kill cuts off, and keeps what was acknowledged.
type harness struct {
	*daemon
	engine    *scripted.Engine
	requests  int
	retries   int
	answers   atomic.Int64
	summaries []json.RawMessage
}

const phasesPerCell = 4

// insist makes a call until it is answered. Before each retry it checks that the marks acknowledged so far are there.
func (h *harness) insist(name, action, body string, marks int) (json.RawMessage, error) {
	for deadline, cutOff := time.Now().Add(time.Minute), false; time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if cutOff && action != "begin" {
			status, answer, err := h.try("GET /v1/cells/"+name, "")
			var cell api.Cell
			if err == nil && (status != http.StatusOK || json.Unmarshal(answer, &cell) != nil || cell.Marks < marks) {
				return nil, fmt.Errorf("%s had %d acknowledged marks, and after a kill it is %.500s", name, marks, answer)
			}
		}
		status, answer, err := h.try("POST /v1/cells/"+name+"/"+action, body)
		if err == nil && status != http.StatusOK {
			return nil, fmt.Errorf("%s of %s: %s", action, name, answer)
		} else if err == nil {
			h.answers.Add(1)
			return answer, nil
		}
		if !cutOff {
			cutOff, h.retries = true, h.retries+1
		}
	}
	return nil, errors.New("the daemon did not come back")
}

func (h *harness) recordCell() error {
	name := fmt.Sprint("cell-", len(h.summaries))
	if _, err := h.insist(name, "begin", `{"request_id": "begin"}`, 0); err != nil {
		return err
	}
	for phase := range phasesPerCell {
		if _, err := h.insist(name, "mark", fmt.Sprintf(`{"request_id": "%d", "label": "p%[1]d"}`, phase), phase); err != nil {
			return err
		}
		h.requests += phase + 1
		h.engine.Set(vllm{Requests: h.requests}.Page())
	}
	summary, err := h.insist(name, "end", `{"request_id": "end"}`, phasesPerCell)
	h.summaries = append(h.summaries, summary)
	return err
}

func TestHundredKillsLoseNoAcknowledgedCellOrMark(t *testing.T) {
	u := newUser(t)
	h := &harness{engine: u.freshEngine()}
	h.daemon = u.startDaemon(only(h.engine.URL, "--interval", "2ms")...)
	var enough atomic.Bool
	failed := make(chan error, 1)
	go func() {
		var err error
		for err == nil && !enough.Load() {
			err = h.recordCell()
		}
		failed <- err
	}()
	// Every other kill may land in the recovery from the one before. The rest let even a slow machine get on.
	for random, kills := rand.New(rand.NewPCG(4, 100)), 0; kills < 100 && len(failed) == 0; kills++ {
		if answers := h.answers.Load(); kills%2 == 0 {
			scripted.Await(t, "an answer", func() bool { return h.answers.Load() > answers || len(failed) > 0 })
		}
		time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
		h.stopWith(syscall.SIGKILL)
		h.serve()
	}
	enough.Store(true)
	must(t, <-failed)
	t.Logf("%d cells, and %d calls cut off", len(h.summaries), h.retries)
	if h.retries < 10 {
		t.Errorf("only %d calls were cut off", h.retries)
	}
	for i, acknowledged := range h.summaries {
		if stored := h.want(http.StatusOK, fmt.Sprint("GET /v1/cells/cell-", i, "/summary?recording=1"), ""); string(stored) != string(acknowledged) {
			t.Errorf("the summary of cell %d changed after it was acknowledged", i)
		}
		scripted.Holds(t, acknowledged, `{"valid": true, "metrics": {"requests": {"status": "measured", "value": 10}}, "phases": [
			{"label": "p0", "metrics": {"requests": {"value": 1}}}, {"label": "p1", "metrics": {"requests": {"value": 2}}},
			{"label": "p2", "metrics": {"requests": {"value": 3}}}, {"label": "p3", "metrics": {"requests": {"value": 4}}}]}`)
	}
	scripted.Holds(t, h.want(http.StatusOK, "GET /v1/cells?state=open", ""), `{"cells": []}`)
	h.stopWith(syscall.SIGTERM).exits(0)
	u.cellmeter("verify", "state/cells").exits(0)
}

func TestSamplesReachTheDiskWithoutACall(t *testing.T) {
	u := newUser(t)
	engine := u.freshEngine()
	d := u.startDaemon(only(engine.URL, "--interval", "10ms", "--host-interval", "off")...)
	d.post("c/begin")
	engine.Show(vllm{Running: 7}.Page(), 1)
	// No later reading comes to push this one out.
	hung := make(chan struct{})
	engine.Intercept(func(http.ResponseWriter, *http.Request) bool { <-hung; return false })
	scripted.Await(t, "the peak to be stored", func() bool {
		s, err := evidence.Derive(u.path("state/cells/c/1/c"))
		return err == nil && s.Engines["engine"].Gauges[`vllm:num_requests_running{engine="0",model_name="m"}`].Max == delta.Float(7)
	})
	d.stopWith(syscall.SIGKILL)
	engine.Set(vllm{Requests: 7}.Page())
	close(hung)
	d.serve()
	scripted.Holds(t, d.post("c/end"), `{"valid": true, "findings": [{"code": "gap"}], "metrics": {"concurrency": {"observation": {"engine_max": 7}}}}`)
}

// A limit on file size refuses writes as a full disk does, and needs no mount.
func (d *daemon) limitFiles(size uint64) {
	must(d.t, unix.Prlimit(d.served.pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestFullDiskIsAClearErrorAndTheEndCanBeRetried(t *testing.T) {
	u := newUser(t)
	engine := u.freshEngine()
	d := u.startDaemon(only(engine.URL, "--interval", "10ms")...)
	d.post("done/begin")
	d.post("done/end")
	d.post("c/begin")
	d.limitFiles(0)
	engine.Show(vllm{Running: 7}.Page(), 2)
	engine.Set(vllm{Requests: 7}.Page())
	for _, call := range [][2]string{
		{"POST /v1/cells/new/begin", ""}, {"PUT /v1/cells/c/attachments/a", "text"},
		{"POST /v1/cells/c/mark", `{"label": "x"}`}, {"POST /v1/cells/c/end", ""},
	} {
		scripted.Holds(t, d.want(http.StatusInsufficientStorage, call[0], call[1]), `{"code": "disk_full"}`)
	}
	d.want(http.StatusOK, "GET /v1/cells/done/evidence", "")
	engine.Set(vllm{Requests: 100}.Page()) // work after the end is no part of the cell

	// Now the readings fit, and the summary does not.
	d.limitFiles(20_000)
	d.want(http.StatusInsufficientStorage, "POST /v1/cells/c/end", "")
	d.limitFiles(unix.RLIM_INFINITY)
	scripted.Holds(t, d.post("c/end"), `{"findings": [], "metrics": {"requests": {"value": 7}, "concurrency": {"observation": {"engine_max": 7}}}}`)
	if _, err := os.Stat(u.path("state/cells/new")); err == nil {
		t.Error("the begin that failed left a folder")
	}
	u.cellmeter("verify", "state/cells").exits(0)
}
