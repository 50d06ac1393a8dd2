package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// command returns a command that cannot outlive the measurement.
func (b *bench) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, time.Second
	return cmd
}

// output runs a command that must succeed, and returns what it printed.
func (b *bench) output(cmd *exec.Cmd) string {
	text, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, text)
	}
	return strings.TrimSpace(string(text))
}

func (b *bench) find(program, debianPackage string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		b.Fatalf("%v: install Debian's package %s", err, debianPackage)
	}
	return path
}

// cpuTime returns what all threads of a live process have used. /proc rounds that to 10 ms.
func (b *bench) cpuTime(pid int) time.Duration {
	const schedulerClock = 2
	var used unix.Timespec
	b.must(unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)) // what clock_getcpuclockid(3) computes
	return time.Duration(used.Nano())
}

// peakRSS returns the most memory that a live process has held.
func (b *bench) peakRSS(pid int) int64 { return int64(b.status(pid).VmHWM) }

func (b *bench) status(pid int) procfs.ProcStatus {
	process, err := procfs.NewProc(pid)
	b.must(err)
	status, err := process.NewStatus()
	b.must(err)
	return status
}

// cost is what a process and its children used from start to exit.
type cost struct {
	cpu     time.Duration
	peakRSS int64
}

// metered is cellmeter under GNU time. Our own wait cannot give a peak RSS, because
// a child of Go shares its parent's memory until exec, and inherits the parent's peak.
type metered struct {
	*exec.Cmd
	bench    *bench
	messages bytes.Buffer
	rssFile  string
}

func (b *bench) metered(args ...string) *metered {
	m := &metered{bench: b, rssFile: filepath.Join(b.TempDir(), "rss")}
	m.Cmd = b.command(b.find("time", "time"), append([]string{"-f", "%M", "-o", m.rssFile, b.binary}, args...)...)
	m.Stderr = &m.messages
	return m
}

func (m *metered) wait() cost {
	if err := m.Wait(); err != nil {
		m.bench.Fatalf("%s: %v\n%s", m.Cmd, err, &m.messages)
	}
	text, err := os.ReadFile(m.rssFile)
	m.bench.must(err)
	kibibytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	m.bench.must(err)
	return cost{cpu: usedCPU(m.Cmd), peakRSS: kibibytes << 10}
}

func usedCPU(ended *exec.Cmd) time.Duration {
	return ended.ProcessState.UserTime() + ended.ProcessState.SystemTime()
}
