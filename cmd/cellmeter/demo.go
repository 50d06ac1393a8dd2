package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/htmlreport"
	"cellmeter/internal/recorder"
	"cellmeter/internal/render"
	"cellmeter/internal/report"
	"cellmeter/internal/sim"
)

func demoCommand() *cobra.Command {
	var out string
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Record two cells against a built-in simulated engine",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return demo(cmd, out, &output) },
	}
	registerOut(cmd, &out)
	output.register(cmd)
	return cmd
}

func demo(cmd *cobra.Command, out string, output *outputFlags) error {
	engine, err := sim.Start()
	if err != nil {
		return err
	}
	defer engine.Close()
	fmt.Fprintln(cmd.ErrOrStderr(), "The engine is SIMULATED: it runs no model, inside this process, and prints\nFLARE's metrics. GPU and host figures are this machine's own.")

	workloads := []sim.Workload{sim.Calm, sim.Overloaded}
	signals := catchInterrupts()
	dirs, page := freePaths(out, workloads)
	var summaries []*delta.Summary
	var outcome error
	for i, workload := range workloads {
		summary, err := untilInterrupted(signals, func(ctx context.Context) (*delta.Summary, error) {
			return demoCell(ctx, engine.URL(), workload, dirs[i], render.NewStatus(cmd.ErrOrStderr()))
		})
		if err != nil {
			return err
		}
		w := io.Discard
		if summaries = append(summaries, summary); !output.format.json {
			w = cmd.OutOrStdout()
			fmt.Fprintln(w)
		}
		outcome = cmp.Or(outcome, output.conclude(w, summary, dirs[i], nil))
	}
	cells, err := campaign.Load(dirs, campaign.Options{})
	if err == nil {
		err = report.Save(page, func(w io.Writer) error { return htmlreport.Write(w, cells) })
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "\nOpen the report of both in a browser: %s\n", render.Plain(page))
	if output.format.json {
		return cmp.Or(printJSON(cmd.OutOrStdout(), summaries), outcome)
	}
	return outcome
}

// freePaths names a cell for each workload and their report, numbered if the demo has run before.
func freePaths(out string, workloads []sim.Workload) (dirs []string, page string) {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	for run, suffix := 2, ""; ; run, suffix = run+1, fmt.Sprint("-", run) {
		dirs, page = nil, filepath.Join(out, "demo"+suffix+".html")
		for _, workload := range workloads {
			dirs = append(dirs, filepath.Join(out, "demo-"+workload.Name+suffix))
		}
		if !exists(page) && !slices.ContainsFunc(dirs, exists) {
			return dirs, page
		}
	}
}

func demoCell(ctx context.Context, url string, workload sim.Workload, dir string, status *render.Status) (*delta.Summary, error) {
	cell, err := recorder.Begin(ctx, recorder.Options{
		Engines:       []recorder.Engine{{Name: recorder.DefaultEngine, Address: url, Log: recorder.None}},
		ScrapeTimeout: recorder.DefaultScrapeTimeout, Profiles: delta.BuiltinProfiles(),
		Dir: dir, Labels: map[string]string{"engine": "simulated"},
		Interval: recorder.IntervalAuto, HostInterval: recorder.DefaultHostInterval, SettleTimeout: recorder.DefaultSettleTimeout, OnWait: status.Wait,
	})
	if err != nil {
		return nil, err
	}
	defer cell.Close()
	totals, err := workload.Run(ctx, url)
	if ctx.Err() != nil {
		return cell.End(ctx, recorder.Ending{})
	} else if err != nil {
		cell.Discard()
		return nil, err
	}
	return cell.End(ctx, recorder.Ending{Expect: delta.Expect{
		Requests: &totals.Requests, InputTokens: &totals.InputTokens, GeneratedTokens: &totals.GeneratedTokens, RefusedRequests: &totals.RefusedRequests,
	}})
}
