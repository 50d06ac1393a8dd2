package host

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// machine is where the facts about the whole host come from.
type machine struct {
	proc       string
	run        func(command ...string) ([]byte, error)
	ringBuffer func() ([]byte, error)
}

func thisMachine() machine {
	return machine{proc: procfs.DefaultMountPoint, run: run, ringBuffer: ringBuffer}
}

// available returns MemAvailable in bytes, or why it cannot. It is the third line, and parsing
// the other fifty cost a sixth of the whole recorder's time.
func available(proc *folder) (*int64, string) {
	if err := proc.attach(); err != nil {
		return nil, err.Error()
	}
	text, err := proc.read("meminfo")
	if err != nil {
		return nil, err.Error()
	}
	_, line, _ := bytes.Cut(text, []byte("MemAvailable:"))
	number, _, whole := bytes.Cut(line, []byte(" kB\n"))
	kibibytes, ok := parseCount(number)
	if !whole || !ok {
		return nil, proc.dir + "/meminfo has no MemAvailable"
	}
	return new(kibibytes << 10), ""
}

// kernelKills returns the number of OOM kills since boot, or nil.
func (m machine) kernelKills() *int64 {
	text, _ := os.ReadFile(filepath.Join(m.proc, "vmstat"))
	return lookup(text, "oom_kill")
}

func (m machine) bootID() string {
	text, _ := os.ReadFile(filepath.Join(m.proc, "sys/kernel/random/boot_id"))
	return string(bytes.TrimSpace(text))
}

// monotonic reads the clock that systemd stamps its records with.
func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return time.Duration(now.Nano())
}

const commandTimeout = 3 * time.Second

func run(command ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.WaitDelay = time.Second
	// A second Ctrl-C at the terminal must not cost the evidence.
	cmd.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command[0], err)
	}
	return out, nil
}

func ringBuffer() ([]byte, error) {
	size, err := unix.Klogctl(unix.SYSLOG_ACTION_SIZE_BUFFER, nil)
	if err != nil {
		return nil, err
	}
	// When the buffer is too small, the kernel fills it with the newest lines.
	text := make([]byte, min(size, 4<<20))
	if size, err = unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, text); err != nil {
		return nil, err
	}
	return text[:size], nil
}
