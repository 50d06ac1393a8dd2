package recorder

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"cellmeter/delta"
	"cellmeter/gpu"
	"cellmeter/internal/evidence"
)

// Begin waits for the engines to be idle, takes the before snapshot and starts
// to sample. After an error there is no cell, and its name is still free.
func Begin(ctx context.Context, o Options) (_ *Cell, err error) {
	if err := evidence.CheckFree(o.Dir); err != nil {
		return nil, err
	}
	origin := thisMoment()
	c := &Cell{shared: o.Shared, options: o, clock: clockFrom(origin), began: time.Unix(0, origin.UnixNano)}
	defer func() {
		if err == nil {
			return
		}
		if c.closeSources(); c.writer != nil {
			c.writer.Discard()
		}
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	if err := c.open(ctx, o.Sources, c.clock); err != nil {
		return nil, err
	}
	// A long log is read first, so that the snapshot is fresh when the work starts.
	if err := c.readHistory(ctx); err != nil {
		return nil, err
	}
	moving, waited, err := c.awaitIdle(ctx)
	if err != nil {
		return nil, err
	}

	manifest := evidence.Manifest{Setup: c.setup(), Origin: origin}
	for _, e := range c.engines {
		e.source.Redacted = e.redacted
		manifest.Engines = append(manifest.Engines, e.source)
	}
	if c.writer, err = evidence.Create(o.Dir, manifest); err != nil {
		return nil, err
	}
	if waited {
		c.startFolding(manifest.Setup)
		c.recordScrapes()
	} else {
		// A first scrape is the costliest to fold, and these are folded already.
		for _, e := range c.engines {
			c.writeErr = cmp.Or(c.writeErr, c.writer.Write(e.reading, e.Body))
		}
	}
	for _, e := range c.engines {
		if e.log != nil {
			c.recordLog(e.log, e.log.history(c.clock))
		}
	}
	if c.markWithSnapshot(delta.Mark{Kind: delta.MarkStart, Moving: moving}, gpu.Snapshot, o.Note); c.writeErr != nil {
		return nil, c.writeErr
	}
	c.startSampling()
	return c, nil
}

func (c *Cell) setup() delta.Setup {
	o := c.options
	setup := delta.Setup{
		Cell: filepath.Base(o.Dir), Labels: o.Labels, Profiles: c.profiles, Expect: o.Expect, Phase: o.Phase,
		LongestInterval: o.Interval, GPU: c.gpu.Setup(), Host: c.host.Setup(),
	}
	if o.Interval == IntervalAuto {
		setup.LongestInterval = slowestAuto
	}
	setup.GPU.Interval, setup.Host.Interval = o.HostInterval, o.HostInterval
	for _, e := range c.engines {
		setup.Engines = append(setup.Engines, delta.EngineSetup{Name: e.name, URL: e.url, Endpoint: e.endpoint(), Log: e.logSetup()})
	}
	return setup
}
