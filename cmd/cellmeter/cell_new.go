package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"cellmeter/delta"
	"cellmeter/internal/client"
	"cellmeter/internal/recorder"
	"cellmeter/internal/render"
)

// newCell is a cell that this process began, by itself or on daemons.
type newCell interface {
	openCell
	ServeMarks() (stop func())
	Progress() delta.Progress
	Pause(failOn []string) error
	Discard()
	Close()
}

type beginFunc func(context.Context) (newCell, error)

// beginner checks the flags, and returns the cell's folder and how to begin it.
func (f *recordFlags) beginner(cmd *cobra.Command, name string, pace paceFlags, status *render.Status) (dir string, begin beginFunc, err error) {
	if dir, err = f.folder(name); err != nil {
		return "", nil, err
	}
	if len(f.engines) > 0 && len(f.daemons) == 0 {
		begin, err = f.here(cmd, dir, pace, status)
	} else {
		begin, err = f.onDaemons(cmd, dir, status)
	}
	return dir, begin, err
}

func (f *recordFlags) here(cmd *cobra.Command, dir string, pace paceFlags, status *render.Status) (_ beginFunc, err error) {
	o := recorder.Options{
		Dir: dir, Labels: f.labels, Expect: f.expect.Expect, Phase: f.phase, Results: f.results, Attach: f.attach,
		SettleTimeout: f.settleTimeout, OnWait: status.Wait,
	}
	if cmd.Name() == "run" { // after begin, nothing stays to sample
		o.Interval, o.HostInterval = pace.engine.interval, pace.host.interval
	}
	if err := f.checkUnused(); err != nil {
		return nil, err
	}
	o.Sources, err = f.sources()
	return func(ctx context.Context) (newCell, error) {
		if client.IsOpen(dir) {
			return nil, client.CheckFree(dir)
		}
		return recorder.Begin(ctx, o)
	}, err
}

func (f *recordFlags) onDaemons(cmd *cobra.Command, dir string, status *render.Status) (beginFunc, error) {
	o, err := f.clientOptions()
	if err == nil {
		err = withDefaultDaemon(&o)
	}
	if errors.Is(err, errNoDaemon) {
		return nil, usageError("name the engine, for example with --engine localhost:8000, or a daemon with --daemon unix:PATH or --daemon URL: %w", err)
	} else if err != nil {
		return nil, err
	}
	o.Dir, o.SettleTimeout, o.OnWait = dir, given(cmd, "settle-timeout"), status.Wait
	beginning := client.Beginning{
		FailOn: f.failOn, Results: f.results, Attach: f.attach,
		Labels: f.labels, Expect: f.expect.Expect, Phase: f.phase,
		Engines: f.engines, Interval: given(cmd, "interval"), HostInterval: given(cmd, "host-interval"),
	}
	return func(ctx context.Context) (newCell, error) {
		cell, err := client.Begin(ctx, o, beginning)
		return cell, asUsage(err)
	}, f.checkForDaemon(cmd)
}
