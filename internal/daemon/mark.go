package daemon

import (
	"context"

	"cellmeter/internal/api"
)

func (d *Daemon) mark(ctx context.Context, wanted recording, request api.Mark) (api.Cell, error) {
	config := d.config.Load()
	n, err := config.noteOfMark(request)
	if err != nil {
		return api.Cell{}, err
	}
	c, err := d.acquireRunning(ctx, wanted)
	if err != nil {
		return api.Cell{}, err
	}
	defer c.release()
	switch label, repeated := c.markLabels[n.RequestID]; {
	case repeated && label != n.Label:
		return api.Cell{}, api.Errorf(api.BadRequest, "that request id already marked the phase %q; give each mark its own", label)
	case repeated:
	case c.workOver:
		return api.Cell{}, api.Errorf(api.Ended, "the work of %s was stopped, so it takes only uploads and its end", c.name)
	case !c.phases[n.Label] && len(c.phases) >= config.Limits.Phases:
		return api.Cell{}, api.Errorf(api.OverLimit, "%s is at the limit of %d phases: use one of its labels again", c.name, config.Limits.Phases)
	case c.receipt.Marks >= config.Limits.Marks:
		return api.Cell{}, api.Errorf(api.OverLimit, "%s is at the limit of %d marks", c.name, config.Limits.Marks)
	default:
		if err := c.mark(n); err != nil {
			return api.Cell{}, err
		}
	}
	return c.receipt.Cell, c.rec.Commit()
}

// mark goes on if its caller leaves, so that the phase is either started or not.
func (c *cell) mark(n note) error {
	if err := c.rec.MarkWith(c.life, n.Label, n.call()); err != nil {
		return err
	}
	c.marked(n)
	return nil
}

// acquireRunning is acquire for the calls that need a cell which still records.
func (d *Daemon) acquireRunning(ctx context.Context, wanted recording) (*cell, error) {
	c, err := d.acquire(ctx, wanted)
	if err == nil && c == nil {
		err = d.errNotOpen(wanted)
	}
	return c, err
}
