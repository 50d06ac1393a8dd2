package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"cellmeter/delta"
	"cellmeter/internal/client"
	"cellmeter/internal/recorder"
)

type endFlags struct {
	reachFlags
	storeFlags
	outputFlags
}

func endCommand() *cobra.Command {
	var flags endFlags
	cmd := &cobra.Command{
		Use:   "end NAME",
		Short: "Settle, take the after snapshot and print the summary",
		Long: "End a cell that 'cellmeter begin' began, with the same sources. Give --engine again only if its URL\n" +
			"held a credential. A cell left by a killed 'cellmeter run' is summarised as it is.\n" +
			"A daemon's cell is copied to --out; if that fails, end it again.",
		Args: oneName,
		RunE: func(cmd *cobra.Command, args []string) error { return end(cmd, &flags, args[0]) },
	}
	flags.reachFlags.register(cmd)
	flags.storeFlags.register(cmd)
	flags.outputFlags.register(cmd)
	return cmd
}

func end(cmd *cobra.Command, flags *endFlags, name string) error {
	dir, err := flags.folder(name)
	if err != nil {
		return err
	}
	remind := func(left *client.Reminders) error {
		if left.Results = cmp.Or(flags.results, left.Results); len(flags.failOn) == 0 {
			flags.failOn = left.FailOn
		}
		for _, path := range flags.attach {
			if at := namesake(left.Attach, path); at < 0 {
				left.Attach = append(left.Attach, path)
			} else if left.Attach[at] != path {
				return usageError("--attach: %s would take the place of %s, which the cell already attaches", path, left.Attach[at])
			}
		}
		return nil
	}
	ending := recorder.Ending{Labels: flags.labels, Expect: flags.expect.Expect, Phase: flags.phase}
	summary, err := untilInterrupted(catchInterrupts(), func(ctx context.Context) (*delta.Summary, error) {
		cell, err := flags.open(ctx, cmd, dir, flags.settleTimeout, remind)
		if err != nil {
			return nil, err
		}
		return cell.End(ctx, ending)
	})
	return flags.conclude(cmd.OutOrStdout(), summary, dir, err)
}
