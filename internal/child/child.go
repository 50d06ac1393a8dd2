// Package child runs the benchmark command as if cellmeter were not in between:
// same streams, same process group, same signals and the same exit status.
package child

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// Interrupts returns the signals that cut a cell short. SIGHUP is left out under nohup.
func Interrupts() []os.Signal {
	interrupts := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) {
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	return interrupts
}

// Result is how a command ended.
type Result struct {
	Status    int            // as a shell gives it: 128 plus the signal for a killed command
	Interrupt syscall.Signal // the first interrupt that cellmeter got meanwhile, or 0
	// FromKeyboard is set when that was a Ctrl-C, which the calling shell has seen too.
	FromKeyboard bool
}

// Find returns the command ready to run, or the error and the status that a shell would give.
func Find(args []string) (cmd *exec.Cmd, status int, err error) {
	path, err := exec.LookPath(args[0])
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return nil, 127, err
	case err != nil && !errors.Is(err, exec.ErrDot): // the user's own PATH names this folder
		return nil, CannotStart, err
	}
	return &exec.Cmd{Path: path, Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}, 0, nil
}

// CannotStart is a shell's status for a command that exists and cannot be run.
const CannotStart = 126

// Run runs the command to its end. It takes the interrupts that arrive meanwhile
// from signals, and passes on those that the command has not had itself.
func Run(cmd *exec.Cmd, signals chan os.Signal) (result Result, err error) {
	others := make(chan os.Signal, 4)
	signal.Notify(others, syscall.SIGUSR1, syscall.SIGUSR2)
	defer signal.Stop(others)
	group := startWitness()
	defer func() { group.dismiss() }()
	if err := cmd.Start(); err != nil {
		return Result{Status: CannotStart}, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the state says it all
		close(exited)
	}()
	relay := func(got os.Signal) {
		toGroup := group.got(got)
		if toGroup {
			group.dismiss()
			group = startWitness()
		} else {
			_ = cmd.Process.Signal(got) // it may just have exited
		}
		if result.Interrupt == 0 && slices.Contains(Interrupts(), got) {
			result.Interrupt, result.FromKeyboard = got.(syscall.Signal), toGroup && got == syscall.SIGINT && HasTerminal()
		}
	}
	for {
		select {
		case got := <-signals:
			relay(got)
		case got := <-others:
			relay(got)
		case <-exited:
			state := cmd.ProcessState.Sys().(syscall.WaitStatus)
			if result.Status = state.ExitStatus(); state.Signaled() {
				result.Status = 128 + int(state.Signal())
			}
			if result.Interrupt == 0 && result.Status != 0 {
				// A Ctrl-C can end the command before our own copy is delivered.
				select {
				case got := <-signals:
					relay(got)
				case <-time.After(deliveryTime):
				}
			}
			return result, nil
		}
	}
}

// HasTerminal reports whether the process has a terminal, from which a Ctrl-C can come.
func HasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	return err == nil && tty.Close() == nil
}
