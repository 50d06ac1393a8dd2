package logtail

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The test binary stands in for the tools, under their names. Their state is in the files beside it.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "journalctl":
		os.Exit(fakeJournalctl(os.Args[1:]))
	case "systemctl":
		fmt.Print(state("settings"))
	case "docker":
		os.Exit(fakeDocker(os.Args[1:]))
	default:
		os.Exit(m.Run())
	}
}

func state(name string) string {
	text, _ := os.ReadFile(filepath.Join(os.Getenv("PATH"), name))
	return string(text)
}

// onlyFakeTools leaves nothing else on PATH, and returns a function that sets a piece of their state.
func onlyFakeTools(t *testing.T) func(name, text string) {
	dir := t.TempDir()
	self, err := os.Executable()
	must(t, err)
	for _, tool := range []string{"journalctl", "systemctl", "docker"} {
		must(t, os.Symlink(self, filepath.Join(dir, tool)))
	}
	t.Setenv("PATH", dir)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	return func(name, text string) { must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
}

func option(args []string, name string) (string, bool) {
	for _, arg := range args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// fakeJournalctl reads entries of the form "NUMBER|FIELD=VALUE|...".
func fakeJournalctl(args []string) int {
	if slices.Contains(args, "--sync") {
		_ = os.WriteFile(filepath.Join(os.Getenv("PATH"), "journal"), []byte(state("journal")+state("unsynced")), 0o600)
		return 0
	}
	if refusal := state("refusal"); refusal != "" {
		fmt.Fprintln(os.Stderr, refusal)
		return 1
	}
	matches := strings.Join(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg[0] == '-' }), " ")
	if unit, ok := option(args, "--unit"); ok {
		matches = fmt.Sprintf("_SYSTEMD_UNIT=%s + UNIT=%[1]s + OBJECT_SYSTEMD_UNIT=%[1]s", unit)
	}
	if unit, ok := option(args, "--user-unit"); ok {
		matches = fmt.Sprintf("_SYSTEMD_USER_UNIT=%s _UID=self + USER_UNIT=%[1]s _UID=self", unit)
	}
	cursor, _ := option(args, "--cursor")
	from, _ := strconv.Atoi(strings.TrimPrefix(cursor, "i="))
	var shown [][]string
	for line := range strings.Lines(state("journal")) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "|")
		n, _ := strconv.Atoi(fields[0])
		if n >= from && slices.ContainsFunc(strings.Split(matches, " + "), func(all string) bool {
			return !slices.ContainsFunc(strings.Fields(all), func(match string) bool { return !slices.Contains(fields, match) })
		}) {
			shown = append(shown, fields)
		}
	}
	if lines, ok := option(args, "--lines"); ok {
		n, _ := strconv.Atoi(lines)
		shown = shown[max(len(shown)-n, 0):]
	}
	wanted, _ := option(args, "--output-fields")
	for _, fields := range shown {
		e := map[string]any{}
		for _, f := range fields[1:] {
			switch name, value, _ := strings.Cut(f, "="); {
			case len(value) > 4096 && !slices.Contains(args, "--all"):
				e[name] = nil
			case strings.ContainsAny(value, "\x1b\r"):
				e[name] = []rune(value)
			default:
				e[name] = value
			}
		}
		maps.DeleteFunc(e, func(name string, _ any) bool { return !slices.Contains(strings.Split(wanted, ","), name) })
		e["__CURSOR"], e["__REALTIME_TIMESTAMP"] = "i="+fields[0], fields[0]+"000000"
		_ = json.NewEncoder(os.Stdout).Encode(e)
	}
	return 0
}

// fakeDocker reads records of the form "out|err SECONDS TEXT".
func fakeDocker(args []string) int {
	if refusal := state("refusal"); refusal != "" {
		fmt.Fprintln(os.Stderr, refusal)
		return 1
	}
	if args[0] == "container" {
		fmt.Print(`[{"Id": "abc", "Name": "/vllm", "State": {"Pid": 7, "StartedAt": "1970-01-01T00:01:40.5Z"}}]`)
		return 0
	}
	text, _ := option(args, "--since")
	since, _ := time.Parse(time.RFC3339, text)
	for record := range strings.Lines(state("records")) {
		f := strings.SplitN(record, " ", 3)
		elapsed, _ := time.ParseDuration(f[1] + "s")
		if at := time.Unix(0, 0).Add(elapsed).UTC(); at.After(since) {
			stamp := at.Format("2006-01-02T15:04:05.000000000Z07:00 ")
			fmt.Fprint(map[string]*os.File{"out": os.Stdout, "err": os.Stderr}[f[0]], stamp, strings.ReplaceAll(f[2], "<piece>", stamp))
		}
	}
	return 0
}
