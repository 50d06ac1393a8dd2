package recorder

import (
	"context"
	"testing"
	"time"
)

func TestAlarmNeverRingsEarlyAndEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	alarm, closeAlarm := newAlarm(ctx)
	defer closeAlarm()
	for _, d := range []time.Duration{time.Millisecond, 0, 1, 20 * time.Millisecond, -1, 3 * time.Millisecond} {
		if start := time.Now(); !alarm.sleep(d) || time.Since(start) < d {
			t.Errorf("a sleep of %v ended after %v", d, time.Since(start))
		}
	}
	time.AfterFunc(time.Millisecond, cancel)
	if alarm.sleep(time.Hour) || alarm.sleep(0) {
		t.Error("a sleep outlasted its context")
	}
}
