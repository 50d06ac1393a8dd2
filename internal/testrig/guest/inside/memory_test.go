//go:build guest

package inside

import (
	"os"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/host"
)

const spikeBytes = 16 << 20 // as in the victim

// spikeAfterLoading records a spike of a few milliseconds in an engine whose lifetime peak is at its limit.
func spikeAfterLoading(t *testing.T) (memory delta.HostMemory, exact bool) {
	unit := startEngine(t, "-pOOMPolicy=continue")
	run(t, ask("child-oom")...)
	peakFile := "/sys/fs/cgroup/lab.slice/" + unit + "/memory.peak"
	before := run(t, "cat", peakFile)
	observed := root.record(t, unit, ask("spike")...).Metrics.HostMemory
	if after := run(t, "cat", peakFile); after != before {
		t.Errorf("other readers saw memory.peak go from %s to %s", before, after)
	}
	memory = *observed.Observation
	if !strings.Contains(memory.Accounting, unit) || *memory.CgroupLimitBytes != engineLimit || *memory.AnonymousBytes == 0 || *memory.CgroupPeakBytes > 2*spikeBytes {
		t.Errorf("want this unit, its limit, a split and a peak from within the cell, got %s", asJSON(observed))
	}
	return memory, observed.Status == delta.Measured && strings.Contains(memory.Accounting, "exact")
}

func TestPeakWithReset(t *testing.T) {
	if memory, exact := spikeAfterLoading(t); !exact || *memory.CgroupPeakBytes < spikeBytes {
		t.Errorf("want an exact peak that holds the spike, got %s", asJSON(memory))
	}
	wantMissingWitnesses(t, "")
}

func TestPeakWithoutReset(t *testing.T) {
	if memory, exact := spikeAfterLoading(t); exact {
		t.Errorf("this kernel has no reset, yet got %s", asJSON(memory))
	}
	wantMissingWitnesses(t, "memory.peak reset")
}

func wantMissingWitnesses(t *testing.T, want string) {
	unit := startUnit(t, nil, "sleep", "infinity")
	witnesses, err := host.Witnesses(host.Target{Dir: "/sys/fs/cgroup/lab.slice/" + unit, Unit: unit})
	var missing []string
	for _, witness := range witnesses {
		if !witness.Available {
			missing = append(missing, witness.Name)
		}
	}
	if err != nil || strings.Join(missing, ", ") != want {
		t.Errorf("want only %q missing, got %s, %v", want, asJSON(witnesses), err)
	}
}

func TestPressureOnEitherKernel(t *testing.T) {
	unit := startEngine(t)
	if summary := root.record(t, unit, ask("spike")...); hasFinding(summary, delta.MemoryPressure) {
		t.Errorf("with room to spare, got %s", asJSON(summary.Findings))
	}
	// With no swap, the kernel can only stall a cgroup that is over memory.high.
	high := "/sys/fs/cgroup/lab.slice/" + unit + "/memory.high"
	if err := os.WriteFile(high, []byte("8M"), 0); err != nil {
		t.Fatal(err)
	}
	summary := root.record(t, unit, "sh", "-c", strings.Join(ask("spike"), " ")+" & sleep 1; echo max >"+high+"; wait")
	if !hasFinding(summary, delta.MemoryPressure) {
		t.Errorf("while throttled, got %s", asJSON(summary.Findings))
	}
}
