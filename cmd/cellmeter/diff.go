package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"cellmeter/internal/recorder"
)

func diffCommand() *cobra.Command {
	var (
		claims    claimFlags
		profiles  profileFlags
		output    outputFlags
		name, log string
		duration  time.Duration
	)
	cmd := &cobra.Command{
		Use:     "diff FILE FILE...",
		Short:   "Print the summary of saved scrapes, oldest first",
		Example: "  cellmeter diff before.prom after.prom --log server.log",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("diff takes two or more saved scrapes, oldest first")
			}
			if duration < 0 {
				return errors.New("--duration cannot be negative")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			saved := recorder.Saved{Name: name, Scrapes: args, Results: claims.results, Duration: duration, Labels: claims.labels, Expect: claims.expect.Expect}
			if log != recorder.None {
				saved.Log = log
			}
			if saved.Profiles, err = profiles.profiles(); err != nil {
				return err
			}
			summary, err := recorder.Diff(saved)
			return output.conclude(cmd.OutOrStdout(), summary, "", err)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&log, "log", "", "the engine's log `FILE`; every incident in it counts")
	cmd.Flags().DurationVar(&duration, "duration", 0, "the time from the first scrape to the last, for rates and means")
	cmd.Flags().StringVar(&name, "name", "diff", "the cell's `NAME`")
	claims.register(cmd)
	profiles.register(cmd)
	output.register(cmd)
	return cmd
}
