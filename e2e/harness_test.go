package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"cellmeter/internal/testrig/scripted"

	// The test cache cannot see what TestMain compiles; these imports make a change to the product count.
	_ "cellmeter/internal/child"
	_ "cellmeter/internal/render"
)

// user is someone with an empty folder to work in.
type user struct {
	t   *testing.T
	dir string
	env []string // on top of the test's own
}

// newUser also marks the test as parallel.
func newUser(t *testing.T) *user {
	t.Parallel()
	return &user{t: t, dir: t.TempDir()}
}

func (u *user) path(parts ...string) string { return filepath.Join(u.dir, filepath.Join(parts...)) }

// write makes a file in the user's folder and returns its path.
func (u *user) write(name, text string) string {
	u.t.Helper()
	if err := os.WriteFile(u.path(name), []byte(text), 0o600); err != nil {
		u.t.Fatal(err)
	}
	return u.path(name)
}

func (u *user) read(parts ...string) []byte {
	u.t.Helper()
	text, err := os.ReadFile(u.path(parts...))
	if err != nil {
		u.t.Fatal(err)
	}
	return text
}

// summary returns the stored summary of a cell, for scripted.Holds.
func (u *user) summary(cell string) json.RawMessage {
	u.t.Helper()
	return u.read("cells", cell, "summary.json")
}

// cellmeter runs the binary to its end.
func (u *user) cellmeter(args ...string) result { return u.start(args...).wait() }

// only returns the flags for reading one engine and nothing else on this machine, followed by more.
func only(engine string, more ...string) []string {
	flags := []string{"--engine", engine}
	for _, source := range []string{"--gpu", "--cgroup", "--log"} {
		if !slices.Contains(more, source) {
			flags = append(flags, source, "none")
		}
	}
	return append(flags, more...)
}

// record runs the named cell around work. The engine is scraped every 10 ms, unless the flags say otherwise.
func (u *user) record(cell string, flags []string, work func()) result {
	u.t.Helper()
	p := u.startRun(cell, flags, "echo ready; cat")
	work()
	return p.wait()
}

// startRun starts a cell around a shell script, and returns when the script has printed "ready".
func (u *user) startRun(cell string, flags []string, script string) *process {
	u.t.Helper()
	p := u.start(slices.Concat([]string{"run", cell, "--interval", "10ms"}, flags, []string{"--", "sh", "-c", script})...)
	p.awaitOutput("ready")
	return p
}

// process is a running cellmeter, which leads a session of its own.
type process struct {
	t              *testing.T
	pid            int
	stdin          io.WriteCloser
	stdout, stderr output
	exited         chan struct{}
	state          *os.ProcessState
}

func (u *user) start(args ...string) *process {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	cmd := exec.CommandContext(ctx, binary, args...)
	p := &process{t: u.t, exited: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CELLMETER_") })
	// A daemon installed on this machine is not ours to talk to.
	cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0", "CELLMETER_DAEMON=unix:" + u.path("no-daemon.sock")}, u.env)
	cmd.Dir, cmd.Stdout, cmd.Stderr = u.dir, &p.stdout, &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	var err error
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		u.t.Fatal(err)
	}
	p.pid = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // the state says it all
		p.state = cmd.ProcessState
		close(p.exited)
	}()
	u.t.Cleanup(func() {
		cancel()
		<-p.exited
	})
	return p
}

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	scripted.Await(p.t, text+" on stdout", func() bool {
		select {
		case <-p.exited:
			if !strings.Contains(p.stdout.String(), text) {
				p.t.Fatalf("cellmeter ended (%s) before %q was printed:\n%s", p.state, text, &p.stderr)
			}
		default:
		}
		return strings.Contains(p.stdout.String(), text)
	})
}

// wait closes stdin and waits for the end.
func (p *process) wait() result {
	p.t.Helper()
	p.stdin.Close()
	<-p.exited
	r := result{p.t, p.state.ExitCode(), p.stdout.String(), p.stderr.String()}
	if strings.Contains(r.stderr, "DATA RACE") || strings.Contains(r.stderr, "\ngoroutine ") {
		p.t.Fatalf("cellmeter crashed or raced:\n%s", r.stderr)
	}
	return r
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(text)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type result struct {
	t              *testing.T
	status         int // -1 when a signal killed cellmeter
	stdout, stderr string
}

// exits checks the exit status, and that stderr has each of the messages.
func (r result) exits(status int, messages ...string) result {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("exit status %d, want %d\nstdout: %.3000s\nstderr: %.3000s", r.status, status, r.stdout, r.stderr)
	}
	for _, message := range messages {
		if !strings.Contains(r.stderr, message) {
			r.t.Errorf("stderr lacks %q:\n%.3000s", message, r.stderr)
		}
	}
	return r
}

// holds checks the JSON on stdout, as scripted.Holds does.
func (r result) holds(want string) {
	r.t.Helper()
	scripted.Holds(r.t, json.RawMessage(r.stdout), want)
}

// command joins the words of before, the flags and the words of after.
func command(before string, flags []string, after string) []string {
	return slices.Concat(strings.Fields(before), flags, strings.Fields(after))
}
