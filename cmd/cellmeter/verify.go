package main

import (
	"errors"

	"github.com/spf13/cobra"

	"cellmeter/internal/campaign"
	"cellmeter/internal/verify"
)

func verifyCommand() *cobra.Command {
	var format formatValue
	cmd := &cobra.Command{
		Use:     "verify DIR...",
		Short:   "Check the hashes of cells, and derive each summary again",
		Example: "  cellmeter verify cells",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("verify takes cell folders, or folders of them")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cells, err := campaign.Load(args, campaign.Options{Skim: true, KeepDerivation: true})
			if err != nil {
				return err
			}
			report := verify.Campaign(cells)
			if format.json {
				err = printJSON(cmd.OutOrStdout(), report)
			} else {
				err = report.WriteText(cmd.OutOrStdout())
			}
			if !report.Passed {
				return &exitError{statusFailed, err}
			}
			return err
		},
	}
	format.register(cmd)
	return cmd
}
