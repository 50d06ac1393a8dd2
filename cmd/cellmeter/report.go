package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"cellmeter/internal/campaign"
	"cellmeter/internal/render"
	"cellmeter/internal/report"
)

func reportCommand() *cobra.Command {
	var (
		load               campaign.Options
		options            report.Options
		formatName, output string
	)
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Report on cells, or on folders of them",
		Example: "  cellmeter report cells --plan plan.txt\n" +
			"  cellmeter report cells -o deltas.json --prefix flare_host_cache_ --phase measured",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("report takes the folders of cells, or folders of them, such as: cellmeter report cells")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if output == "-" {
				output = ""
			}
			if output == "" {
				options.Screen = render.ScreenOf(cmd.OutOrStdout())
			}
			format, err := reportFormat(formatName, output)
			switch {
			case err != nil:
				return err
			case len(options.Prefixes) > 0 && !format.Series:
				return usageError("--prefix narrows the engines' series, and does not apply to %s: add --format json, csv, parquet or openmetrics", format.Name)
			case format.Binary && options.Screen != render.Screen{}:
				return usageError("%s is not for a terminal: give -o FILE", format.Name)
			case sameFile(output, load.Plan):
				return usageError("%s is the plan: write the report elsewhere", output)
			}
			load.Skim = !format.Detailed
			cells, err := campaign.Load(args, load)
			if err != nil {
				return err
			}
			options.Warn = func(err error) { complain(cmd.ErrOrStderr(), err) }
			write := func(w io.Writer) error { return format.Write(w, cells, options) }
			if output == "" {
				return write(cmd.OutOrStdout())
			}
			return report.Save(output, write)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&output, "output", "o", "", "write to `FILE` instead of stdout; its extension gives the format")
	flags.StringVar(&formatName, "format", "", "`FORMAT` is one of "+reportFormatNames())
	flags.StringVar(&load.Plan, "plan", "", "a `FILE` that lists the required cells: one a line, or JSON")
	flags.StringVar(&load.Phase, "phase", "", "report the phase `LABEL` (default: the one that each cell was recorded with, or all of it)")
	flags.StringArrayVar(&options.Prefixes, "prefix", nil, "keep the series that start with `PREFIX`; repeatable")
	return cmd
}

func reportFormat(name, output string) (report.Format, error) {
	formats := report.Formats()
	if name == "" && output == "" {
		return formats[0], nil
	}
	for _, format := range formats {
		for _, extension := range format.Extensions {
			if format.Name == name || name == "" && strings.HasSuffix(strings.ToLower(output), extension) {
				return format, nil
			}
		}
	}
	problem := fmt.Sprintf("there is no format %q", name)
	if name == "" {
		problem = fmt.Sprintf("the name %s does not tell the format", output)
	}
	return report.Format{}, usageError("%s: give --format as one of %s", problem, reportFormatNames())
}

func reportFormatNames() string {
	var names []string
	for _, format := range report.Formats() {
		names = append(names, format.Name)
	}
	return strings.Join(names, ", ")
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
