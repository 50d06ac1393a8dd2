package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"cellmeter/internal/recorder"
	"cellmeter/internal/render"
)

func doctorCommand() *cobra.Command {
	var flags sourceFlags
	var format formatValue
	cmd := &cobra.Command{
		Use:   "doctor [--engine URL]",
		Short: "Show what can be measured here, and how to fix the rest",
		Long:  "Show what a cell would find with these flags. The exit status is 1 only if it could not begin.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sources, err := flags.sources()
			if err != nil {
				return err
			}
			checks, ready, err := recorder.Inspect(cmd.Context(), sources)
			if err != nil {
				return err
			}
			if format.json {
				err = printJSON(cmd.OutOrStdout(), struct {
					Ready  bool             `json:"ready"`
					Checks []recorder.Check `json:"checks"`
				}{ready, checks})
			} else {
				err = render.Checks(cmd.OutOrStdout(), checks)
			}
			if len(sources.Engines) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "cellmeter: add --engine URL to check an engine, its cgroup and its log")
			}
			if !ready {
				return errors.New("a cell could not begin with these flags")
			}
			return err
		},
	}
	flags.register(cmd)
	format.register(cmd)
	return cmd
}
