package recorder

import (
	"context"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// alarm is a sampler's sleep, on a timerfd. Waking up is a sampler's largest cost, and a Go timer
// wakes the process several times: it is polled in whole milliseconds, and rouses the runtime's monitor thread too.
type alarm struct {
	ctx   context.Context
	fd    int
	timer syscall.RawConn // nil when the process is out of descriptors
}

// newAlarm returns an alarm for one goroutine, which must close it. Its sleeps end with ctx.
func newAlarm(ctx context.Context) (a alarm, closeAlarm func()) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return alarm{ctx: ctx}, func() {}
	}
	file := os.NewFile(uintptr(fd), "alarm")
	timer, _ := file.SyscallConn() // fails only for a nil file
	stop := context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })
	return alarm{ctx, fd, timer}, func() {
		stop()
		file.Close()
	}
}

// sleep waits for d, and reports false if the context ended first.
func (a alarm) sleep(d time.Duration) bool {
	if a.timer == nil {
		return sleep(a.ctx, d)
	}
	due := time.Now().Add(d)
	err := a.timer.Read(func(uintptr) bool {
		// Setting the timer clears its last expiry, so it is never read.
		left := time.Until(due)
		return left <= 0 || unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(left))}, nil) != nil
	})
	return err == nil && a.ctx.Err() == nil
}
