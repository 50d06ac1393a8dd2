package e2e

import (
	"regexp"
	"strings"
	"testing"

	"cellmeter/internal/testrig/fakecgroup"
	"cellmeter/internal/testrig/scripted"
)

func TestDemoRunsTwice(t *testing.T) {
	u := newUser(t)
	u.cellmeter("demo").exits(0, "SIMULATED")
	calm := u.summary("demo-calm")
	u.cellmeter("demo", "--format", "json").exits(0).holds(`[{"valid": true, "cell": "demo-calm-2"}, {"valid": true, "cell": "demo-overloaded-2"}]`)
	scripted.Holds(t, u.summary("demo-calm"), string(calm))
	scripted.Holds(t, calm, measured("preemptions", 0, "refused_requests", 0))
	if m := u.decodedSummary("demo-overloaded").Metrics; m.Preemptions.Value.Float64() == 0 || m.RefusedRequests.Value.Float64() == 0 {
		t.Errorf("the overloaded cell has %v preemptions and %v refusals", m.Preemptions.Value, m.RefusedRequests.Value)
	}
}

func TestDoctor(t *testing.T) {
	u, engine, cgroup := newUser(t), scripted.Start(t, vllm{}.Page()), fakecgroup.New(t)
	doctor := command("doctor", only(engine.URL, "--cgroup", cgroup.Dir), "")
	text := u.cellmeter(doctor...).exits(0).stdout
	for _, row := range []string{`ok +metrics +vllm`, `ok +preemptions`, `ok +cgroup +` + regexp.QuoteMeta(cgroup.Dir), `no +log`, `fix: .*--log FILE`} {
		if !regexp.MustCompile(row).MatchString(text) {
			t.Errorf("no row matches %q:\n%s", row, text)
		}
	}
	engine.Intercept(needsKey)
	r := u.cellmeter(append(doctor, "--format", "json")...).exits(1)
	if r.holds(`{"ready": false}`); !strings.Contains(r.stdout, "--bearer-token-file") {
		t.Errorf("no fix is given:\n%s", r.stdout)
	}
	u.wantNoCell("")
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const noisy = "a\x1b[2J\a\r\u009b\u202eb"
	u, engine := newUser(t), scripted.Start(t, "x_total{a=\""+noisy+"\"} 1\n")
	run := u.record("c\u202e", only(engine.URL, "--label", noisy+"="+noisy), func() { engine.Set("x_total{a=\"" + noisy + "\"} 2\n" + noisy + "\n") }).exits(0, "x_total")
	for _, r := range []result{
		run, u.cellmeter("diff", noisy, noisy).exits(1), u.cellmeter(command("begin", only(engine.URL, noisy), "")...).exits(2),
		u.cellmeter(command("doctor", only(engine.URL, "--cgroup", noisy), "")...).exits(1), u.cellmeter("diff", "--"+noisy).exits(2),
	} {
		if strings.ContainsAny(r.stdout+r.stderr, "\x1b\a\r\u009b\u202e") {
			t.Errorf("printed %q", r.stdout+r.stderr)
		}
	}
	if labels := u.decodedSummary("c\u202e").Labels; labels[noisy] != noisy {
		t.Errorf("the stored labels are %q", labels)
	}
}
