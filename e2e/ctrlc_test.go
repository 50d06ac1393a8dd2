package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"cellmeter/internal/testrig/scripted"
)

// onTerminal runs a bash script on a new terminal, and types Ctrl-C once that shows the cue.
func (u *user) onTerminal(script, cue string) string {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(u.t, err)
	defer keyboard.Close()
	must(u.t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(u.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(u.t, err)
	shell := exec.CommandContext(u.t.Context(), "bash", "-c", script, binary)
	shell.Dir, shell.Stdin, shell.Stdout, shell.Stderr = u.dir, terminal, terminal, terminal
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(u.t, shell.Start())
	terminal.Close()

	var screen output
	closed := make(chan struct{})
	go func() {
		_, _ = io.Copy(&screen, keyboard) // it ends with EIO
		close(closed)
	}()
	scripted.Await(u.t, cue+" on the terminal", func() bool { return strings.Contains(screen.String(), cue) })
	_, err = keyboard.WriteString("\x03")
	must(u.t, err)
	_ = shell.Wait() // the screen says it all
	<-closed
	return screen.String()
}

func TestCtrlCStopsAShellLoop(t *testing.T) {
	for name, c := range map[string]struct {
		state     vllm
		cell, cue string
	}{
		"before the cell begins": {vllm{Running: 1}, "run c FLAGS -- true", "num_requests_running"},
		"during the command":     {vllm{}, "run c FLAGS -- sh -c 'echo ready; exec cat'", "ready"},
		"while settling":         {vllm{}, "run c FLAGS --expect requests=3 -- true", "0 of 3"},
		"during end":             {vllm{}, `begin c FLAGS; "$0" end c --expect requests=3`, "0 of 3"},
	} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t), scripted.Start(t, c.state.Page())
			cell := strings.Replace(c.cell, "FLAGS", strings.Join(only(engine.URL), " "), 1)
			if screen := u.onTerminal(`"$0" `+cell+"; echo the loop went on", c.cue); strings.Contains(screen, "went on") {
				t.Errorf("the terminal shows:\n%s", screen)
			}
			if c.state.Running == 0 {
				scripted.Holds(t, u.summary("c"), `{"valid": false}`)
			}
		})
	}
}
