package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"cellmeter/delta"
	"cellmeter/gpu"
	"cellmeter/internal/timeline"
)

// Ending says how a cell's work ended.
type Ending struct {
	Command *delta.Command
	Signal  string // what interrupted it, if anything did
	// What is known only now, on top of the Options.
	Expect  delta.Expect
	Labels  map[string]string
	Phase   string
	Results string
	// ResultsError says why a daemon's caller could not give its results.
	ResultsError string
	Call
}

func (e Ending) completed() bool {
	return e.Signal == "" && (e.Command == nil || e.Command.ExitStatus == 0)
}

// An interrupted cell settles only long enough for the engine to drop its aborted requests.
const settleWhenInterrupted = time.Second

// End settles, takes the after snapshot and stores the summary. Ending ctx cuts
// the settling short, and its cause names the interruption. If the evidence
// could not be stored in full, End returns the summary together with the error.
func (c *Cell) End(ctx context.Context, ending Ending) (*delta.Summary, error) {
	return c.endAt(ctx, c.clock.stamp(), ending)
}

func (c *Cell) endAt(ctx context.Context, stop delta.Reading, ending Ending) (*delta.Summary, error) {
	if err := c.stopAt(ctx, stop, ending); err != nil {
		return nil, err
	}
	return c.finish()
}

// Stop is End up to the after snapshot, for work that was over some time ago. [Cell.Seal] follows it.
func (c *Cell) Stop(ctx context.Context, ago time.Duration, ending Ending) error {
	return c.stopAt(ctx, c.clock.span(time.Now().Add(-ago), 0), ending)
}

// StopClock fixes the cell's duration ahead of [Cell.Stop]: of two stop marks, the first gives the time.
func (c *Cell) StopClock(ago time.Duration, call Call) {
	c.recordStop(c.clock.span(time.Now().Add(-ago), 0), Ending{Call: call})
}

func (c *Cell) recordStop(stop delta.Reading, ending Ending) {
	stop.Mark = &delta.Mark{Kind: delta.MarkStop, Command: ending.Command, Signal: ending.Signal, Expect: ending.Expect, Labels: ending.Labels, Phase: ending.Phase}
	c.recordGPU(gpu.Snapshot)
	c.recordWith(stop, nil, noted(ending.Note))
}

func (c *Cell) stopAt(ctx context.Context, stop delta.Reading, ending Ending) error {
	c.marking.Lock()
	defer c.marking.Unlock()
	c.ended, c.options.Results = true, cmp.Or(ending.Results, c.options.Results)
	c.recordStop(stop, ending)
	c.scraping.stop(time.Second)

	timeout := c.settleTimeout(ending.Call)
	if ending.Signal != "" {
		timeout = min(timeout, settleWhenInterrupted)
	}
	c.recordResults(ending)
	// A client that failed will not have sent all that is expected of it.
	progress := c.settle(ctx, timeout, ending.completed())
	if err := cmp.Or(suspended(ctx), c.lockedOut()); err != nil {
		return err
	}
	c.sampling.stop(0)
	c.recordLogs(context.WithoutCancel(ctx), true)
	end := delta.Mark{Kind: delta.MarkEnd, Moving: progress.Moving}
	if ctx.Err() != nil && suspended(ctx) == nil {
		end.Signal = context.Cause(ctx).Error()
	}
	c.markWithSnapshot(end, gpu.Snapshot, nil)
	c.committer.stop(0)
	return nil
}

// storeTimeline saves a report from replaying the cell.
func (c *Cell) storeTimeline() error {
	if c.timeline == nil {
		return nil
	}
	text, err := json.Marshal(c.timeline.Timeline())
	if err != nil {
		return err
	}
	return c.writer.WriteDerived(timeline.File, append(text, '\n'))
}

func (c *Cell) finish() (*delta.Summary, error) {
	summary := c.Summary()
	missing := c.writer.Attach(c.options.Attach...)
	if c.writeErr == nil {
		c.writeErr = c.storeTimeline()
	}
	if c.writeErr == nil {
		c.writeErr = c.writer.Finish(&summary)
	}
	if c.writeErr != nil {
		return &summary, fmt.Errorf("the cell could not be stored in full: %w", c.writeErr)
	}
	return &summary, missing
}
