package child

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// How long one signal may take to show in the different processes of a group.
const deliveryTime = 50 * time.Millisecond

// witness is an idle process in our process group, which dies of a signal sent to the whole group.
//
// A Ctrl-C reaches the command without us, and passing it on as well would make
// a second one, which many tools take as an order to abort. A kill aimed at
// cellmeter alone must be passed on. Go does not tell who sent a signal.
type witness struct {
	cmd   *exec.Cmd
	stdin io.Closer
	dead  chan struct{}
}

// startWitness returns nil where there is no cat. Then every signal is passed on.
func startWitness() *witness {
	w := &witness{cmd: exec.Command("cat"), dead: make(chan struct{})}
	w.cmd.Dir = "/proc" // where SIGQUIT cannot leave a core file
	var err error
	if w.stdin, err = w.cmd.StdinPipe(); err != nil || w.cmd.Start() != nil {
		return nil
	}
	go func() {
		_ = w.cmd.Wait() // the state says it all
		close(w.dead)
	}()
	return w
}

// got reports whether the witness had the signal too.
func (w *witness) got(signal os.Signal) bool {
	if w == nil {
		return false
	}
	select {
	case <-w.dead:
		state := w.cmd.ProcessState.Sys().(syscall.WaitStatus)
		return state.Signaled() && state.Signal() == signal
	case <-time.After(4 * deliveryTime):
		return false
	}
}

func (w *witness) dismiss() {
	if w != nil {
		w.stdin.Close()
	}
}
