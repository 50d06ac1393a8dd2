package daemon

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/scrape"
)

func (d *Daemon) info() api.Info {
	config := d.config.Load()
	info := api.Info{Host: config.Host, Version: config.Version, Engines: []api.Engine{}, Limits: config.limits()}
	for _, e := range config.Engines {
		address, _ := scrape.Redact(e.Address) // it was checked when it was read
		info.Engines = append(info.Engines, api.Engine{Name: e.Name, URL: address})
	}
	return info
}

// recovered returns the open cell that wanted names, once a restart has read it back. It waits for no other call.
func (d *Daemon) recovered(ctx context.Context, wanted recording) (*cell, error) {
	for {
		c := d.openAs(wanted)
		if c == nil {
			return nil, nil
		}
		var settled bool
		if c.locked(func() { settled = c.known || c.failure != nil }); settled {
			return c, nil
		}
		if !wait(ctx, 2*time.Millisecond) {
			return nil, context.Cause(ctx)
		}
	}
}

func (d *Daemon) cellView(ctx context.Context, wanted recording) (api.Cell, error) {
	c, err := d.recovered(ctx, wanted)
	if err != nil {
		return api.Cell{}, err
	} else if c == nil {
		_, held, err := d.finished(wanted)
		return held.Cell, err
	}
	held, rec := c.view()
	live, failure := api.Live{Findings: []delta.Finding{}}, error(nil)
	c.locked(func() { live.Waiting, failure = c.waiting, c.failure })
	if rec != nil {
		summary := rec.Summary()
		live.ElapsedSeconds, live.Metrics, failure = time.Since(held.StartedAt).Seconds(), summary.Metrics, cmp.Or(rec.StorageError(), failure)
		live.Findings = append(live.Findings, slices.DeleteFunc(summary.Findings, needsEnd)...)
	}
	if failure != nil {
		live.StorageError = failure.Error()
	}
	held.Live = &live
	return held.Cell, nil
}

// needsEnd reports whether a finding is one that every cell has until its work is over.
func needsEnd(f delta.Finding) bool {
	return f.Code == delta.Interrupted || f.Code == delta.Unsettled || f.Code == delta.Mismatch
}

// finishedCell is the recording whose summary or evidence is asked for.
func (d *Daemon) finishedCell(ctx context.Context, wanted recording) (recording, error) {
	c, err := d.recovered(ctx, wanted)
	if err != nil {
		return wanted, err
	} else if c != nil {
		return wanted, errStillOpen(wanted.name)
	}
	found, _, err := d.finished(wanted)
	return found, err
}

const defaultPage, longestPage = 1000, 10_000

func (d *Daemon) list(ctx context.Context, query url.Values) (api.List, error) {
	list, state := api.List{Cells: []api.Cell{}}, api.State(query.Get(api.StateParameter))
	limit, err := strconv.Atoi(cmp.Or(query.Get(api.LimitParameter), strconv.Itoa(defaultPage)))
	if err != nil || limit < 1 || limit > longestPage || state != "" && state != api.Open && state != api.Finished {
		return list, api.Errorf(api.BadRequest, "state is open or finished, and limit is from 1 to %d", longestPage)
	}
	afterName, digits, _ := strings.Cut(query.Get(api.AfterParameter), "/")
	afterNumber, _ := strconv.Atoi(digits)
	names, err := d.names(state)
	if err != nil {
		return list, err
	}
	first, _ := slices.BinarySearch(names, afterName)
	for _, name := range names[first:] {
		found, err := d.store.recordings(name)
		if err != nil {
			return list, err
		}
		for _, r := range found {
			if name == afterName && r.number <= afterNumber {
				continue
			}
			listed, err := d.listed(ctx, r, state)
			switch {
			case err != nil:
				return list, err
			case listed == nil:
			case len(list.Cells) == limit:
				last := list.Cells[limit-1]
				list.Next = last.Name + "/" + strconv.Itoa(last.Recording)
				return list, nil
			default:
				list.Cells = append(list.Cells, *listed)
			}
		}
	}
	return list, nil
}

func (d *Daemon) names(state api.State) (names []string, err error) {
	if state == api.Open {
		for _, c := range d.openCells() {
			names = append(names, c.name)
		}
	} else {
		names, err = namesIn(d.store.cells())
	}
	slices.Sort(names)
	return names, err
}

// listed returns nil for a recording that is not in the state asked for, has not begun yet, or was not recovered.
func (d *Daemon) listed(ctx context.Context, r recording, state api.State) (*api.Cell, error) {
	c, err := d.recovered(ctx, r)
	if c != nil && state != api.Finished {
		if held, _ := c.view(); !held.StartedAt.IsZero() {
			return &held.Cell, nil
		}
	} else if c == nil && err == nil && state != api.Open {
		if held, err := d.store.readReceipt(r); err == nil {
			return &held.Cell, nil
		}
	}
	return nil, err
}
