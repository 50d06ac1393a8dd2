//go:build guest

// Package inside holds the tests that run in the QEMU guest, as root. They
// start units and exhaust their memory, so they refuse to run anywhere else.
package inside

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
)

const (
	address     = "localhost:8000" // as in cell.env.example
	cells       = "/run/cells"
	engineLimit = 48 << 20
)

func TestMain(m *testing.M) {
	if cmdline, _ := os.ReadFile("/proc/cmdline"); !strings.Contains(string(cmdline), "systemd.unit=rig.service") {
		log.Fatal("these tests run only in the guest that TestGuest boots")
	}
	// The guest's clock leaps ahead while it waits for the disk, which would trip timeouts.
	const prepare = "mkdir -m 777 " + cells + " && echo 1 >/proc/sys/kernel/dmesg_restrict" +
		" && cat /usr/local/bin/* /bin/journalctl /bin/systemctl >/dev/null && journalctl --lines=1 >/dev/null"
	if out, err := exec.Command("sh", "-c", prepare).CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
	os.Exit(m.Run())
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, out)
	}
	return string(out)
}

func prints(t *testing.T, want string, command ...string) {
	t.Helper()
	if got := run(t, command...); got != want {
		t.Errorf("%s: got %q, want %q", command, got, want)
	}
}

func refused(t *testing.T, message string, command ...string) {
	t.Helper()
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err == nil || !strings.Contains(string(out), message) {
		t.Errorf("%s: want a failure with %q, got %v: %s", command, message, err, out)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

var names int

func newName(kind string) string {
	names++
	return kind + strconv.Itoa(names)
}

// startUnit runs a command as a service in lab.slice, where it has siblings, and returns the unit's name.
func startUnit(t *testing.T, properties []string, command ...string) string {
	t.Helper()
	unit := newName("unit") + ".service"
	run(t, slices.Concat([]string{"systemd-run", "--unit", unit, "--slice=lab.slice", fmt.Sprint("-pMemoryMax=", engineLimit)}, properties, command)...)
	t.Cleanup(func() { _ = exec.Command("systemctl", "stop", unit).Run() }) // it may be dead already
	return unit
}

func startEngine(t *testing.T, properties ...string) string {
	t.Helper()
	return startUnit(t, append(properties, "-pType=notify"), "victim", "serve", "127.0.0.1:8000")
}

func ask(action string) []string { return []string{"victim", "ask", "127.0.0.1:8000", action} }

// A user runs cellmeter, with the flags that it needs to find the engine's unit.
type user struct {
	prefix   []string
	nameUnit bool
}

var (
	// root finds the cgroup from --engine alone, and has every witness.
	root = user{}
	// nobody can read neither the journal nor the kernel log.
	nobody = user{[]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, true}
	// journalReader sees the kernel's lines only through the journal.
	journalReader = user{[]string{"setpriv", "--reuid=65534", "--regid=65534", "--groups=systemd-journal"}, true}
)

func (u user) cellmeter(t *testing.T, arguments ...string) {
	t.Helper()
	run(t, slices.Concat(u.prefix, []string{"cellmeter"}, arguments)...)
}

func (u user) sources(unit string) []string {
	if u.nameUnit {
		return []string{"--out", cells, "--engine", address, "--unit", unit}
	}
	return []string{"--out", cells, "--engine", address}
}

var ending = []string{"--settle-timeout", "500ms", "--fail-on", "none"}

// record runs a command in a sampled cell.
func (u user) record(t *testing.T, unit string, command ...string) delta.Summary {
	t.Helper()
	name := newName("cell")
	u.cellmeter(t, slices.Concat([]string{"run", name}, u.sources(unit), ending, []string{"--"}, command)...)
	return readSummary(t, filepath.Join(cells, name))
}

// bracket calls during between begin and end.
func (u user) bracket(t *testing.T, unit string, during func()) delta.Summary {
	t.Helper()
	name := newName("cell")
	u.cellmeter(t, append([]string{"begin", name}, u.sources(unit)...)...)
	during()
	u.cellmeter(t, append([]string{"end", name, "--out", cells}, ending...)...)
	return readSummary(t, filepath.Join(cells, name))
}

func readSummary(t *testing.T, cell string) (summary delta.Summary) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(cell, "summary.json"))
	if err == nil {
		err = json.Unmarshal(text, &summary)
	}
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func hasFinding(summary delta.Summary, code delta.Code) bool {
	return slices.ContainsFunc(summary.Findings, func(f delta.Finding) bool { return f.Code == code })
}

func is(n *delta.Number, want int) bool { return n != nil && *n == delta.Float(float64(want)) }

func asJSON(values ...any) []byte {
	text, _ := json.Marshal(values)
	return text
}
