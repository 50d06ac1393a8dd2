package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"cellmeter/delta"
	"cellmeter/internal/child"
	"cellmeter/internal/recorder"
	"cellmeter/internal/render"
)

func runCommand() *cobra.Command {
	var flags recordFlags
	var pace paceFlags
	cmd := &cobra.Command{
		Use:   "run NAME [--engine URL | --daemon ADDR] [flags] -- COMMAND...",
		Short: "Record a cell around a command",
		Long: "Wait for the engine to be idle, run COMMAND while sampling, settle, and print the summary on stderr.\n" +
			"COMMAND keeps stdin and stdout, gets our signals, and gives its exit status if it fails.",
		Example:               "  cellmeter run ctx10240-c4 --engine localhost:8000 --label arm=candidate -- vllm bench serve ...",
		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("run takes the cell's name, then --, then the command")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd, &flags, pace, args[0], args[1:]) },
	}
	flags.register(cmd)
	pace.register(cmd)
	return cmd
}

func run(cmd *cobra.Command, flags *recordFlags, pace paceFlags, name string, command []string) error {
	stderr := cmd.ErrOrStderr()
	status := render.NewStatus(stderr)
	dir, begin, err := flags.beginner(cmd, name, pace, status)
	if err != nil {
		return err
	}
	program, shellStatus, err := child.Find(command)
	if err != nil {
		return &exitError{shellStatus, err}
	}
	signals := catchInterrupts()
	cell, err := untilInterrupted(signals, begin)
	if err != nil {
		return err
	}
	defer cell.Close()

	// The command may mark phases, from any folder.
	stopMarks := cell.ServeMarks()
	if dir, err := filepath.Abs(dir); err == nil {
		program.Env = append(os.Environ(), cellVariable+"="+name, cellDirVariable+"="+dir)
	}
	stopBeat := status.Beat(name, cell.Progress)
	restoreRuntime := sampleLightly(len(flags.engines))
	result, err := child.Run(program, signals)
	restoreRuntime()
	stopMarks()
	if stopBeat(); err != nil {
		cell.Discard()
		return &exitError{result.Status, fmt.Errorf("cannot run the command: %w", err)}
	}
	ending := recorder.Ending{Command: &delta.Command{Program: filepath.Base(command[0]), ExitStatus: result.Status}}
	if result.Interrupt != 0 {
		ending.Signal = interruption{result.Interrupt}.Error()
	}
	summary, err := untilInterrupted(signals, func(ctx context.Context) (*delta.Summary, error) { return cell.End(ctx, ending) })
	outcome := flags.conclude(stderr, summary, dir, err)
	if result.Status == 0 && !result.FromKeyboard {
		return outcome
	}
	if err != nil {
		complain(stderr, err)
	}
	if result.FromKeyboard {
		hadCtrlC.Store(true)
	}
	return &exitError{status: cmp.Or(result.Status, statusFinding)}
}
