//go:build guest

package inside

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cellmeter/delta"
)

const configuration = "/etc/cellmeter/cellmeter.yaml"

// member is nobody, in the socket's group.
var member = user{prefix: []string{"setpriv", "--reuid=65534", "--regid=65534", "--groups=cellmeter"}}

// TestPackaged follows one machine from the first install on, so each step needs those before it.
func TestPackaged(t *testing.T) {
	for _, step := range []struct {
		name string
		do   func(*testing.T)
	}{
		{"installing starts the daemon", installs},
		{"a reload takes a good file and fails on a bad one", reloads},
		{"a non-member is refused", refusesOthers},
		{"a member records an OOM kill", recordsAKill},
		{"a kill is seen after its cgroup has gone", recordsAKillWhileStopped},
		{"an open cell outlives SIGKILL and an upgrade", carriesOn},
		{"the sandbox lets in a credential and the driver's library", takesADropIn},
		{"purging keeps the cells", purges},
		{"the tarball installs as documented", installsFromTheTarball},
		{"the rpm's scripts stop and start it", runsTheRPMsScripts},
	} {
		if !t.Run(step.name, step.do) {
			t.Fatal(run(t, "journalctl", "--no-pager", "--lines=40", "--unit=cellmeter"))
		}
	}
}

func reloads(t *testing.T) {
	pid := daemonProperty(t, "MainPID")
	configure(t, "engine: "+address+"\n")
	refused(t, "failed", "systemctl", "reload", "cellmeter")
	configure(t, "engines:\n  - url: "+address+"\n")
	run(t, "systemctl", "reload", "cellmeter")

	startAnotherUsersEngine(t)
	await(t, "a begin that knows the engine", func() bool {
		return exec.Command("cellmeter", "begin", "reloaded", "--out", cells).Run() == nil
	})
	root.cellmeter(t, "end", "reloaded", "--out", cells)
	if now := daemonProperty(t, "MainPID"); now != pid {
		t.Errorf("the daemon was %s and is now %s", pid, now)
	}
}

func refusesOthers(t *testing.T) {
	refused(t, "Join the group cellmeter", append(nobody.prefix, "cellmeter", "begin", "refused", "--out", cells)...)
	refused(t, "Permission denied", append(member.prefix, "ls", "/var/lib/cellmeter")...)
}

func recordsAKill(t *testing.T) {
	// Distributions load these on demand. The engine's user has other services, so only the socket can tell its cgroup.
	for _, name := range []string{"inet_diag", "tcp_diag"} {
		loadModule(t, name)
	}
	startUnit(t, []string{"-pUser=daemon"}, "victim", "serve", "127.0.0.1:8001")
	unit := startAnotherUsersEngine(t)
	work := strings.Join(slices.Concat(ask("gpu-oom"), []string{"&& sleep 1 &&"}, ask("oom")), " ")
	member.cellmeter(t, slices.Concat([]string{"run", "killed", "--out", cells}, ending, []string{"--", "sh", "-c", work})...)

	summary := wantOneKill(t, "killed", unit)
	if oom := summary.Metrics.OOMStatus; !is(oom.Observation.GPUOOMs, 1) {
		t.Errorf("want the journal's one GPU incident, got %s", asJSON(oom))
	}
	member.cellmeter(t, "verify", filepath.Join(cells, "killed"))
}

// With the cgroup gone, the daemon must reach the other witnesses from inside its sandbox.
func recordsAKillWhileStopped(t *testing.T) {
	unit := startAnotherUsersEngine(t)
	member.cellmeter(t, "begin", "unseen", "--out", cells)
	run(t, "systemctl", "stop", "cellmeter.service")
	run(t, ask("oom")...)
	await(t, "the engine's end", func() bool { return exec.Command("systemctl", "is-failed", unit).Run() == nil })
	member.cellmeter(t, append([]string{"end", "unseen", "--out", cells}, ending...)...) // the socket starts the daemon
	wantOneKill(t, "unseen", unit)
}

func carriesOn(t *testing.T) {
	startAnotherUsersEngine(t)
	member.cellmeter(t, "begin", "carried", "--out", cells)
	member.cellmeter(t, "mark", "carried", "measured", "--out", cells)
	run(t, ask("work")...)

	for _, interruption := range [][]string{{"systemctl", "kill", "--signal=KILL", "cellmeter.service"}, {"dpkg", "--install", "/cellmeter.deb"}} {
		before := daemonProperty(t, "InvocationID")
		run(t, interruption...)
		await(t, "a new daemon that no caller started", func() bool {
			return daemonProperty(t, "InvocationID") != before && daemonProperty(t, "SubState") == "running"
		})
		run(t, ask("work")...)
	}
	prints(t, "engines:\n  - url: "+address+"\n", "cat", configuration)

	member.cellmeter(t, "end", "carried", "--out", cells)
	summary := readSummary(t, filepath.Join(cells, "carried"))
	measured := slices.IndexFunc(summary.Phases, func(p delta.Phase) bool { return p.Label == "measured" })
	if measured < 0 || !is(summary.Phases[measured].Metrics.Requests.Value, 3) || !hasFinding(summary, delta.Gap) {
		t.Errorf("want a gap and 3 requests in the marked phase, got %s", asJSON(summary.Findings, summary.Phases))
	}
}

// The library is a stand-in, which opens no device.
func takesADropIn(t *testing.T) {
	const dropIn = "/run/systemd/system/cellmeter.service.d"
	run(t, "sh", "-ec", "umask 077; echo secret >/etc/cellmeter/key; umask 022; mkdir "+dropIn+`; printf '%s\n' [Service] `+
		"LoadCredential=key:/etc/cellmeter/key ReadWritePaths=/driver 'Environment=LD_LIBRARY_PATH=/driver FAKE_NVML_STATE=/driver/state' >"+dropIn+"/test.conf")
	configure(t, "engines:\n  - url: "+address+"\n    bearer_token_file: $CREDENTIALS_DIRECTORY/key\n")
	run(t, "sh", "-ec", "systemctl daemon-reload; systemctl restart cellmeter; systemctl reload cellmeter")
	startAnotherUsersEngine(t)
	member.cellmeter(t, "run", "gpu", "--out", cells, "--", "true")
	if memory := readSummary(t, filepath.Join(cells, "gpu")).Metrics.GPUMemory; !strings.Contains(string(asJSON(memory)), `"peak_used_bytes":1073741824`) {
		t.Errorf("want the stand-in's 1 GiB, got %s", asJSON(memory))
	}
}

func startAnotherUsersEngine(t *testing.T) string { return startEngine(t, "-pUser=daemon") }

func wantOneKill(t *testing.T, cell, unit string) delta.Summary {
	t.Helper()
	prints(t, "oom-kill\n", "systemctl", "show", "--value", "--property=Result", unit)
	summary := readSummary(t, filepath.Join(cells, cell))
	oom, memory := summary.Metrics.OOMStatus, summary.Metrics.HostMemory
	if oom.Status != delta.Measured || !is(oom.Observation.HostKills, 1) || !hasFinding(summary, delta.OOM) || !strings.Contains(memory.Observation.Accounting, unit) {
		t.Errorf("want one kill in %s, got %s", unit, asJSON(oom, memory, summary.Findings, summary.Notes))
	}
	t.Logf("tally: the kill in %q is known from %s", cell, oom.Source)
	return summary
}

func configure(t *testing.T, text string) {
	if err := os.WriteFile(configuration, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func daemonProperty(t *testing.T, name string) string {
	return strings.TrimSpace(run(t, "systemctl", "show", "--value", "--property="+name, "cellmeter.service"))
}

func loadModule(t *testing.T, name string) {
	module, err := os.ReadFile(filepath.Join("/modules", strings.TrimSpace(run(t, "uname", "-r")), name+".ko"))
	if err == nil {
		err = unix.InitModule(module, "")
	}
	if err != nil {
		t.Fatalf("loading %s: %v", name, err)
	}
}
