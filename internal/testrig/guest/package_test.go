package guest_test

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/fakenvml"
)

// TestPackage boots a guest that has the packages and no other cellmeter. Its clock is the real one,
// since hardwareSpeed leaps ahead whenever the daemon waits for the disk, and would trip the watchdog.
func TestPackage(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the packages are for this machine, and the guest is amd64")
	}
	image := requireImage(t)
	dist := testrig.BuildPackages(t, "1.2.3")
	driver := strings.TrimPrefix(fakenvml.New(t, fakenvml.Script{Devices: fakenvml.Cards(1)}).Env()[0], "LD_LIBRARY_PATH=")
	disk := buildDisk(t, image, func(root string) [][]string {
		return [][]string{
			{"cp", dist + "/cellmeter_1.2.3_amd64.deb", root + "/cellmeter.deb"},
			{"cp", dist + "/cellmeter-1.2.3-linux-amd64.tar.gz", root + "/cellmeter.tar.gz"},
			{"cp", "-r", repository + "/packaging/rpm", root + "/rpm"},
			{"install", "-D", "-m", "666", "-t", root + "/driver", driver + "/libnvidia-ml.so.1", driver + "/state"},
		}
	})
	passes(t, boot(t, filepath.Join(image, "vmlinuz-6.1"), disk, "TestPackaged"))
}
