package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/api"
)

// Options say where a cell is recorded and where it goes.
type Options struct {
	Dir           string // the cell's folder, whose base name is the cell's name
	Daemons       []Address
	Access        Access
	SettleTimeout string // a duration; "" leaves it to the daemon
	// OnWait, if set, hears what is being waited for, and "" when the wait is over.
	OnWait func(what string)
}

// Cell is a cell that is open on one or more daemons.
type Cell struct {
	ticket
	dir, name     string
	settleTimeout string
	onWait        func(string)
	reserved      bool // the name is held in the caller's folder
}

func newCell(o Options) *Cell {
	c := &Cell{dir: o.Dir, name: filepath.Base(o.Dir), settleTimeout: o.SettleTimeout, onWait: o.OnWait}
	c.ID, c.Access = rand.Text(), o.Access
	for _, address := range o.Daemons {
		c.Hosts = append(c.Hosts, &host{Address: address})
	}
	return c
}

// Open returns the cell that was begun for o.Dir, or else the one of that name on o.Daemons.
func Open(ctx context.Context, o Options) (_ *Cell, err error) {
	c := newCell(o)
	if !IsOpen(o.Dir) {
		return c, c.adopt(ctx)
	}
	if c.ticket, err = readTicket(o.Dir); err != nil {
		return nil, err
	}
	for _, given := range o.Daemons {
		if !slices.ContainsFunc(c.Hosts, func(h *host) bool { return h.Location == given.Location }) {
			return nil, usageErrorf("%s was not begun on %s; leave out --daemon to use those that it was", c.name, given.Location)
		}
	}
	c.Access, c.reserved = c.Access.with(o.Access), true
	if err := c.connect(); err != nil {
		return nil, err
	}
	c.bePatient(cmp.Or(c.Access.Patience, DefaultPatience))
	return c, nil
}

// adopt finds a cell that was begun from elsewhere.
func (c *Cell) adopt(ctx context.Context) error {
	if _, err := c.introduce(ctx); err != nil {
		return err
	}
	states := make([]api.Cell, len(c.Hosts))
	err := errors.Join(c.each(func(i int, h *host) error { return c.call(ctx, h, api.RouteCell, nil, &states[i]) })...)
	for i, h := range c.Hosts {
		h.Recording, h.Engines = states[i].Recording, states[i].Engines
	}
	c.BeganAt = states[0].StartedAt
	return err
}

func (c *Cell) connect() (err error) {
	for _, h := range c.Hosts {
		if h.daemon, err = connect(h.Address, c.Access); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cell) bePatient(patience time.Duration) {
	for _, h := range c.Hosts {
		h.daemon.bePatient(patience)
	}
}

func (c *Cell) merged() bool { return len(c.Hosts) > 1 }

// each runs a step on all hosts at once.
func (c *Cell) each(step func(i int, h *host) error) []error {
	errs := make([]error, len(c.Hosts))
	var steps sync.WaitGroup
	for i, h := range c.Hosts {
		steps.Go(func() { errs[i] = step(i, h) })
	}
	steps.Wait()
	return errs
}

func (c *Cell) call(ctx context.Context, h *host, route api.Route, send, receive any) error {
	r := request{route: route, path: route.Path(c.name, h.Recording, "")}
	if route == api.RouteStop || route == api.RouteEnd {
		r.about = c.WorkOverAt
	}
	return h.daemon.call(ctx, r, send, receive)
}

// showWait tells onWait of a step that takes long, until stop is called.
func (c *Cell) showWait(what string) (stop func()) {
	if c.onWait == nil {
		return func() {}
	}
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for {
			select {
			case <-done:
				c.onWait("")
				return
			case <-time.After(time.Second / 2):
				c.onWait(what)
			}
		}
	})
	return func() {
		close(done)
		showing.Wait()
	}
}

// Mark starts the phase label on every host that answers.
func (c *Cell) Mark(ctx context.Context, label string) error {
	defer c.showWait("waiting for the daemon to start the phase")()
	mark := api.Mark{RequestID: rand.Text(), SettleTimeout: c.settleTimeout, Label: label}
	errs := c.each(func(_ int, h *host) error { return c.call(ctx, h, api.RouteMark, mark, nil) })
	failure := errors.Join(errs...)
	if failure != nil && ctx.Err() != nil {
		failure = fmt.Errorf("the mark was not confirmed before %s", context.Cause(ctx).Error())
	}
	if failure == nil || !c.reserved || !slices.Contains(errs, nil) {
		return failure
	}
	// The hosts' phases now differ, which the summary must say.
	for i, h := range c.Hosts {
		if errs[i] != nil {
			h.MissedMark = cmp.Or(h.MissedMark, label)
		}
	}
	return errors.Join(failure, c.save())
}

// Abort finishes the cell at once on every host that answers, copies nothing, and frees its name in the caller's folder.
func (c *Cell) Abort(ctx context.Context, reason string) error {
	defer c.release()
	return errors.Join(c.each(func(_ int, h *host) error { return c.abort(ctx, h, reason) })...)
}

func (c *Cell) abort(ctx context.Context, h *host, reason string) error {
	err := c.call(ctx, h, api.RouteAbort, api.Abort{RequestID: c.ID + "-abort", Reason: reason}, nil)
	if c.reserved && hasCode(err, api.Ended) { // there is still the name to free
		return nil
	}
	return err
}

// Discard gives up a cell whose work never started.
func (c *Cell) Discard() {
	c.bePatient(shortPatience)
	_ = c.Abort(context.Background(), "a command that could not start") // a daemon that is down closes it by age
}

// Pause leaves the cell for another process to end.
func (c *Cell) Pause(failOn []string) error {
	if slices.Equal(failOn, c.FailOn) {
		return nil
	}
	c.FailOn = failOn
	return c.save()
}

// Progress names the daemons that do not answer.
func (c *Cell) Progress() (p delta.Progress) {
	ctx, cancel := context.WithTimeout(context.Background(), probeEvery)
	defer cancel()
	for _, h := range c.Hosts {
		if !h.daemon.answers(ctx) {
			p.Lost = append(p.Lost, h.Location)
		}
	}
	return p
}

// ServeMarks does nothing: other processes mark the cell through its daemons.
func (c *Cell) ServeMarks() (stop func()) { return func() {} }

// Close lets go of the connections.
func (c *Cell) Close() {
	for _, h := range c.Hosts {
		h.daemon.http.CloseIdleConnections()
	}
}
