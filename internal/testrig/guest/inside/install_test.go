//go:build guest

package inside

import (
	"path/filepath"
	"strings"
	"testing"
)

func installs(t *testing.T) {
	run(t, "dpkg", "--install", "/cellmeter.deb")
	wantRunning(t)
}

func purges(t *testing.T) {
	list := []string{"sh", "-c", "ls -lR /var/lib/cellmeter"}
	before := run(t, list...)
	if !strings.Contains(before, "summary.json") {
		t.Fatalf("the daemon has no cells:\n%s", before)
	}
	run(t, "dpkg", "--purge", "cellmeter")
	prints(t, before, list...)
	refused(t, "No such file", "ls", configuration)
	wantGone(t)
}

func installsFromTheTarball(t *testing.T) {
	run(t, "sh", "-ec", `
		tar -C /usr/local --strip-components=1 --no-overwrite-dir -xf /cellmeter.tar.gz
		install -Dm644 -t /etc/cellmeter /usr/local/share/doc/cellmeter/cellmeter.yaml
		systemd-sysusers cellmeter.conf
		systemctl enable --now cellmeter`)
	wantRunning(t)
	if listed := run(t, append(member.prefix, "cellmeter", "list")...); !strings.Contains(listed, "carried") {
		t.Errorf("the cells from before the purge are missing:\n%s", listed)
	}
}

// The guest has no rpm, so the scripts get the arguments that it would give, and the tarball's files.
func runsTheRPMsScripts(t *testing.T) {
	before := daemonProperty(t, "InvocationID")
	run(t, "sh", "-ec", "/rpm/post 2; /rpm/preun 1; /rpm/postun 1")
	if wantRunning(t); daemonProperty(t, "InvocationID") == before {
		t.Error("an upgrade left the old daemon running")
	}
	run(t, "sh", "-ec", "/rpm/preun 0; /rpm/postun 0")
	wantGone(t)
	run(t, "/rpm/post", "1")
	wantRunning(t)
}

func wantRunning(t *testing.T) {
	t.Helper()
	prints(t, "cellmeter version 1.2.3\n", "cellmeter", "--version")
	prints(t, "active\nactive\n", "systemctl", "is-active", "cellmeter.socket", "cellmeter.service")
	prints(t, "enabled\nenabled\n", "systemctl", "is-enabled", "cellmeter.socket", "cellmeter.service")
	prints(t, "cellmeter\n", "stat", "--format=%U", "/proc/"+daemonProperty(t, "MainPID"))
}

func wantGone(t *testing.T) {
	t.Helper()
	refused(t, "inactive\ninactive", "systemctl", "is-active", "cellmeter.socket", "cellmeter.service")
	for _, pattern := range []string{"/run/cellmeter.sock", "/etc/systemd/system/*.wants/cellmeter.*"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
	}
}
