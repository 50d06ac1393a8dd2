package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/testrig/fakecgroup"
)

// scriptedMachine answers a command with the output whose key its line contains, and has no ring buffer.
func scriptedMachine(t *testing.T, kernelKills int, outputs map[string]string) machine {
	proc := t.TempDir()
	must(t, os.WriteFile(filepath.Join(proc, "vmstat"), fmt.Appendf(nil, "pgfault 9\noom_kill %d\n", kernelKills), 0o644))
	return machine{
		proc:       proc,
		ringBuffer: func() ([]byte, error) { return nil, os.ErrPermission },
		run: func(command ...string) ([]byte, error) {
			for key, output := range outputs {
				if strings.Contains(strings.Join(command, " "), key) {
					return []byte(output), nil
				}
			}
			return nil, errors.New("exit status 1")
		},
	}
}

const kernelLog = `<6>[   11.1] oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,mems_allowed=0,oom_memcg=/lab.slice,task_memcg=/lab.slice/a.service,task=python3,pid=209,uid=0
<3>[   11.2] Memory cgroup out of memory: Killed process 209 (python3) total-vm:1kB
<3>[   11.3] Memory cgroup out of memory: Killed process 210 (python3) total-vm:1kB
<6>[   11.4] oom_reaper: reaped process 210 (python3), now anon-rss:0kB
<6>[   12.1] oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),cpuset=/,mems_allowed=0,global_oom,task_memcg=/b.scope,task=a,b,pid=300,uid=7
<3>[   12.2] Out of memory: Killed process 300 (a,b) total-vm:1kB
`

func TestVictimsAreMatchedToTheKernelsCount(t *testing.T) {
	withBuffer := scriptedMachine(t, 10, nil)
	withBuffer.ringBuffer = func() ([]byte, error) { return []byte(kernelLog), nil }
	withJournal := scriptedMachine(t, 10, map[string]string{"_TRANSPORT=kernel": kernelLog})
	all := []string{"/lab.slice/a.service", "", "/b.scope"}
	for name, test := range map[string]struct {
		machine     machine
		before, now int64
		want        []string
	}{
		"the buffer":                {withBuffer, 7, 10, all},
		"without older kills":       {withBuffer, 9, 10, all[2:]},
		"the buffer has wrapped":    {withBuffer, 6, 10, nil},
		"a kill during the reading": {withBuffer, 7, 9, nil},
		"the journal":               {withJournal, 7, 10, all},
		"the journal lags":          {withJournal, 6, 10, nil},
		"no log":                    {scriptedMachine(t, 10, nil), 9, 10, nil},
	} {
		if got := test.machine.victims(test.before, test.now, time.Now()); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestUnitEvents(t *testing.T) {
	entry := func(seconds int, message, result string) string {
		return fmt.Sprintf(`{"__MONOTONIC_TIMESTAMP":"%d000000","MESSAGE_ID":%q,"UNIT_RESULT":%q}`+"\n", seconds, message, result)
	}
	journal := entry(1, messageKernelKill, "") + entry(2, messageFailed, "oom-kill") + entry(3, "39f53479d3a045ac8e11786248231fbf", "") +
		"not JSON\n" + entry(4, messageOomdKill, "") + entry(5, messageFailed, "exit-code") + entry(6, messageSucceeded, "") + entry(99, messageKernelKill, "")
	const killed = "Result=oom-kill\nStateChangeTimestampMonotonic=7000000\n"
	for name, test := range map[string]struct {
		dir, unit string
		outputs   map[string]string
		want      string
	}{
		"the journal": {"/cg", "e.service", map[string]string{" UNIT=e.service": journal, "systemctl": killed},
			"[{1s kernel_kill} {2s oom_result} {4s oomd_kill} {5s other_end} {6s other_end}]"},
		"a scope's quiet end proves nothing": {"/cg", "e.scope", map[string]string{" UNIT=e.scope": entry(6, messageSucceeded, "")}, "[]"},
		"no journal":                         {"/cg", "e.service", map[string]string{"systemctl --system": killed}, "[{7s oom_result}]"},
		"success proves nothing":             {"/cg", "e.service", map[string]string{"systemctl": "Result=success\nStateChangeTimestampMonotonic=7\n"}, "[]"},
		"a user's unit": {"/cg/user@1000.service/e.service", "e.service",
			map[string]string{"USER_UNIT=e.service": entry(1, messageKernelKill, ""), "systemctl --user": killed}, "[{1s kernel_kill} {7s oom_result}]"},
	} {
		events := scriptedMachine(t, 0, test.outputs).unitEvents(delta.CgroupSetup{Dir: test.dir, Unit: test.unit}, time.Now(), 10*time.Second)
		if got := fmt.Sprint(events); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestSystemdIsAskedOnlyAtASnapshotOfALostCgroup(t *testing.T) {
	cgroup, machine, asked := fakecgroup.New(t), scriptedMachine(t, 0, nil), false
	machine.run = func(...string) ([]byte, error) { asked = true; return nil, nil }
	monitor, err := open([]Target{{Dir: cgroup.Dir, Unit: "e.service"}}, machine)
	must(t, err)
	defer monitor.Close()
	cgroup.Kill()
	monitor.Read(Snapshot)
	cgroup.Remove()
	if monitor.Read(Detail); asked {
		t.Error("asked too early")
	}
	if monitor.Read(Snapshot); !asked {
		t.Error("never asked")
	}
}

func TestWitnessesSayHowToGetTheMissingOnes(t *testing.T) {
	target := Target{Dir: fakecgroup.New(t).Child("engine").Dir, Unit: "e.service"}
	found, err := witnesses(target, scriptedMachine(t, 0, map[string]string{"systemctl": "Result=success\n"}))
	must(t, err)
	var got []string
	for _, w := range found {
		got = append(got, fmt.Sprintf("%s %v %s", w.Name, w.Available, w.Fix))
	}
	want := []string{"parent counters true ", "unit result true ", "journal false " + joinJournalGroup, "kernel log false ", "memory.peak reset false "}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := Witnesses(Target{Unavailable: "turned off"}); err == nil || err.Error() != "turned off" {
		t.Errorf("with no cgroup: got %v", err)
	}
}
