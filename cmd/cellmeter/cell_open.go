package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"cellmeter/delta"
	"cellmeter/internal/client"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
	"cellmeter/internal/render"
)

// openCell is a cell that has begun, here or on daemons.
type openCell interface {
	Mark(ctx context.Context, label string) error
	End(ctx context.Context, ending recorder.Ending) (*delta.Summary, error)
}

// reachFlags are those of the commands that go on with an open cell.
type reachFlags struct {
	engineFlags
	daemonFlags
}

func (f *reachFlags) register(cmd *cobra.Command) {
	f.engineFlags.register(cmd)
	f.daemonFlags.register(cmd)
}

// open finds the cell that was begun for dir, or else one of its name on the daemons. Remind may change what begin left.
func (f *reachFlags) open(ctx context.Context, cmd *cobra.Command, dir string, settleTimeout time.Duration, remind func(*client.Reminders) error) (openCell, error) {
	onWait := render.NewStatus(cmd.ErrOrStderr()).Wait
	if _, err := os.Lstat(dir); !client.IsOpen(dir) && len(f.daemons) == 0 && (err == nil || len(f.engines) > 0) {
		return f.resume(cmd, dir, settleTimeout, onWait, remind)
	}
	o, err := f.clientOptions()
	if err == nil && !client.IsOpen(dir) {
		err = withDefaultDaemon(&o)
	}
	if errors.Is(err, errNoDaemon) {
		return nil, fmt.Errorf("there is no cell at %s: begin it first, with the same --out, or name its daemon with --daemon (%w)", dir, err)
	} else if err != nil {
		return nil, err
	}
	if err := f.checkForDaemon(cmd); err != nil {
		return nil, err
	}
	o.Dir, o.SettleTimeout, o.OnWait = dir, given(cmd, "settle-timeout"), onWait
	cell, err := client.Open(ctx, o)
	if err != nil {
		return nil, asUsage(err)
	}
	return cell, remind(&cell.Reminders)
}

// storedCell is an open cell with no daemon.
type storedCell struct {
	dir  string
	with recorder.Resuming
}

func (c storedCell) Mark(ctx context.Context, label string) error {
	if running, err := recorder.MarkRunning(ctx, c.dir, label); running {
		return err
	}
	return recorder.MarkOpen(ctx, c.dir, label, c.with)
}

func (c storedCell) End(ctx context.Context, ending recorder.Ending) (*delta.Summary, error) {
	return recorder.EndOpen(ctx, c.dir, c.with, ending)
}

// resume lets the flags that were given replace the settings that begin left.
func (f *reachFlags) resume(cmd *cobra.Command, dir string, settleTimeout time.Duration, onWait func(string), remind func(*client.Reminders) error) (openCell, error) {
	if err := f.checkUnused(); err != nil {
		return nil, err
	}
	engines, access, err := f.parse()
	with := recorder.Resuming{
		Addresses: map[string]string{}, OnWait: onWait,
		Adjust: func(left *evidence.Handover) error {
			if left.Access = left.Access.With(access); cmd.Flags().Changed("settle-timeout") {
				left.SettleTimeout = settleTimeout
			}
			if cmd.Flags().Changed("scrape-timeout") {
				left.ScrapeTimeout = f.timeout
			}
			reminders := client.Reminders{FailOn: left.FailOn, Results: left.Results, Attach: left.Attach}
			err := remind(&reminders)
			left.Results, left.Attach = reminders.Results, reminders.Attach
			return err
		},
	}
	for _, e := range engines {
		with.Addresses[e.Name] = e.Address
	}
	return storedCell{dir, with}, err
}
