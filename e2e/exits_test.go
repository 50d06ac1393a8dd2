package e2e

import (
	"strings"
	"testing"

	"cellmeter/internal/testrig/scripted"
)

func TestExitStatusOfRun(t *testing.T) {
	for name, c := range map[string]struct {
		after         vllm
		flags, ending string
		status        int
	}{
		"a result is no failure":        {vllm{Requests: 5, Preemptions: 1}, "", "true", 0},
		"unless it is asked to be":      {vllm{Requests: 5, Preemptions: 1}, "--fail-on oom,preempted", "true", 3},
		"an invalid cell":               {vllm{}, "", "true", 3},
		"an invalid cell, let pass":     {vllm{}, "--fail-on none", "true", 0},
		"codes replace invalid":         {vllm{}, "--fail-on preempted", "true", 0},
		"totals that match":             {vllm{Requests: 5}, "--expect requests=4", "true", 0},
		"foreign traffic":               {vllm{Requests: 6}, "--expect requests=4", "true", 3},
		"totals that never come":        {vllm{Requests: 2}, "--expect requests=4 --settle-timeout 50ms", "true", 3},
		"the command's own comes first": {vllm{}, "", "exit 7", 7},
		"a killed command":              {vllm{Requests: 5}, "", "kill -KILL $$", 137},
		"a missing attachment":          {vllm{Requests: 5}, "--attach absent.txt", "true", 1},
	} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t), scripted.Start(t, vllm{Requests: 1}.Page())
			p := u.startRun("c", only(engine.URL, strings.Fields(c.flags)...), "echo ready; cat; "+c.ending)
			engine.Set(c.after.Page())
			p.wait().exits(c.status)
			scripted.Holds(t, u.summary("c"), `{"cell": "c"}`)
		})
	}
}

func TestWrongUsageAndFailuresBeforeTheCommand(t *testing.T) {
	u, engine, dead := newUser(t), scripted.Start(t, vllm{}.Page()), scripted.Start(t, "")
	dead.Intercept(scripted.HangUp)
	u.write("script", "not executable")
	u.write("bad.yaml", "knd: own")
	u.write("page.html", "<html></html>")
	for _, c := range []struct {
		args    []string
		status  int
		message string
	}{
		{command("frobnicate", nil, ""), 2, "frobnicate"},
		{command("run c", only(engine.URL), ""), 2, "command"},
		{command("run ../c", only(engine.URL), "-- echo ran"), 2, "../c"},
		{command("run c", only(engine.URL), "--interval soon -- echo ran"), 2, "--interval"},
		{command("run c", only(engine.URL), "--expect requests=-1 -- echo ran"), 2, "requests"},
		{command("run c", only(engine.URL), "--expect tokens=1 -- echo ran"), 2, "tokens"},
		{command("run c", only(engine.URL), "--fail-on ooms -- echo ran"), 2, "ooms"},
		{command("run c", only(engine.URL), "--label arm -- echo ran"), 2, "KEY=VALUE"},
		{command("run c", only("a="+engine.URL, "--engine", "a="+dead.URL), "-- echo ran"), 2, "two engines"},
		{command("run c", only(engine.URL, "--engine", dead.URL, "--log", "x.log"), "-- echo ran"), 2, "NAME=VALUE"},
		{command("diff one.prom", nil, ""), 2, "two or more"},
		{command("diff page.html page.html", nil, ""), 1, "page.html: it held an HTML page"},
		{command("run c", only(dead.URL), "-- echo ran"), 1, dead.URL},
		{command("run c", only(engine.URL), "--profile bad.yaml -- echo ran"), 1, "bad.yaml"},
		{command("run c", only(engine.URL, "--cgroup", "absent"), "-- echo ran"), 1, "absent"},
		{command("run c", only(engine.URL), "-- ./absent"), 127, "absent"},
		{command("run c", only(engine.URL), "-- ./script"), 126, "script"},
	} {
		if r := u.cellmeter(c.args...).exits(c.status, c.message); r.stdout != "" {
			t.Errorf("%q printed %q on stdout", c.args, r.stdout)
		}
		u.wantNoCell("c")
	}
}
