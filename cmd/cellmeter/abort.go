package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"cellmeter/internal/client"
	"cellmeter/internal/evidence"
	"cellmeter/internal/render"
)

func abortCommand() *cobra.Command {
	var (
		flags  daemonFlags
		out    string
		format formatValue
	)
	cmd := &cobra.Command{
		Use:   "abort NAME",
		Short: "Give up a cell that is open on a daemon",
		Long:  "Finish the cell at once, as interrupted, and free its name in --out. The daemon keeps the evidence; nothing is copied.",
		Args: func(cmd *cobra.Command, args []string) error {
			if err := oneName(cmd, args); err != nil {
				return err
			}
			return evidence.CheckCellName(args[0])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := abort(cmd.Context(), &flags, filepath.Join(out, args[0])); err != nil {
				return err
			}
			if format.json {
				return printJSON(cmd.OutOrStdout(), map[string]string{"cell": args[0]})
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "cellmeter: aborted %s\n", render.Plain(args[0]))
			return nil
		},
	}
	flags.register(cmd)
	registerOut(cmd, &out)
	format.register(cmd)
	return cmd
}

func abort(ctx context.Context, flags *daemonFlags, dir string) error {
	o, err := flags.clientOptions()
	if o.Dir = dir; err == nil && !client.IsOpen(dir) {
		if _, err := os.Lstat(dir); err == nil && len(o.Daemons) == 0 {
			return fmt.Errorf("%s is not open on a daemon: end it with 'cellmeter end', or remove the folder", dir)
		}
		err = withDefaultDaemon(&o)
	}
	if errors.Is(err, errNoDaemon) {
		return fmt.Errorf("no cell was begun on a daemon for %s: give the same --out, or --daemon (%w)", dir, err)
	} else if err != nil {
		return err
	}
	cell, err := client.Open(ctx, o)
	if err != nil {
		return asUsage(err)
	}
	return cell.Abort(ctx, "cellmeter abort")
}
