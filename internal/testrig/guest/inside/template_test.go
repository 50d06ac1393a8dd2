//go:build guest

package inside

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
)

func TestTemplateUnitOnEitherKernel(t *testing.T) {
	work := strings.Join(ask("work"), " ")
	engine := startEngine(t)
	for _, test := range []struct {
		name, service, steps string
		cells                int
	}{
		{"a oneshot finishes, twice in a row", "Type=oneshot\nExecStart=" + work, "systemctl start bench && systemctl start bench", 2},
		{"it fails", "ExecStart=sh -c '" + work + "; exit 1'", "systemctl start bench", 1},
		{"it is restarted, then stopped", "ExecStartPre=" + work + "\nExecStart=sleep infinity", "systemctl start bench && systemctl restart bench && systemctl stop bench", 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			if err := os.WriteFile("/etc/systemd/system/bench.service", []byte("[Service]\n"+test.service+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			run(t, "sh", "-c", "rm -rf /var/lib/cellmeter-cells/* && systemctl enable cellmeter@bench && "+test.steps)
			waitUntilEnded(t)
			found, _ := filepath.Glob("/var/lib/cellmeter-cells/bench-*")
			if len(found) != test.cells {
				t.Fatalf("want %d cells, got %q\n%s", test.cells, found, run(t, "journalctl", "--no-pager", "--lines=40", "--unit=bench", "--unit=cellmeter@bench"))
			}
			for _, cell := range found {
				summary := readSummary(t, cell)
				metrics := summary.Metrics
				if !summary.Valid || !is(metrics.Requests.Value, 1) || metrics.OOMStatus.Status != delta.Measured || !strings.Contains(metrics.HostMemory.Observation.Accounting, engine) {
					t.Errorf("want a valid cell with one request in %s, got %s", engine, asJSON(summary.Findings, metrics.Requests, metrics.OOMStatus, metrics.HostMemory))
				}
			}
		})
	}
}

// waitUntilEnded waits for the template unit to stop by itself, and without failing.
func waitUntilEnded(t *testing.T) {
	for range 30 {
		if state, _ := exec.Command("systemctl", "is-active", "cellmeter@bench").Output(); string(state) == "inactive\n" {
			return
		}
		time.Sleep(time.Second)
	}
	t.Fatalf("the cell was not ended\n%s", run(t, "journalctl", "--no-pager", "--lines=40", "--unit=bench", "--unit=cellmeter@bench"))
}
