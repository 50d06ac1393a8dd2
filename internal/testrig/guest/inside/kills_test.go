//go:build guest

package inside

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
)

// On each of the two kernels.
const runsOfEachKind = 20

// kernelKills reads the kernel's own count, which is the truth that cells are held to.
func kernelKills(t *testing.T) (kills int) {
	vmstat, _ := os.ReadFile("/proc/vmstat")
	_, rest, _ := strings.Cut(string(vmstat), "\noom_kill ")
	if _, err := fmt.Sscan(rest, &kills); err != nil {
		t.Fatal(err)
	}
	return kills
}

// repeat records cells in each of which the kernel must really kill something.
func repeat(t *testing.T, runs int, enginesFault bool, cell func(t *testing.T, i int) delta.Summary) {
	startUnit(t, nil, "sleep", "infinity") // a bystander in the slice
	right := 0
	for i := range runs {
		if t.Run(fmt.Sprint(i), func(t *testing.T) {
			before := kernelKills(t)
			summary := cell(t, i)
			want := kernelKills(t) - before
			if want == 0 {
				t.Fatal("nothing was killed")
			}
			if !enginesFault {
				want = 0
			}
			// A count of 0 appears only when it is measured.
			if oom := summary.Metrics.OOMStatus; !is(oom.Observation.HostKills, want) || hasFinding(summary, delta.OOM) != enginesFault {
				t.Errorf("want %d kills, got %s", want, asJSON(oom, summary.Findings))
			}
		}) {
			right++
		}
	}
	t.Logf("tally: %s was right in %d of %d", t.Name(), right, runs)
}

func inTurn(i int) user { return []user{root, nobody}[i%2] }

func TestKillWithPolicyStopOnEitherKernel(t *testing.T) {
	repeat(t, runsOfEachKind, true, func(t *testing.T, i int) delta.Summary {
		return inTurn(i).record(t, startEngine(t, "-pOOMPolicy=stop"), ask([]string{"oom", "oom", "child-oom"}[i%3])...)
	})
}

func TestKillWithPolicyContinueOnEitherKernel(t *testing.T) {
	repeat(t, runsOfEachKind, true, func(t *testing.T, i int) delta.Summary {
		return inTurn(i).record(t, startEngine(t, "-pOOMPolicy=continue"), ask([]string{"child-oom", "child-oom", "oom"}[i%3])...)
	})
}

func TestKillWithRestartOnEitherKernel(t *testing.T) {
	repeat(t, runsOfEachKind, true, func(t *testing.T, i int) delta.Summary {
		summary := inTurn(i).record(t, startEngine(t, "-pRestart=always"), ask("oom")...)
		if !hasFinding(summary, delta.Restart) || !hasFinding(summary, delta.CgroupGone) {
			t.Errorf("want restart and cgroup_gone, got %s", asJSON(summary.Findings))
		}
		return summary
	})
}

const killSibling = "! systemd-run --quiet --wait --collect --slice=lab.slice -pMemoryMax=16M victim eat"

func TestSiblingsKillOnEitherKernel(t *testing.T) {
	repeat(t, runsOfEachKind, false, func(t *testing.T, i int) delta.Summary {
		// The hard case is an engine whose cgroup goes too, and its counter with it.
		if i%2 == 1 {
			unit := startEngine(t, []string{"-pRestart=no", "-pRestart=always"}[i/2%2])
			startUnit(t, []string{"-pType=notify"}, "victim", "serve", "127.0.0.1:8001")
			return nobody.record(t, unit, "sh", "-c", "victim ask 127.0.0.1:8001 oom && sleep 0.2 && "+strings.Join(ask("exit"), " "))
		}
		unit := startEngine(t)
		then := []string{"true", "systemctl restart " + unit, "systemctl stop " + unit}[i%3]
		return root.record(t, unit, "sh", "-c", killSibling+" && "+then)
	})
}

func TestKillBetweenBeginAndEndOnEitherKernel(t *testing.T) {
	repeat(t, 4, true, func(t *testing.T, i int) delta.Summary {
		unit := startEngine(t, []string{"-pRestart=no", "-pRestart=always"}[i/2])
		return inTurn(i).bracket(t, unit, func() { run(t, ask("oom")...) })
	})
}

func TestSiblingsKillBetweenBeginAndEndOnEitherKernel(t *testing.T) {
	repeat(t, 2, false, func(t *testing.T, i int) delta.Summary {
		unit := startEngine(t)
		then := []string{"restart", "stop"}[i]
		return root.bracket(t, unit, func() { run(t, "sh", "-c", killSibling+" && systemctl "+then+" "+unit) })
	})
}

// Of two kills under the parent, only the kernel log can say that just one was the engine's.
func TestKernelLogTellsKillsApartOnEitherKernel(t *testing.T) {
	for name, u := range map[string]user{"from the kernel's buffer": root, "from the journal": journalReader} {
		t.Run(name, func(t *testing.T) {
			time.Sleep(6 * time.Second) // until the log's rate limit has forgotten earlier kills
			summary := u.bracket(t, startEngine(t), func() {
				run(t, "sh", "-c", killSibling)
				run(t, ask("oom")...)
			})
			if oom := summary.Metrics.OOMStatus; !is(oom.Observation.HostKills, 1) || !strings.Contains(oom.Source, "the kernel log") {
				t.Errorf("want one kill, by the kernel log, got %s", asJSON(oom))
			}
		})
	}
}

func TestGPUOutOfMemoryInTheJournalOnEitherKernel(t *testing.T) {
	unit := startEngine(t)
	run(t, ask("gpu-oom")...) // before the cell
	summary := root.record(t, unit, ask("gpu-oom")...)
	if oom := summary.Metrics.OOMStatus; oom.Status != delta.Measured || !is(oom.Observation.GPUOOMs, 1) || !is(oom.Observation.HostKills, 0) {
		t.Errorf("want one GPU incident and no kill, got %s", asJSON(oom))
	}
}
