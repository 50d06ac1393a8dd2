package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
)

// claimFlags are what the user knows about a cell.
type claimFlags struct {
	labels  labelsValue
	expect  expectValue
	results string
}

func (f *claimFlags) register(cmd *cobra.Command) {
	f.labels = labelsValue{}
	cmd.Flags().Var(&f.expect, "expect", "what the client completed, any of requests=N,input_tokens=N,generated_tokens=N,refused_requests=N; warmup_requests=N for those sent besides")
	cmd.Flags().StringVar(&f.results, "results", "", "the load generator's result `FILE`, or a directory or quoted glob in which it writes one; read when the cell ends")
	cmd.Flags().Var(f.labels, "label", "a label of the cell, such as arm=candidate (repeatable)")
}

type labelsValue map[string]string

func (v labelsValue) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("a label is KEY=VALUE")
	}
	if old, given := v[key]; given && old != value {
		return fmt.Errorf("%s is already %q", key, old)
	}
	v[key] = value
	return nil
}
func (labelsValue) String() string { return "" }
func (labelsValue) Type() string   { return "K=V" }

type expectValue struct{ delta.Expect }

func (v *expectValue) Set(text string) error {
	totals := map[string]**int64{
		"requests": &v.Requests, "input_tokens": &v.InputTokens, "generated_tokens": &v.GeneratedTokens, "refused_requests": &v.RefusedRequests,
		"warmup_requests": &v.WarmupRequests,
	}
	for pair := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(pair, "=")
		total := totals[strings.TrimSpace(key)]
		if total == nil {
			return fmt.Errorf("%q is not requests, input_tokens, generated_tokens, refused_requests or warmup_requests; write numbers without separators", key)
		}
		// A harness that keeps its totals as floats prints 200.0.
		n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(value), ".0"), 10, 54)
		if err != nil || n < 0 {
			return fmt.Errorf("%s must be a whole number from 0, not %q", key, value)
		}
		if *total != nil && **total != n {
			return fmt.Errorf("%s is given twice", key)
		}
		*total = &n
	}
	return nil
}
func (*expectValue) String() string { return "" }
func (*expectValue) Type() string   { return "TOTALS" }

// storeFlags say where a cell is kept, and how it ends.
type storeFlags struct {
	claimFlags
	out, phase    string
	attach        []string
	settleTimeout time.Duration
}

func registerOut(cmd *cobra.Command, out *string) {
	cmd.Flags().StringVar(out, "out", "cells", "the `DIR` that holds a folder for each cell")
}

func (f *storeFlags) register(cmd *cobra.Command) {
	f.claimFlags.register(cmd)
	cmd.Flags().StringVar(&f.phase, "phase", "", "the `LABEL` of the phase that expectations, results and reports are about (default: the whole cell)")
	cmd.Flags().StringArrayVar(&f.attach, "attach", nil, "a `FILE` to copy into the cell when it ends (repeatable)")
	cmd.Flags().DurationVar(&f.settleTimeout, "settle-timeout", recorder.DefaultSettleTimeout, "longest wait for the engine to go idle")
	registerOut(cmd, &f.out)
}

// folder checks the flags, and returns the folder of the named cell.
func (f *storeFlags) folder(name string) (dir string, err error) {
	if err := evidence.CheckCellName(name); err != nil {
		return "", usageError("%w", err)
	}
	if f.settleTimeout < 0 {
		return "", usageError("--settle-timeout cannot be negative")
	}
	for i, path := range f.attach {
		if namesake(f.attach[:i], path) >= 0 {
			return "", usageError("--attach: two files are named %s", filepath.Base(path))
		}
		if f.attach[i], err = filepath.Abs(path); err != nil {
			return "", err
		}
	}
	if f.results != "" {
		f.results, err = filepath.Abs(f.results)
	}
	return filepath.Join(f.out, name), err
}

// namesake returns the index of the attachment that a cell would store under the same name as path, or -1.
func namesake(attached []string, path string) int {
	return slices.IndexFunc(attached, func(other string) bool { return filepath.Base(other) == filepath.Base(path) })
}

// recordFlags are those of the commands that begin a cell.
type recordFlags struct {
	sourceFlags
	daemonFlags
	storeFlags
	outputFlags
}

func (f *recordFlags) register(cmd *cobra.Command) {
	f.sourceFlags.register(cmd)
	f.daemonFlags.register(cmd)
	f.storeFlags.register(cmd)
	f.outputFlags.register(cmd)
}

// intervalValue is a duration, off, or where that makes sense, auto.
type intervalValue struct {
	interval time.Duration
	hasAuto  bool
}

func (v *intervalValue) Set(text string) (err error) {
	v.interval, err = recorder.ParseInterval(text, v.hasAuto)
	return err
}

func (v *intervalValue) String() string {
	switch v.interval {
	case recorder.IntervalAuto:
		return "auto"
	case recorder.IntervalOff:
		return "off"
	}
	return v.interval.String()
}
func (*intervalValue) Type() string { return "duration" }

// paceFlags say how often to sample.
type paceFlags struct{ engine, host intervalValue }

func (f *paceFlags) register(cmd *cobra.Command) {
	f.engine, f.host = intervalValue{recorder.IntervalAuto, true}, intervalValue{interval: recorder.DefaultHostInterval}
	cmd.Flags().Var(&f.engine, "interval", "time between engine scrapes, off, or auto to slow down as the load goes on")
	cmd.Flags().Var(&f.host, "host-interval", "time between GPU and cgroup samples, or off")
}
