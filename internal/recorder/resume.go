package recorder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/logtail"
	"cellmeter/scrape"
)

// Pause leaves a cell that does not sample for another process to end.
func (c *Cell) Pause(failOn []string) error {
	o := c.options
	handover := evidence.Handover{
		Access: o.Access, SettleTimeout: o.SettleTimeout, ScrapeTimeout: o.ScrapeTimeout, FailOn: failOn,
		Attach: o.Attach, Results: o.Results, Phase: c.phase,
		Logs: map[string]logtail.Cursor{},
	}
	for _, e := range c.engines {
		if e.log != nil {
			handover.Logs[e.name] = e.log.place()
		}
	}
	err := c.writer.Pause(handover)
	if err != nil && !c.resumed {
		c.Discard()
	}
	return err
}

// Resuming is what a later process adds to what the beginning of a cell left.
type Resuming struct {
	Addresses map[string]string // by engine, for those with a credential in their address
	// Adjust, if set, may change the settings that the beginning left.
	Adjust func(*evidence.Handover) error
	OnWait func(what string)
}

// reopen takes over the open cell in dir. The cell has no engines if its recorder was killed.
func reopen(dir string, with Resuming) (*Cell, evidence.Reopened, error) {
	open, err := evidence.Reopen(dir)
	if err != nil {
		return nil, open, err
	}
	handover := *cmp.Or(open.Handover, &evidence.Handover{})
	if with.Adjust != nil {
		if err := with.Adjust(&handover); err != nil {
			open.Writer.Close()
			return nil, open, err
		}
	}
	c := &Cell{
		writer: open.Writer, accumulator: delta.NewAccumulator(open.Manifest.Setup), clock: clockFrom(open.Manifest.Origin),
		began: time.Unix(0, open.Manifest.Origin.UnixNano), resumed: true, phase: handover.Phase,
		options: Options{
			Sources: Sources{Access: handover.Access, ScrapeTimeout: handover.ScrapeTimeout}, Dir: dir,
			Attach: handover.Attach, Results: handover.Results, SettleTimeout: handover.SettleTimeout, OnWait: with.OnWait,
		},
	}
	if open.Handover != nil {
		if err := c.resume(open.Manifest, handover, with.Addresses); err != nil {
			c.Close()
			return nil, open, err
		}
	}
	return c, open, nil
}

// MarkOpen marks the open cell in dir, like [Cell.Mark]. It reads none of the evidence, so that many marks stay cheap.
func MarkOpen(ctx context.Context, dir, label string, with Resuming) error {
	c, open, err := reopen(dir, with)
	if err != nil {
		return err
	}
	defer c.Close()
	if open.Handover == nil {
		return fmt.Errorf("the recorder of %s was killed, so the cell can only be ended", dir)
	}
	if err := c.Mark(ctx, label); err != nil {
		return err
	}
	return c.Pause(open.Handover.FailOn)
}

// EndOpen ends the open cell in dir, like [Cell.End]. A cell whose recorder was killed is summarised as it is.
func EndOpen(ctx context.Context, dir string, with Resuming, ending Ending) (*delta.Summary, error) {
	c, open, err := reopen(dir, with)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	stopped := c.clock.stamp() // before the replay, which is no part of the cell's duration
	if c.accumulator, err = open.Restore(); err != nil {
		return nil, err
	}
	if open.Handover != nil {
		return c.endAt(ctx, stopped, ending)
	}
	if len(ending.Labels) > 0 || ending.Expect != (delta.Expect{}) || ending.Phase != "" || c.options.Results != "" {
		return nil, fmt.Errorf("the recorder of %s was killed, so it cannot take --expect, --label, --phase or --results; end it without them", dir)
	}
	return c.finish()
}

func (c *Cell) resume(m evidence.Manifest, handover evidence.Handover, addresses map[string]string) error {
	for name := range addresses {
		if !slices.ContainsFunc(m.Setup.Engines, func(e delta.EngineSetup) bool { return e.Name == name }) {
			return fmt.Errorf("the cell has no engine named %q", name)
		}
	}
	for i, setup := range m.Setup.Engines {
		address, err := addressAgain(setup, m.Engines[i], addresses[setup.Name])
		if err != nil {
			return err
		}
		e, err := newEngine(nil, route{setup.Name, address, handover.Access, handover.ScrapeTimeout})
		if err != nil {
			return err
		}
		c.adopt(e, m, i, handover.Logs)
	}
	c.resumeMachine(m)
	return nil
}

// addressAgain returns the address to end an engine with: the stored one, unless that lost its credential.
func addressAgain(setup delta.EngineSetup, source evidence.EngineSource, given string) (string, error) {
	if given == "" {
		if source.Redacted {
			return "", fmt.Errorf("the address of %s had a password or a query, which is not stored: give the same --engine again", setup.Name)
		}
		return setup.URL, nil
	}
	if !scrape.SameServer(given, setup.URL) {
		return "", fmt.Errorf("the cell began with %s at %s, and must end with the same", setup.Name, setup.URL)
	}
	return given, nil
}
