package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

// shell runs a script in the user's folder, and returns what it printed.
func (u *user) shell(script string, args ...string) string {
	u.t.Helper()
	cmd := exec.CommandContext(u.t.Context(), "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), u.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (u *user) shellPrints(script string, want ...string) {
	u.t.Helper()
	got := u.shell(script)
	for _, text := range want {
		if !strings.Contains(got, text) {
			u.t.Errorf("%s lacks %q:\n%.3000s", script, text, got)
		}
	}
}

func (u *user) needs(programs ...string) {
	u.t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		testrig.Require(u.t, program, err)
	}
}

// recordsWith checks that an installed cellmeter records a cell and reports on it, with nothing but itself.
func (u *user) recordsWith(installed string) {
	u.t.Helper()
	engine := scripted.Start(u.t, scripted.VLLM{Requests: 2}.Page())
	u.shell(`exec "$@"`, append([]string{installed, "begin", "c1"}, only(engine.URL)...)...)
	engine.Set(scripted.VLLM{Requests: 7, Preemptions: 3}.Page())
	u.shell(`$1 end c1; $1 verify cells; $1 report cells --format html -o report.html`, installed)
	scripted.Holds(u.t, u.summary("c1"), `{"valid": true, "metrics": {"requests": {"value": 5}, "preemptions": {"value": 3}}}`)
}

func TestInstalledFromAGitURL(t *testing.T) {
	u := newUser(t)
	if testing.Short() {
		t.Skip("it builds cellmeter again")
	}
	checkout, _ := filepath.Abs("..")
	testrig.Require(t, "a git checkout", exec.Command("git", "-C", checkout, "rev-parse", "HEAD").Run())
	testrig.NoteSources(t)
	u.env = []string{"GOBIN=" + u.path("bin"), "GOFLAGS=-buildvcs=true"}
	u.shell(`git clone -q "file://$1" clone; cd clone; go install ./cmd/cellmeter`, checkout)
	// Go names a tagged commit by its tag.
	name := u.shell(`git -C clone describe --tags --exact-match 2>/dev/null || git -C clone rev-parse --short=12 HEAD; rm -rf clone`)
	u.shellPrints("bin/cellmeter --version", name)
	u.recordsWith("bin/cellmeter")
}

func TestInstalledFromPackages(t *testing.T) {
	t.Parallel()
	dist := testrig.BuildPackages(t, "v1.2.3-rc1")
	for format, unpack := range map[string]struct{ needs, script string }{
		"tarball": {"tar", `mkdir usr; tar -C usr --strip-components=1 -xf "$1"/*.tar.gz`},
		"deb":     {"dpkg-deb", `dpkg-deb -x "$1"/*.deb .`},
		"rpm":     {"rpm2archive", `cat "$1"/*.rpm | rpm2archive - | tar -xz`},
	} {
		t.Run(format, func(t *testing.T) {
			u := newUser(t)
			u.needs(unpack.needs)
			u.shell(unpack.script, dist)
			u.shellPrints("usr/bin/cellmeter --version", "cellmeter version 1.2.3~rc1\n")
			u.recordsWith("usr/bin/cellmeter")

			u.shell(`cd usr; ls lib/systemd/system/cellmeter.service lib/systemd/system/cellmeter.socket lib/systemd/system/cellmeter@.service \
				lib/sysusers.d/cellmeter.conf share/doc/cellmeter/LICENSE share/zsh/*/_cellmeter share/fish/vendor_completions.d/cellmeter.fish`)
			u.shellPrints("zcat usr/share/man/man1/cellmeter.1.gz usr/share/man/man1/cellmeter-run.1.gz", "1.2.3~rc1", "cellmeter-serve(1)", "--settle-timeout")
			u.shellPrints(`bash -c '. usr/share/bash-completion/completions/cellmeter; complete -p cellmeter'`, "__start_cellmeter")
			// Without cgo it would read no GPUs, and it is to carry no generator of man pages.
			build := u.shell("go version -m usr/bin/cellmeter")
			if !strings.Contains(build, "CGO_ENABLED=1") || !strings.Contains(build, "go-nvml") || strings.Contains(build, "md2man") {
				t.Errorf("it was built so:\n%s", build)
			}
			u.shellPrints("cat usr/share/doc/cellmeter/THIRD-PARTY-NOTICES", "uPlot", "The Go Authors", "NVIDIA MAKES NO REPRESENTATION")
			notices := string(u.read("usr/share/doc/cellmeter/THIRD-PARTY-NOTICES"))
			for _, dependency := range regexp.MustCompile(`\tdep\t(\S+)\t(\S+)`).FindAllStringSubmatch(build, -1) {
				if !strings.Contains(notices, dependency[1]+" "+dependency[2]) {
					t.Errorf("the notices lack %s", dependency[1])
				}
			}
		})
	}
	t.Run("an upgrade keeps the configuration", func(t *testing.T) {
		u := newUser(t)
		u.needs("dpkg-deb", "rpm")
		u.env = []string{"dist=" + dist}
		u.shellPrints(`dpkg-deb --info "$dist"/*.deb conffiles`, "/etc/cellmeter/cellmeter.yaml")
		u.shellPrints(`rpm --dbpath "$PWD" -qp --queryformat '[%{FILENAMES} %{FILEFLAGS:fflags}\n]' "$dist"/*.rpm`, "/etc/cellmeter/cellmeter.yaml cn\n")
	})
}

func TestSampleConfiguration(t *testing.T) {
	u := newUser(t)
	sample, err := os.ReadFile("../systemd/cellmeter.yaml")
	if err != nil {
		t.Fatal(err)
	}
	u.env = []string{"STATE_DIRECTORY=" + u.path("state"), "CREDENTIALS_DIRECTORY=" + u.dir}
	u.write("decode-key", "key\n")
	u.write("web.yaml", "{}\n")
	check := func(text string) result {
		return u.cellmeter("serve", "--check", "--config", u.write("cellmeter.yaml", strings.ReplaceAll(text, "/etc/cellmeter", u.dir)))
	}
	check(string(sample)).exits(0)

	// Prose has one space after its #, and a setting has none or an indent.
	everything := regexp.MustCompile(`(?m)^#(\S|  )`).ReplaceAllString(string(sample), "$1")
	check(everything).exits(0)
	check(strings.Replace(everything, "bearer_token_file", "bearer_file", 1)).exits(2, "bearer_file")
}
