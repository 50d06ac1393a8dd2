package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"cellmeter/internal/client"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
)

// What run tells its command about the cell.
const (
	cellVariable    = "CELLMETER_CELL"
	cellDirVariable = "CELLMETER_CELL_DIR"
)

type markFlags struct {
	reachFlags
	out           string
	settleTimeout time.Duration
	format        formatValue
}

func markCommand() *cobra.Command {
	var flags markFlags
	cmd := &cobra.Command{
		Use:   "mark NAME LABEL",
		Short: "Start a phase of an open cell",
		Long: "Wait for the engine to be idle, then start the phase LABEL, which gets its own deltas. The current\n" +
			"label again only takes a snapshot. It works after 'begin', and from the command of 'run'.",
		Example: "  cellmeter mark ctx10240-c4 measured",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("mark takes the cell's name and the phase's label")
			}
			return errors.Join(evidence.CheckCellName(args[0]), recorder.CheckLabel(args[1]))
		},
		RunE: func(cmd *cobra.Command, args []string) error { return mark(cmd, &flags, args[0], args[1]) },
	}
	flags.register(cmd)
	cmd.Flags().DurationVar(&flags.settleTimeout, "settle-timeout", recorder.DefaultSettleTimeout, "longest wait for the engine to go idle, after begin")
	registerOut(cmd, &flags.out)
	flags.format.register(cmd)
	return cmd
}

func mark(cmd *cobra.Command, flags *markFlags, name, label string) error {
	dir := filepath.Join(flags.out, name)
	if running := os.Getenv(cellDirVariable); filepath.Base(running) == name && !cmd.Flags().Changed("out") {
		dir = running
	}
	_, err := untilInterrupted(catchInterrupts(), func(ctx context.Context) (openCell, error) {
		cell, err := flags.open(ctx, cmd, dir, flags.settleTimeout, func(*client.Reminders) error { return nil })
		if err != nil {
			return nil, err
		}
		return cell, cell.Mark(ctx, label)
	})
	if err == nil && flags.format.json {
		return printJSON(cmd.OutOrStdout(), map[string]string{"cell": name, "phase": label})
	}
	return err
}
