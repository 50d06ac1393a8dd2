package daemon

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
	"cellmeter/scrape"
)

func (d *Daemon) begin(ctx context.Context, name string, request api.Begin) (api.Cell, error) {
	config := d.config.Load()
	n, err := config.noteOfBegin(request)
	if err != nil {
		return api.Cell{}, err
	}
	engines, err := config.choose(request.Engines)
	if err != nil {
		return api.Cell{}, err
	}
	c, isNew, err := d.claim(ctx, name, request.RequestID)
	if err != nil {
		return api.Cell{}, err
	}
	defer c.release()
	if !isNew {
		return c.receipt.Cell, c.rec.Commit()
	}
	defer func() {
		if c.rec == nil {
			d.drop(c)
		}
	}()
	latest, err := d.store.latest(name)
	if err != nil {
		return api.Cell{}, err
	}
	if request.RequestID != "" && latest.number > 0 {
		if held, err := d.store.readReceipt(latest); err == nil && held.BeginID == request.RequestID {
			return held.Cell, nil
		}
	}
	if len(d.openCells()) > config.Limits.OpenCells {
		return api.Cell{}, api.Errorf(api.OverLimit, "the daemon is at its limit of %d open cells: end or abort one", config.Limits.OpenCells)
	}
	c.locked(func() { c.receipt.Recording = latest.number + 1 })
	o := d.options(c, n)
	o.Engines, o.Labels, o.Expect, o.Phase = engines, request.Labels, request.Expect, request.Phase
	if err := d.start(ctx, c, o); err != nil {
		d.store.unreserve(c.recording())
		return api.Cell{}, err
	}
	d.log.Info("began", "cell", name, "recording", c.receipt.Recording)
	return c.receipt.Cell, nil
}

// claim takes the turn of a new cell, or of the one that this request began before.
func (d *Daemon) claim(ctx context.Context, name, requestID string) (_ *cell, isNew bool, _ error) {
	for {
		d.mu.Lock()
		c := d.open[name]
		if c == nil && d.life.Err() == nil {
			c = d.newCell(recording{name: name})
			c.receipt.BeginID, c.known, d.open[name] = requestID, true, c
			d.mu.Unlock()
			return c, true, nil
		}
		d.mu.Unlock()
		if c != nil && c.beganByAnother(requestID) {
			return nil, false, api.Errorf(api.NameInUse, "a cell named %s is open: end or abort it, or choose another name", name)
		}
		c, err := d.acquire(ctx, recording{name: name})
		if err != nil || c != nil && !c.beganByAnother(requestID) {
			return c, false, err
		} else if c != nil {
			c.release()
		}
	}
}

func (c *cell) beganByAnother(requestID string) (another bool) {
	c.locked(func() { another = c.known && (requestID == "" || requestID != c.receipt.BeginID) })
	return another
}

func (d *Daemon) options(c *cell, begin note) recorder.Options {
	config := d.config.Load()
	return recorder.Options{
		Sources: config.Sources, Dir: d.store.folder(c.recording()), Shared: d.shared, Note: begin.call().Note, OnWait: c.onWait,
		Interval: begin.Interval, HostInterval: begin.HostInterval, SettleTimeout: *cmp.Or(begin.SettleTimeout, &config.SettleTimeout),
	}
}

// start gives up if its caller leaves while it waits for the engine. After an error there is no recorder.
func (d *Daemon) start(caller context.Context, c *cell, o recorder.Options) error {
	ctx, cancel := context.WithCancel(c.life)
	defer cancel()
	defer context.AfterFunc(caller, cancel)()
	unsynced, err := d.store.reserve(c.recording())
	if err != nil {
		return err
	}
	rec, err := recorder.Begin(ctx, o)
	if err != nil {
		return beginError(ctx, err)
	}
	c.locked(func() {
		c.rec, c.receipt.StartedAt = rec, rec.StartedAt()
		for _, e := range o.Engines {
			c.receipt.Engines = append(c.receipt.Engines, e.Name)
		}
	})
	c.markedAt = rec.Age()
	d.noteOverlaps(c)
	if err = d.store.confirm(c.recording()); err == nil {
		err = rec.Commit(unsynced...)
	}
	if err != nil {
		c.closeRecorder()
	}
	return err
}

func beginError(ctx context.Context, err error) error {
	var reason interruption
	switch {
	case errors.As(err, &reason):
		return api.Errorf(api.Ended, "the begin was cut short by %s, and there is no cell", reason)
	case ctx.Err() != nil || evidence.IsFull(err):
		return err
	}
	if status, ok := errors.AsType[*scrape.StatusError](err); ok && status.Unauthorized() {
		return api.Errorf(api.SourceError, "%v\nHere it is the daemon that needs the key: its configuration takes bearer_token_file or basic_auth_file.", err)
	}
	return api.Errorf(api.SourceError, "%v", err)
}

// noteOverlaps tells c, and each open cell on one of its engines, of the other.
func (d *Daemon) noteOverlaps(c *cell) {
	for _, other := range d.openCells() {
		held, rec := other.view()
		if other == c || rec == nil || rec.Stopped() {
			continue
		}
		if slices.ContainsFunc(held.Engines, func(name string) bool { return slices.Contains(c.receipt.Engines, name) }) {
			rec.Overlap(c.name)
			c.rec.Overlap(other.name)
		}
	}
}
