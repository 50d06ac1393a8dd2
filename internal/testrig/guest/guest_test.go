// Package guest_test boots a QEMU guest with real systemd and cgroup v2, and
// runs the tests in inside/ there, against the real cellmeter binary.
package guest_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cellmeter/internal/testrig"
)

const repository = "../../.."

var testResult = regexp.MustCompile(`(?m)^ *--- (?:PASS|FAIL|SKIP): Test(?:[^/\s]+|Packaged/\S+) .*|^.* tally: .*`)

// Without -icount the guest is so slow that a cgroup outlives a kill by 50 ms or more, which hides the race.
var hardwareSpeed = []string{"-icount", "shift=0,sleep=off"}

func TestGuest(t *testing.T) {
	image := requireImage(t)
	disk := buildDisk(t, image, func(root string) [][]string {
		return [][]string{
			{"go", "build", "-o", root + "/usr/local/bin/", "cellmeter/cmd/cellmeter"},
			{"cp", repository + "/systemd/cellmeter@.service", root + "/etc/systemd/system"},
			{"install", "-D", repository + "/systemd/cell.env.example", root + "/etc/cellmeter/bench.env"},
		}
	})
	for kernel, tests := range map[string]string{"6.1": "OnEitherKernel|WithoutReset", "6.12": "OnEitherKernel|WithReset"} {
		t.Run("linux-"+kernel, func(t *testing.T) {
			t.Parallel()
			passes(t, boot(t, filepath.Join(image, "vmlinuz-"+kernel), disk, cmp.Or(os.Getenv("CELLMETER_GUEST_TESTS"), tests), hardwareSpeed...))
		})
	}
}

func requireImage(t *testing.T) string {
	if testing.Short() {
		t.Skip("the guest takes minutes")
	}
	image := cmp.Or(os.Getenv("CELLMETER_GUEST_IMAGE"), filepath.Join(repository, ".cache/guest"))
	_, err := exec.LookPath("qemu-system-x86_64")
	testrig.Require(t, "QEMU", err)
	_, err = os.Stat(filepath.Join(image, "recipe"))
	testrig.Require(t, "the guest image, which internal/testrig/guest/build-image.sh makes,", err)
	return image
}

func passes(t *testing.T, console string) {
	if !strings.Contains(console, "\nPASS\n") || !strings.Contains(console, "--- PASS") {
		t.Fatalf("the guest's console:\n%s", console)
	}
	t.Log("\n" + strings.Join(testResult.FindAllString(console, -1), "\n"))
}

// buildDisk adds the tests to the image, and whatever the commands of product put under root.
func buildDisk(t *testing.T, image string, product func(root string) [][]string) string {
	testrig.NoteSources(t)
	work := t.TempDir()
	root, disk := filepath.Join(work, "root"), filepath.Join(work, "disk.img")
	bin := filepath.Join(root, "usr/local/bin") + "/"
	rig := [][]string{
		{"cp", "-a", filepath.Join(image, "root"), root},
		{"go", "build", "-o", bin, "./victim"},
		{"go", "test", "-c", "-tags", "guest", "-o", bin, "./inside"},
		{"cp", "rig.service", filepath.Join(root, "etc/systemd/system")},
	}
	for _, command := range slices.Concat(rig, product(root), [][]string{{"/sbin/mke2fs", "-q", "-t", "ext4", "-d", root, disk, "500M"}}) {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOAMD64=v1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	return disk
}

func boot(t *testing.T, kernel, disk, tests string, options ...string) string {
	ctx := t.Context()
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-10*time.Second))
		defer cancel()
	}
	out, err := exec.CommandContext(ctx, "qemu-system-x86_64", append(slices.Clip(options),
		"-accel", "tcg", "-m", "1024", "-smp", "1",
		"-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot", "-kernel", kernel,
		"-drive", fmt.Sprintf("file=%s,format=raw,if=none,id=disk,snapshot=on", disk), "-device", "nvme,drive=disk,serial=rig",
		"-append", "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off init=/lib/systemd/systemd "+
			"systemd.unit=rig.service systemd.show_status=no systemd.setenv=GUEST_TESTS="+tests,
	)...).CombinedOutput()
	console := strings.ReplaceAll(string(out), "\r", "")
	if err != nil {
		t.Fatalf("QEMU: %v\n%s", err, console)
	}
	return console
}
