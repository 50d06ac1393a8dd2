package recorder

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"cellmeter/delta"
)

// An engine that has not answered for this long is lost, and not worth the rest of the settling time.
const patienceWithLost = 2 * time.Second

// pauses gives the waits between the scrapes of a settling engine. Most settle at once.
func pauses() func() time.Duration {
	pause := 10 * time.Millisecond
	return func() time.Duration {
		pause = min(2*pause, 250*time.Millisecond)
		return pause
	}
}

// obstacle describes what keeps the engines from being idle, or returns "".
func obstacle(p delta.Progress) string {
	switch {
	case len(p.Busy) > 0:
		return strings.Replace(p.Busy[0], " was ", " is ", 1)
	case len(p.Restless) > 0:
		return "the counters have to stay still"
	}
	return ""
}

// awaitIdle scrapes until the engines are idle or the time is up, and returns
// those whose counters still move. Only the last round, the before snapshot, belongs to the cell:
// if it waited, the fold holds others too.
func (c *Cell) awaitIdle(ctx context.Context) (moving []string, waited bool, err error) {
	defer c.onWait("")
	c.startFolding(c.setup())
	deadline, nextPause := c.clock.now()+c.options.SettleTimeout, pauses()
	for ; ; waited = true {
		if waited || !c.justScraped() {
			scrapeTogether(ctx, c.engines, c.clock, 0)
		}
		if err := c.unreachable(); err != nil {
			return nil, waited, err
		}
		for _, e := range c.engines {
			if err := c.fold(e.reading); err != nil {
				return nil, waited, err
			}
		}
		progress, left := c.accumulator.Progress(), deadline-c.clock.now()
		what := obstacle(progress)
		if what == "" || left <= 0 {
			if waited {
				err = c.readHistory(ctx)
			}
			return progress.Moving, waited, err
		}
		if c.onWait("waiting for the engine to be idle: " + what); !sleep(ctx, min(nextPause(), left)) {
			return nil, waited, context.Cause(ctx)
		}
	}
}

// justScraped reports whether opening the sources was so quick that their first scrapes can be the before snapshot.
func (c *Cell) justScraped() bool {
	const fresh = 10 * time.Millisecond
	return !slices.ContainsFunc(c.engines, func(e *engine) bool { return e.newFeed || time.Since(e.began)-e.took > fresh })
}

// settle records scrapes until the engines are idle and have counted what is
// expected, the time is up, or ctx ends. It always takes one round, the after snapshot.
func (c *Cell) settle(ctx context.Context, timeout time.Duration, awaitTotals bool) delta.Progress {
	defer c.onWait("")
	deadline, nextPause := c.clock.now()+timeout, pauses()
	lostSince := map[string]time.Duration{}
	for {
		c.snapshotEngines(ctx)
		c.lock()
		progress, awaited := c.accumulator.Progress(), ""
		if awaitTotals {
			awaited = c.accumulator.Awaited()
		}
		c.mu.Unlock()
		what, left := cmp.Or(obstacle(progress), awaited, c.worthRetrying(lostSince)), deadline-c.clock.now()
		if what == "" || left <= 0 {
			return progress
		}
		if c.onWait("settling: " + what); !sleep(ctx, min(nextPause(), left)) {
			return progress
		}
	}
}

// snapshotEngines records one round. Ending ctx shortens the wait for a hung engine, but a healthy one still gets to answer.
func (c *Cell) snapshotEngines(ctx context.Context) {
	round, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(patienceWithLost, cancel) })()
	scrapeTogether(round, c.engines, c.clock, extraRound(c.clock.now()))
	c.recordScrapes()
}

// worthRetrying names an engine that stopped answering only just now, or returns "".
func (c *Cell) worthRetrying(lostSince map[string]time.Duration) (what string) {
	for _, e := range c.engines {
		if e.err == nil {
			delete(lostSince, e.name)
			continue
		}
		if _, known := lostSince[e.name]; !known {
			lostSince[e.name] = e.reading.At
		}
		if c.clock.now()-lostSince[e.name] < patienceWithLost {
			what = e.name + " does not answer"
		}
	}
	return what
}
