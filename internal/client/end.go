package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
)

// End ends the cell on all its daemons at once and copies it to its folder. Ending ctx cuts the settling
// short. With a summary, an error says what the cell lacks. Without one, End can be tried again.
func (c *Cell) End(ctx context.Context, ending recorder.Ending) (*delta.Summary, error) {
	if c.WorkOverAt.IsZero() {
		c.WorkOverAt = time.Now()
	}
	if !c.reserved {
		if err := CheckFree(c.dir); err != nil {
			return nil, err
		}
		if err := c.reserve(); err != nil {
			return nil, err
		}
	}
	state, err := os.Open(stateDir(c.dir))
	if err != nil {
		return nil, fmt.Errorf("%s was ended or aborted by another cellmeter: %w", c.dir, err)
	}
	defer state.Close()
	if errors.Is(unix.Flock(int(state.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("%s is being ended by another cellmeter", c.dir)
	}
	c.remember(ending)
	summary, lacks, err := c.collect(ctx, filepath.Join(state.Name(), incomingFolder))
	if err != nil {
		return nil, errors.Join(err, c.save(), fmt.Errorf("the cell is not in %s yet, and the daemon keeps what it has: try 'cellmeter end' again, or 'cellmeter abort'", c.dir))
	}
	c.release()
	return summary, lacks
}

// remember adds what is known only now to the ticket, so that a second try ends the cell the same way.
func (c *Cell) remember(ending recorder.Ending) {
	if stored, err := readTicket(c.dir); err == nil && len(stored.Hosts) == len(c.Hosts) {
		for i, h := range c.Hosts {
			h.MissedMark = stored.Hosts[i].MissedMark // by the command's own marks
		}
	}
	c.Claims = addClaims(c.Claims, api.Claims{Labels: ending.Labels, Expect: ending.Expect, Phase: ending.Phase})
	if ending.Command != nil {
		c.Command, c.Signal = ending.Command, ending.Signal
	}
}

// collect ends the cell, copies it to incoming and moves it into place.
func (c *Cell) collect(ctx context.Context, incoming string) (summary *delta.Summary, lacks, err error) {
	defer c.showWait("waiting for the daemon to end the cell")()
	lacking := make([]error, len(c.Hosts))
	errs := c.each(func(i int, h *host) (err error) {
		into := incoming
		if c.merged() {
			into = evidence.HostDir(incoming, h.Host)
		}
		if _, err := os.Stat(into); err == nil {
			return nil // an earlier try copied it
		}
		var finished *delta.Summary
		if finished, lacking[i], err = c.endOn(ctx, h); err != nil {
			return err
		}
		return c.download(context.WithoutCancel(ctx), h, finished.Evidence, into)
	})
	lacks = errors.Join(lacking...)
	lost := func(err error) bool {
		return isUnreachable(err) || hasCode(err, api.NotFound) || hasCode(err, api.Lost)
	}
	if !slices.Contains(errs, nil) || slices.ContainsFunc(errs, func(err error) bool { return err != nil && !lost(err) }) {
		return nil, nil, errors.Join(append(errs, lacks)...)
	}
	if c.merged() {
		var missing error
		summary, missing, err = c.merge(incoming, errs)
		lacks = errors.Join(lacks, missing)
	} else {
		summary, err = readSummary(incoming)
	}
	if err != nil {
		return nil, nil, err
	}
	// Unlike os.Rename, this replaces an empty folder, and only an empty one.
	if err := unix.Rename(incoming, c.dir); err != nil {
		return nil, nil, fmt.Errorf("cannot move the cell to %s, which must be empty since a cell is never overwritten: %w", c.dir, err)
	}
	return summary, lacks, nil
}

// endOn ends the cell on one host. An interrupt becomes an abort, and the wait for the summary goes on.
func (c *Cell) endOn(interrupted context.Context, h *host) (summary *delta.Summary, lacks, err error) {
	ctx := context.WithoutCancel(interrupted)
	defer context.AfterFunc(interrupted, func() {
		h.daemon.bePatient(shortPatience)
		_ = c.abort(ctx, h, context.Cause(interrupted).Error()) // if it fails, so does the end
	})()
	var sent uploads
	if !c.merged() {
		if sent, err = c.uploadAll(ctx, h); err != nil {
			return nil, nil, err
		}
	}
	summary = &delta.Summary{}
	end := api.End{
		RequestID: c.ID + "-end", SettleTimeout: c.settleTimeout, Claims: c.forOneHost(c.Claims),
		Command: c.Command, Signal: c.Signal, ResultsError: sent.resultsError(),
	}
	if err = c.call(ctx, h, api.RouteEnd, end, summary); !hasCode(err, api.Ended) {
		return summary, sent.missingFrom(summary), err
	}
	if interrupted.Err() == nil {
		lacks = fmt.Errorf("%w\nIt was copied as it is, without what this command was given", err)
	}
	return summary, lacks, c.call(ctx, h, api.RouteSummary, nil, summary)
}
