package systemd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cellmeter/internal/api"
	"cellmeter/internal/testrig"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDaemonsUnitsVerify(t *testing.T) {
	if complaints := verify(t, "cellmeter.service", strings.NewReplacer()); complaints != "" {
		t.Error(complaints)
	}
	if complaints := verify(t, "cellmeter.service", strings.NewReplacer("SocketGroup=", "SocketGang=")); !strings.Contains(complaints, "SocketGang") {
		t.Errorf("a misspelt key of the socket gave %q", complaints)
	}
}

func TestDaemonsExposureIsAtMost2Point5(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	testrig.Require(t, "systemd-analyze", err)
	for addition, passes := range map[string]bool{"": true, "[Service]\nUser=root\nCapabilityBoundingSet=~\n": false} {
		unit := filepath.Join(t.TempDir(), "cellmeter.service")
		if err := os.WriteFile(unit, []byte(read(t, "cellmeter.service")+addition), 0o644); err != nil {
			t.Fatal(err)
		}
		out, err := exec.CommandContext(t.Context(), analyze, "security", "--offline=true", "--threshold=25", unit).CombinedOutput()
		if (err == nil) != passes || !strings.Contains(string(out), "Overall exposure level") {
			t.Errorf("with %q added: %v\n%s", addition, err, out)
		}
	}
}

// No test has a GPU to miss, so the options that would hide one are checked by name.
func TestNoUnitHidesTheGPUs(t *testing.T) {
	hiding := regexp.MustCompile(`(?m)^(PrivateDevices|DevicePolicy|DeviceAllow|ProtectClock|ProcSubset)=.*`)
	for _, unit := range []string{"cellmeter.service", "cellmeter@.service"} {
		if found := hiding.FindAllString(read(t, unit), -1); found != nil {
			t.Errorf("%s has %q", unit, found)
		}
	}
}

func TestSocketIsWhereClientsLook(t *testing.T) {
	if !strings.Contains(read(t, "cellmeter.socket"), "\nListenStream="+api.DefaultSocket+"\n") {
		t.Errorf("cellmeter.socket does not listen at %s", api.DefaultSocket)
	}
}
