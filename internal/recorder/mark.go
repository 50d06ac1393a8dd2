package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"cellmeter/delta"
	"cellmeter/gpu"
)

// CheckLabel says why label cannot name a phase, or returns nil.
func CheckLabel(label string) error {
	const longest = 200
	if strings.TrimSpace(label) == "" || len(label) > longest || !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl) {
		return fmt.Errorf("a phase's label is 1 to %d bytes of text without control characters", longest)
	}
	return nil
}

// Mark starts the phase label, once the engines are idle. The current label again
// only takes a snapshot. Any goroutine may call it.
func (c *Cell) Mark(ctx context.Context, label string) error { return c.MarkWith(ctx, label, Call{}) }

// Call is what a daemon's caller adds to a mark or an end.
type Call struct {
	SettleTimeout *time.Duration  // in place of the cell's
	Note          json.RawMessage // kept with the marks, for [Recover]
}

func (c *Cell) settleTimeout(call Call) time.Duration {
	return *cmp.Or(call.SettleTimeout, &c.options.SettleTimeout)
}

// MarkWith is Mark for a daemon's caller.
func (c *Cell) MarkWith(ctx context.Context, label string, call Call) error {
	if err := CheckLabel(label); err != nil {
		return err
	}
	c.marking.Lock()
	defer c.marking.Unlock()
	if c.ended {
		return errors.New("the cell has ended")
	}
	pause, mark := c.clock.stamp(), delta.Mark{Kind: delta.MarkPhase, Label: label}
	if label != c.phase {
		pause.Mark = &delta.Mark{Kind: delta.MarkPause}
		c.recordGPU(gpu.Detail)
		c.recordWith(pause, nil, noted(call.Note))
	}
	c.scraping.stop(time.Second)
	defer c.startScraping()
	if label == c.phase {
		c.snapshotEngines(ctx)
	} else {
		mark.Moving = c.settle(ctx, c.settleTimeout(call), false).Moving
	}
	if err := cmp.Or(suspended(ctx), c.lockedOut()); err != nil {
		return err
	}
	c.recordLogs(ctx, false)
	c.markWithSnapshot(mark, gpu.Detail, call.Note)
	c.phase = label
	c.lock()
	defer c.mu.Unlock()
	return c.writeErr
}

// lockedOut reports an engine that refuses this process though it let in the one
// that began the cell. That is a missing key, which the user can still give.
func (c *Cell) lockedOut() error {
	for _, e := range c.engines {
		if c.resumed && unauthorized(e.err) {
			return fmt.Errorf("the cell is still open: %w", e.unreachable())
		}
	}
	return nil
}
