package recorder

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// clock counts from a cell's origin, across processes. Steps of the wall clock do not move it.
type clock struct{ origin time.Time }

func thisMoment() evidence.Origin {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return evidence.Origin{BootID: strings.TrimSpace(string(bootID)), Monotonic: time.Duration(now.Nano()), UnixNano: time.Now().UnixNano()}
}

func clockFrom(origin evidence.Origin) clock {
	now := thisMoment()
	elapsed := now.Monotonic - origin.Monotonic
	if now.BootID != origin.BootID || elapsed < 0 {
		elapsed = max(time.Duration(now.UnixNano-origin.UnixNano), 0) // only the wall clock spans a reboot
	}
	return clock{time.Now().Add(-elapsed)}
}

func (c clock) now() time.Duration { return time.Since(c.origin) }

// stamp starts a reading.
func (c clock) stamp() delta.Reading { return c.span(time.Now(), 0) }

// span is a reading that is already taken. Microseconds are precise enough, and their zeros compress.
func (c clock) span(began time.Time, took time.Duration) delta.Reading {
	return delta.Reading{
		At: began.Sub(c.origin).Truncate(time.Microsecond), UnixNano: began.Truncate(time.Microsecond).UnixNano(), Took: took.Truncate(time.Microsecond),
	}
}

func (c clock) done(r *delta.Reading) { r.Took = (c.now() - r.At).Truncate(time.Microsecond) }
