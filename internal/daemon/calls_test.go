package daemon

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/testrig/scripted"
)

func TestCellWithPhasesAndClaims(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.Host = "gpu-01" })
	r.get("info").holds(`{"host": "gpu-01", "engines": [{"name": "engine"}], "limits": {"open_cells": 16}}`)
	r.post("a b/begin", `{"labels": {"arm": "x"}, "phase": "measured"}`).holds(`{"cell": "a b", "recording": 1, "state": "open"}`)
	r.post("a b/mark", `{"label": "warmup"}`).ok()
	r.engine.Set(idleEngine(2))
	r.post("a b/mark", `{"label": "measured"}`).holds(`{"phase": "measured", "marks": 2}`)
	r.get("cells/a b").holds(`{"live": {"findings": [], "metrics": {"requests": {"value": 2}}}}`)
	r.get("cells/a b/summary").fails(api.StillOpen, "end it first")
	r.engine.Set(idleEngine(7))
	ended := r.post("a b/end", `{"labels": {"rep": "1"}, "expect": {"requests": 5}, "command": {"program": "bench", "exit_status": 0}}`).finds().holds(`{
		"cell": "a b", "labels": {"arm": "x", "rep": "1"}, "command": {"program": "bench"}, "expectations": [{"outcome": "matched"}],
		"phases": [{"label": "warmup", "metrics": {"requests": {"value": 2}}}, {"label": "measured", "metrics": {"requests": {"value": 5}}}]}`)
	r.get("cells/a b/summary").same(ended)
	r.get("cells/a b").holds(`{"state": "finished", "live": null}`)
	r.wantSound("a b")
}

func TestRetriesChangeNothingAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("a/begin", `{"request_id": "b"}`).ok()
	r.post("a/mark", `{"request_id": "m1", "label": "one"}`).ok()
	r.post("a/mark", `{"request_id": "m2", "label": "two"}`).ok()
	for range 2 {
		r.post("a/begin", `{"request_id": "b"}`).holds(`{"recording": 1}`)
		r.post("a/begin", `{"request_id": "other"}`).fails(api.NameInUse, "is open")
		r.post("a/begin", ``).fails(api.NameInUse, "is open")
		r.post("a/mark", `{"request_id": "m1", "label": "one"}`).holds(`{"phase": "two", "marks": 2}`)
		r.post("a/mark", `{"request_id": "m1", "label": "three"}`).fails(api.BadRequest, "already marked")
		r.restart()
	}
	ended := r.post("a/end", `{"request_id": "e"}`).finds(delta.Gap)
	for range 2 {
		r.post("a/end", `{"request_id": "e"}`).same(ended)
		r.post("a/begin", `{"request_id": "b"}`).holds(`{"recording": 1, "state": "finished"}`)
		r.post("a/end", ``).fails(api.Ended, "already ended")
		r.post("a/mark", `{"label": "late"}`).fails(api.Ended, "already ended")
		r.restart()
	}
	r.wantSound("a")
}

func TestNameIsRecordedAgainAndNothingIsOverwritten(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("a/begin", ``).ok()
	first := r.post("a/end", `{"request_id": "e"}`)
	r.post("a/begin", ``).holds(`{"recording": 2}`)
	r.post("a/end", `{"request_id": "e"}`).same(first)
	r.post("a/abort?recording=1", ``).fails(api.Ended, "")
	r.get("cells/a/summary?recording=1").same(first)
	r.get("cells/a?recording=3").fails(api.NotFound, "no recording 3")
	r.post("b/begin", ``).ok()
	r.get("cells?limit=2").holds(`{"cells": [{"cell": "a", "state": "finished"}, {"cell": "a", "recording": 2, "state": "open"}], "next": "a/2"}`)
	r.get("cells?after=a/2").holds(`{"cells": [{"cell": "b"}], "next": null}`)
	r.get("cells?state=open").holds(`{"cells": [{"recording": 2}, {"cell": "b"}]}`)
	r.get("cells?state=finished").holds(`{"cells": [{"recording": 1}]}`)
}

func TestBadRequestsAreRefusedAndLeaveNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, name := range []string{"..%2F..%2Fout", "%2E%2E", "a%2Fb", ".hidden", "a%00", "%FF", strings.Repeat("n", 201)} {
		r.post(name+"/begin", ``).fails(api.BadRequest, "name")
	}
	for body, message := range map[string]string{
		`{"engines": ["` + r.engine.URL + `"]}`: "this daemon has: engine",
		`{"log": "engine.log"}`:                 `unknown field "log"`,
		`{"interval": "1ms"}`:                   "under the daemon's limit of 10ms",
		`{"host_interval": "auto"}`:             "host_interval",
		`{"settle_timeout": "1h"}`:              "over the daemon's limit",
		`{"settle_timeout": "-1s"}`:             "settle_timeout",
		`{"settle_timeout": 30}`:                "settle_timeout cannot be the number: it takes a JSON string",
		`{"expect": {"requests": -1}}`:          "expect",
		`{"labels": {"": "x"}}`:                 "a key is empty",
		`{} {}`:                                 "goes on",
		`{"labels":`:                            "unexpected EOF",
	} {
		r.post("a/begin", body).fails(api.BadRequest, message)
	}
	r.post("a/begin", `{"phase": "`+strings.Repeat("x", maxRequestBytes)+`"}`).fails(api.TooLarge, "64 KiB")
	r.post("a/mark", `{}`).fails(api.BadRequest, "label")
	r.post("a/end", ``).fails(api.NotFound, "begin it first")
	r.get("cells/a/begin").fails(api.NotFound, "POST")
	if left, _ := os.ReadDir(filepath.Join(r.config.State, "cells")); len(left) > 0 || r.engine.Connections() > 0 {
		t.Errorf("refused calls left %v, and made %d connections", left, r.engine.Connections())
	}
}

func TestLimitsOnOpenCellsAndMarks(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.Limits.OpenCells, c.Limits.Marks = 1, 1 })
	r.post("a/begin", ``).ok()
	r.post("b/begin", ``).fails(api.OverLimit, "1 open cells")
	r.post("a/mark", `{"label": "x", "request_id": "1"}`).ok()
	r.post("a/mark", `{"label": "y"}`).fails(api.OverLimit, "1 marks")
	r.post("a/mark", `{"label": "x", "request_id": "1"}`).ok()
	r.post("a/end", ``).ok()
	r.post("b/begin", ``).ok()
}

func TestLimitOnPhasesCountsLabels(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.Limits.Phases = 2 })
	r.post("a/begin", ``).ok()
	for range 2 {
		r.post("a/mark", `{"label": "x"}`).ok()
		r.post("a/mark", `{"label": "y"}`).ok()
		r.post("a/mark", `{"label": "z"}`).fails(api.OverLimit, "2 phases")
		r.restart()
	}
}

func TestStopFixesTheDurationAndLeavesTheCellOpen(t *testing.T) {
	t.Parallel()
	r, began := newRig(t), time.Now()
	r.post("a/begin", ``).ok()
	r.post("a/mark", `{"label": "x"}`).ok()
	r.post("a/stop", ``).holds(`{"state": "open"}`)
	longest := time.Since(began).Seconds()
	time.Sleep(time.Since(began))
	r.restart()
	r.post("a/stop", ``).holds(`{"state": "open"}`)
	r.post("a/mark", `{"label": "y"}`).fails(api.Ended, "only uploads")
	r.call("PUT cells/a/results/bench.json", benchResults).ok()
	r.engine.Set(idleEngine(3))
	s := r.post("a/end", `{"labels": {"rep": "1"}}`).finds(delta.Gap).holds(`{"labels": {"rep": "1"}, "metrics": {"requests": {"value": 3}}}`).summary()
	if whole, phase := s.DurationSeconds.Float64(), s.Phases[0].DurationSeconds.Float64(); whole > longest || phase > longest {
		t.Errorf("work of at most %v s lasted %v s, and its phase %v s", longest, whole, phase)
	}
	r.wantSound("a")
}

func TestAgeFromBeforeTheLatestMarkIsIgnored(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("a/begin", ``).ok()
	begun := time.Now()
	time.Sleep(100 * time.Millisecond)
	r.post("a/mark", `{"label": "x"}`).ok()
	r.restart()
	r.post("a/end?age_seconds=soon", ``).fails(api.BadRequest, "age_seconds")
	if s := r.post(fmt.Sprint("a/end?age_seconds=", time.Since(begun).Seconds()), ``).summary(); s.DurationSeconds.Float64() < 0.1 {
		t.Errorf("the cell lasted %v s, and so ended before its mark", s.DurationSeconds)
	}
}

func TestCallerWhoLeavesLeavesNoHalfState(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	leave := func(path, body string) {
		r.engine.Set(busyEngine(0))
		ctx, cancel := context.WithCancel(t.Context())
		left := r.later(ctx, path, body)
		r.awaitSettling("a")
		cancel()
		<-left
	}
	leave("a/begin", ``)
	scripted.Await(t, "the begin to give up", func() bool { return r.get("cells/a").status == 404 })
	r.engine.Set(idleEngine(0))
	r.post("a/begin", ``).holds(`{"recording": 1}`)

	leave("a/mark", `{"label": "x", "request_id": "m"}`)
	r.engine.Set(idleEngine(0))
	r.post("a/mark", `{"label": "x", "request_id": "m"}`).holds(`{"marks": 1}`)

	leave("a/end", ``)
	r.engine.Set(idleEngine(3))
	r.awaitFinished("a").finds().holds(`{"metrics": {"requests": {"value": 3}}}`)
}

func TestAbortCutsSettlingShortAndKeepsTheCell(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.SettleTimeout = time.Hour })
	for _, waiter := range []string{"mark", "end"} {
		r.engine.Set(idleEngine(0))
		r.post(waiter+"/begin", ``).ok()
		r.engine.Set(busyEngine(4))
		waiting := r.later(t.Context(), waiter+"/"+waiter, map[string]string{"mark": `{"label": "x"}`}[waiter])
		r.awaitSettling(waiter)
		aborted := r.post(waiter+"/abort", `{"reason": "the operator"}`).finds(delta.Unsettled, delta.Interrupted).holds(`{"metrics": {"requests": {"value": 4}}}`)
		if (<-waiting).ok(); !strings.Contains(string(aborted.body), "cut short by the operator") {
			t.Errorf("the reason is missing: %+v", aborted.summary().Findings)
		}
		r.wantSound(waiter)
	}
}

func TestOneOfManyBeginsUnderANameWins(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var calls []<-chan answer
	for i := range 8 {
		calls = append(calls, r.later(t.Context(), "a/begin", fmt.Sprintf(`{"request_id": "%d"}`, i)))
	}
	won := 0
	for _, call := range calls {
		if got := <-call; got.status == 200 {
			won++
		} else {
			got.fails(api.NameInUse, "")
		}
	}
	if won != 1 {
		t.Errorf("%d begins succeeded", won)
	}
}

func TestForgottenCellClosesAndOnlyARetentionDeletesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.MaxCellAge = 50 * time.Millisecond })
	r.post("forgotten/begin", ``).ok()
	if closed := r.awaitFinished("forgotten").finds(delta.Interrupted); !strings.Contains(string(closed.body), "max_cell_age") {
		t.Errorf("the finding does not name the setting: %+v", closed.summary().Findings)
	}
	r.config.MaxCellAge = time.Hour
	r.restart()
	r.post("recent/begin", ``).ok()
	r.post("recent/end", ``).ok()
	r.post("open/begin", ``).ok()
	longAgo := time.Now().Add(-48 * time.Hour)
	r.must(os.Chtimes(r.daemon.store.receiptPath(recording{"forgotten", 1}), longAgo, longAgo))
	r.restart()
	r.wantSound("forgotten")

	r.config.Retention = 24 * time.Hour
	r.daemon.Reload(r.config)
	scripted.Await(t, "the old cell to expire", func() bool { return r.get("cells/forgotten").status == 404 })
	r.get("cells").holds(`{"cells": [{"cell": "open"}, {"cell": "recent"}]}`)
}
