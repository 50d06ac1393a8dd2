package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
)

// Beginning is what a new cell is to be.
type Beginning struct {
	Reminders
	api.Claims
	Engines                []string // NAME or HOST/NAME; none means all
	Interval, HostInterval string   // as in api.Begin
}

// Begin begins the cell on all the daemons at once. After an error it is open on none that answers, and its folder is still free.
func Begin(ctx context.Context, o Options, b Beginning) (*Cell, error) {
	if err := CheckFree(o.Dir); err != nil {
		return nil, err
	}
	c := newCell(o)
	c.Reminders, c.Claims, c.BeganAt = b.Reminders, b.Claims, time.Now()
	defer c.showWait("waiting for the daemon to find its engines idle")()
	infos, err := c.introduce(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.chooseEngines(infos, b.Engines); err != nil {
		return nil, err
	}
	if err := c.reserve(); err != nil {
		return nil, err
	}
	err = errors.Join(c.each(func(_ int, h *host) error {
		var begun api.Cell
		err := c.call(ctx, h, api.RouteBegin, api.Begin{
			RequestID: c.ID + "-begin", SettleTimeout: c.settleTimeout, Claims: c.forOneHost(c.Claims),
			Engines: h.Engines, Interval: b.Interval, HostInterval: b.HostInterval,
		}, &begun)
		h.Recording, h.Engines = begun.Recording, begun.Engines
		return err
	})...)
	if err == nil {
		err = c.save()
	}
	if err != nil {
		// Where it did not begin, the name may be another caller's.
		c.Hosts = slices.DeleteFunc(c.Hosts, func(h *host) bool { return h.Recording == 0 })
		c.bePatient(shortPatience)
		if left := c.Abort(context.WithoutCancel(ctx), "a failure to begin it on every host"); left != nil {
			err = fmt.Errorf("%w\nThe cell could not be aborted everywhere: %w", err, left)
		}
		return nil, err
	}
	return c, nil
}

// forOneHost leaves out totals that only all hosts together can meet.
func (c *Cell) forOneHost(claims api.Claims) api.Claims {
	if c.merged() {
		claims.Expect = delta.Expect{}
	}
	return claims
}

// introduce checks that every daemon is there, and names the hosts.
func (c *Cell) introduce(ctx context.Context) ([]api.Info, error) {
	if err := c.connect(); err != nil {
		return nil, err
	}
	infos := make([]api.Info, len(c.Hosts))
	if err := errors.Join(c.each(func(i int, h *host) (err error) {
		infos[i], err = h.daemon.info(ctx)
		return err
	})...); err != nil {
		return nil, err
	}
	c.bePatient(cmp.Or(c.Access.Patience, DefaultPatience))
	names := make([]string, len(c.Hosts))
	for i, h := range c.Hosts {
		names[i] = cmp.Or(h.Host, infos[i].Host)
	}
	for i, h := range c.Hosts {
		alike := slices.Contains(names[:i], names[i]) || slices.Contains(names[i+1:], names[i])
		if h.Host == "" && (alike || !evidence.IsEngineName(names[i])) {
			h.Host = h.nickname()
		}
		h.Host = cmp.Or(h.Host, names[i])
		if c.merged() && (!evidence.IsEngineName(h.Host) || slices.ContainsFunc(c.Hosts[:i], func(other *host) bool { return other.Host == h.Host })) {
			return nil, usageErrorf("the daemon at %s has no name of its own: give each as --daemon HOST=ADDR", h.Location)
		}
	}
	return infos, nil
}

// chooseEngines gives each host those of its engines that are wanted.
func (c *Cell) chooseEngines(infos []api.Info, wanted []string) error {
	var offered []string
	found := map[string]bool{}
	for i, h := range c.Hosts {
		for _, e := range infos[i].Engines {
			qualified := h.Host + "/" + e.Name
			if len(wanted) == 0 || slices.Contains(wanted, e.Name) || slices.Contains(wanted, qualified) {
				h.Engines, found[e.Name], found[qualified] = append(h.Engines, e.Name), true, true
			}
			if !c.merged() {
				qualified = e.Name
			}
			offered = append(offered, qualified)
		}
	}
	for _, name := range wanted {
		if !found[name] {
			return usageErrorf("--engine: no engine is configured as %q; there is %s", name, strings.Join(offered, ", "))
		}
	}
	for _, h := range c.Hosts {
		if len(h.Engines) == 0 {
			return usageErrorf("--engine names no engine of %s: add one, or leave out that --daemon", h.Host)
		}
	}
	return nil
}
