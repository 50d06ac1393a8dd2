package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"cellmeter/internal/child"
)

// interruption is the cause of a context that a signal ended.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return unix.SignalName(i.signal) }

// catchInterrupts keeps signals from ending the program before it has left things in order.
func catchInterrupts() chan os.Signal {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, child.Interrupts()...)
	// A closed pipe on stderr must not cost the cell. Ignoring the signal would be inherited by the command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals
}

// untilInterrupted runs step with a context that the next signal ends.
func untilInterrupted[T any](signals chan os.Signal, step func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		select {
		case got := <-signals:
			cancel(interruption{got.(syscall.Signal)})
			if got == syscall.SIGINT && child.HasTerminal() {
				hadCtrlC.Store(true)
			}
			select { // what follows this step should stop too
			case signals <- got:
			default:
			}
		case <-ctx.Done():
		}
	}()
	result, err := step(ctx)
	cancel(nil)
	<-watched
	if i, ok := errors.AsType[interruption](err); ok {
		err = &exitError{128 + int(i.signal), errors.New("interrupted before the cell began")}
	}
	return result, err
}

// hadCtrlC is set by a Ctrl-C during a step or the command, which the calling shell has seen too.
var hadCtrlC atomic.Bool

// leave ends the program once its messages are out: after a Ctrl-C, the way that makes a shell leave its loop over cells.
func leave(status int) {
	if hadCtrlC.Load() {
		signal.Reset(syscall.SIGINT)
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), syscall.SIGINT) // if it fails, the exit status tells
	}
	os.Exit(status)
}
