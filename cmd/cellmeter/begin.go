package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cellmeter/internal/render"
)

func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one argument, the cell's name", cmd.Name())
	}
	return nil
}

func beginCommand() *cobra.Command {
	var flags recordFlags
	var pace paceFlags
	cmd := &cobra.Command{
		Use:   "begin NAME [--engine URL | --daemon ADDR]",
		Short: "Take a cell's before snapshot",
		Long: "Wait for the engine to be idle and take the before snapshot. A daemon then samples until 'cellmeter end NAME'.\n" +
			"Without one nothing stays running, so nothing is sampled: use 'cellmeter run' for peaks.",
		Args: oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, begin, err := flags.beginner(cmd, args[0], pace, render.NewStatus(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			cell, err := untilInterrupted(catchInterrupts(), begin)
			if err != nil {
				return err
			}
			defer cell.Close()
			if err := cell.Pause(flags.failOn); err != nil {
				return err
			}
			if flags.format.json {
				return printJSON(cmd.OutOrStdout(), map[string]string{"cell": args[0], "dir": dir})
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "cellmeter: began %s\n", render.Plain(dir))
			return nil
		},
	}
	flags.register(cmd)
	pace.register(cmd)
	return cmd
}
