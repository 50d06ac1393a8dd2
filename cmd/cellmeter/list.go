package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"cellmeter/internal/api"
	"cellmeter/internal/client"
	"cellmeter/internal/render"
)

type listedCell struct {
	Daemon string `json:"daemon"`
	api.Cell
}

func listCommand() *cobra.Command {
	var (
		flags    daemonFlags
		onlyOpen bool
		format   formatValue
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the cells that daemons hold",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o, err := flags.clientOptions()
			if err == nil {
				err = withDefaultDaemon(&o)
			}
			if errors.Is(err, errNoDaemon) {
				return usageError("name a daemon with --daemon unix:PATH or --daemon URL: %w", err)
			} else if err != nil {
				return err
			}
			var state api.State
			if onlyOpen {
				state = api.Open
			}
			listed := []listedCell{}
			for _, address := range o.Daemons {
				cells, failure := client.List(cmd.Context(), address, o.Access, state)
				for _, cell := range cells {
					listed = append(listed, listedCell{cmp.Or(address.Host, address.Location), cell})
				}
				err = errors.Join(err, failure)
			}
			switch {
			case err != nil && len(listed) == 0:
				return err
			case format.json:
				return errors.Join(err, printJSON(cmd.OutOrStdout(), listed))
			}
			return errors.Join(err, printCells(cmd.OutOrStdout(), listed))
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&onlyOpen, "open", false, "leave out finished cells")
	format.register(cmd)
	return cmd
}

func printCells(w io.Writer, cells []listedCell) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CELL\tRECORDING\tSTATE\tSTARTED\tENGINES\tDAEMON")
	for _, c := range cells {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\n", render.Plain(c.Name), c.Recording, render.Plain(string(c.State)),
			c.StartedAt.Local().Format(time.DateTime), render.Plain(strings.Join(c.Engines, ",")), render.Plain(c.Daemon))
	}
	return table.Flush()
}
