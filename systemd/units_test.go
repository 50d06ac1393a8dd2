package systemd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cellmeter/internal/testrig"
)

// verify returns systemd's complaints about a unit and those it needs, once edit has been applied to them.
func verify(t *testing.T, unit string, edit *strings.Replacer) string {
	t.Helper()
	analyze, err := exec.LookPath("systemd-analyze")
	testrig.Require(t, "systemd-analyze", err)
	units := map[string]string{"bench.service": "[Service]\nExecStart=true\n"}
	for _, name := range []string{"cellmeter@.service", "cellmeter.service", "cellmeter.socket"} {
		// systemd-analyze wants the program to be installed.
		units[name] = strings.ReplaceAll(edit.Replace(read(t, name)), "=cellmeter ", "=true ")
	}
	dir := t.TempDir()
	for name, text := range units {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// It exits with 0 after most warnings, so any output counts.
	out, err := exec.CommandContext(t.Context(), analyze, "verify", "--man=no", filepath.Join(dir, unit)).CombinedOutput()
	if err != nil {
		return err.Error() + ": " + string(out)
	}
	// It also warns about the machine's own units.
	return strings.Join(regexp.MustCompile(`.*cellmeter[@.].*\n`).FindAllString(string(out), -1), "")
}

func TestTemplateVerifies(t *testing.T) {
	if complaints := verify(t, "cellmeter@bench.service", strings.NewReplacer()); complaints != "" {
		t.Error(complaints)
	}
}

func TestVerifyNoticesAMisspeltKey(t *testing.T) {
	if complaints := verify(t, "cellmeter@bench.service", strings.NewReplacer("BindsTo=", "BoundTo=")); !strings.Contains(complaints, "BoundTo") {
		t.Errorf("got %q", complaints)
	}
}
