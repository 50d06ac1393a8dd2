// Command cellmeter records what an LLM server did in each cell of a benchmark.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"cellmeter/internal/render"
)

// The exit statuses, besides those of a command that run passes on.
const (
	statusFailed  = 1
	statusUsage   = 2
	statusFinding = 3
)

// exitError ends the program with a status, and a message unless err is nil.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprintf("status %d: %v", e.status, e.err) }

func usageError(format string, args ...any) error {
	return &exitError{statusUsage, fmt.Errorf(format, args...)}
}

func main() { leave(execute(os.Args[1:], os.Stdout, os.Stderr)) }

func execute(args []string, stdout, stderr io.Writer) (status int) {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "cellmeter",
		Short: "Record what an LLM server did in each cell of a benchmark",
		Long: "cellmeter snapshots an engine's /metrics, GPU memory and cgroup memory around a benchmark cell,\n" +
			"and gives the counter deltas with admission, OOM and preemption status. Unknown is never zero.",
		Example:      "  cellmeter run ctx10240-c4 --engine localhost:8000 -- vllm bench serve ...",
		Version:      version(),
		SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(runCommand(), beginCommand(), markCommand(), endCommand(), diffCommand(), serveCommand(),
		reportCommand(), compareCommand(), verifyCommand(), doctorCommand(), listCommand(), abortCommand(), demoCommand())
	addManualCommand(root)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Whatever cobra turns down before a command starts is wrong usage.
	status = statusUsage
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		status = statusFailed
		if name := cmd.Name(); name != "run" && name != "serve" { // these stay, so their memory matters more
			delayFirstCollection()
		}
	}

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		status, err = exit.status, exit.err
	}
	if err != nil {
		complain(stderr, err)
		if status == statusUsage {
			fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
		}
	}
	return status
}

func complain(stderr io.Writer, err error) {
	fmt.Fprint(stderr, "cellmeter: ")
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(stderr, render.Plain(strings.Trim(line, "\t\n")))
	}
}
