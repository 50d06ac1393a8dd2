// Package cli runs the system's own tools, such as docker and journalctl: from PATH, without a shell, with a time limit.
package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

const (
	answerLimit = 5 * time.Second // for a question; a hung daemon must not hold up the cell
	streamLimit = 5 * time.Minute // for a whole log
	pipeLimit   = time.Second     // for a killed tool's children to let go of its pipes
)

// Output returns what the tool prints. A failure's error quotes the tool's own complaint.
func Output(ctx context.Context, tool string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	var complaint bytes.Buffer
	cmd := command(ctx, tool, args)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	return out, failure(ctx, tool, err, complaint.String())
}

// Stream hands the tool's stdout to read as it comes. If read fails, the tool is ended and that error is returned.
func Stream(ctx context.Context, read func(io.Reader) error, tool string, args ...string) error {
	return stream(ctx, read, false, tool, args)
}

// StreamBoth is Stream for stdout and stderr together, in the order that they were written.
func StreamBoth(ctx context.Context, read func(io.Reader) error, tool string, args ...string) error {
	return stream(ctx, read, true, tool, args)
}

func stream(ctx context.Context, read func(io.Reader) error, both bool, tool string, args []string) error {
	ctx, cancel := context.WithTimeout(ctx, streamLimit)
	defer cancel()
	cmd := command(ctx, tool, args)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return failure(ctx, tool, err, "")
	}
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	if both {
		cmd.Stderr = cmd.Stdout
	}
	if err := cmd.Start(); err != nil {
		return failure(ctx, tool, err, "")
	}
	defer context.AfterFunc(ctx, func() { out.Close() })()
	if err := read(out); err != nil && ctx.Err() == nil {
		cancel()
		_ = cmd.Wait() // it was killed; read's error is the cause
		return err
	}
	err = errors.Join(cmd.Wait(), ctx.Err())
	return failure(ctx, tool, err, complaint.String())
}

func command(ctx context.Context, tool string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.WaitDelay = pipeLimit
	return cmd
}

func failure(ctx context.Context, tool string, err error, complaint string) error {
	complaint = strings.TrimSpace(complaint)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s: %w", tool, exec.ErrNotFound)
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not answer: %w", tool, ctx.Err())
	case complaint != "":
		return fmt.Errorf("%s: %.300s", tool, complaint[strings.LastIndexByte(complaint, '\n')+1:])
	}
	return fmt.Errorf("%s: %w", tool, err)
}
