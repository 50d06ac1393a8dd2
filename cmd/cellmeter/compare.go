package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"cellmeter/internal/campaign"
	"cellmeter/internal/compare"
)

func compareCommand() *cobra.Command {
	var (
		options    compare.Options
		load       campaign.Options
		thresholds []string
		format     string
	)
	writers := map[string]func(*compare.Comparison, io.Writer) error{
		"text": (*compare.Comparison).WriteText, "markdown": (*compare.Comparison).WriteMarkdown,
		"json": func(c *compare.Comparison, w io.Writer) error { return printJSON(w, c) },
	}
	cmd := &cobra.Command{
		Use:   "compare DIR... --by LABEL",
		Short: "Pair the cells of two or more arms, and show what changed",
		Example: "  cellmeter compare cells --by arm\n" +
			"  cellmeter compare cells --by image --baseline v1 --max-regression ttft_ms.p95=5%,preemptions=0",
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("compare takes cell folders, or folders of them")
			case options.By == "":
				return errors.New("give --by the label that tells the arms apart, such as --by arm")
			case writers[format] == nil:
				return errors.New("give --format text, markdown or json")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset shell variable must not turn the gate off.
			if cmd.Flags().Changed("max-regression") && len(thresholds) == 0 {
				return usageError("--max-regression is empty: give METRIC=LIMIT")
			}
			for _, text := range thresholds {
				threshold, err := compare.ParseThreshold(text)
				if err != nil {
					return usageError("--max-regression: %w", err)
				}
				options.Thresholds = append(options.Thresholds, threshold)
			}
			cells, err := campaign.Load(args, load)
			if err != nil {
				return err
			}
			comparison, err := compare.Cells(cells.Cells, options)
			if _, misused := errors.AsType[compare.OptionError](err); misused {
				return &exitError{statusUsage, err}
			} else if err != nil {
				return err
			}
			return concludeComparison(comparison, writers[format](comparison, cmd.OutOrStdout()))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.By, "by", "", "the `LABEL` whose values are the arms")
	flags.StringVar(&options.Baseline, "baseline", "", "the `VALUE` that the others are compared with (default: baseline or the like, else the first)")
	flags.StringVar(&load.Phase, "phase", "", "compare the phase `LABEL` of each cell")
	flags.StringSliceVar(&options.IgnoreLabels, "ignore-label", nil, "do not pair by the label `KEY`; repeatable")
	flags.BoolVar(&options.IgnoreNames, "ignore-names", false, "take cells with the same labels as repeats, whatever their names")
	flags.StringSliceVar(&thresholds, "max-regression", nil, "exit with 3 unless `METRIC=LIMIT` is shown to hold; LIMIT is 5% or a number in the metric's unit; repeatable")
	flags.StringVar(&format, "format", "text", "the `FORMAT`: text, markdown or json")
	return cmd
}

func concludeComparison(c *compare.Comparison, failure error) error {
	switch {
	case c.Failed():
		return &exitError{statusFinding, errors.Join(failure, errors.New("a --max-regression threshold was exceeded or could not be evaluated"))}
	case len(c.Pairs) == 0:
		return errors.Join(failure, errors.New("no cell has a usable partner in another arm"))
	}
	return failure
}
