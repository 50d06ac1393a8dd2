package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"cellmeter/gpu"
	"cellmeter/internal/recorder"
)

// sourceFlags say what to read.
type sourceFlags struct {
	engineFlags
	profileFlags
	cgroups, units, pids, containers, logs []string
	gpus                                   string
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	f.engineFlags.register(cmd)
	f.profileFlags.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.cgroups, "cgroup", nil, "the engine's cgroup `DIR`, or none (default: that of the process behind the URL)")
	flags.StringArrayVar(&f.units, "unit", nil, "the engine's systemd `UNIT`")
	flags.StringArrayVar(&f.pids, "pid", nil, "the engine's `PID`")
	flags.StringArrayVar(&f.containers, "container", nil, "the engine's container, by `NAME` or id")
	flags.StringArrayVar(&f.logs, "log", nil, "the engine's log `FILE`, or none (default: its unit's journal or its container's log)")
	flags.StringVar(&f.gpus, "gpu", "", "all, none, or a `LIST` of indices or UUIDs (default: those that the engine uses)")
}

func (f *sourceFlags) sources() (s recorder.Sources, err error) {
	s.ScrapeTimeout = f.timeout
	if s.Engines, s.Access, err = f.parse(); err != nil {
		return s, err
	}
	if s.GPU, err = gpu.ParseSelection(f.gpus); err != nil {
		return s, usageError("--gpu: %w", err)
	}
	for _, option := range []struct {
		flag   string
		values []string
		set    func(*recorder.Engine, string) error
	}{
		{"cgroup", f.cgroups, func(e *recorder.Engine, v string) (err error) { e.Cgroup, err = pathOrNone(v); return err }},
		{"log", f.logs, func(e *recorder.Engine, v string) (err error) { e.Log, err = pathOrNone(v); return err }},
		{"unit", f.units, func(e *recorder.Engine, v string) error { e.Unit = v; return nil }},
		{"container", f.containers, func(e *recorder.Engine, v string) error { e.Container = v; return nil }},
		{"pid", f.pids, setPID},
	} {
		if err := assign(s.Engines, option.values, option.set); err != nil {
			return s, usageError("--%s: %w", option.flag, err)
		}
	}
	s.Profiles, err = f.profiles()
	return s, err
}

func pathOrNone(path string) (string, error) {
	if path == recorder.None {
		return path, nil
	}
	return filepath.Abs(path)
}

func setPID(e *recorder.Engine, text string) (err error) {
	if e.PID, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || e.PID <= 0 {
		return fmt.Errorf("%q is not one process id", text)
	}
	return nil
}

// assign gives each [NAME=]VALUE to its engine. Among several engines, only "none" needs no name.
func assign(engines []recorder.Engine, values []string, set func(*recorder.Engine, string) error) error {
	given := map[string]bool{}
	for _, value := range values {
		name, rest, named := strings.Cut(value, "=")
		targets := engines
		if i := slices.IndexFunc(engines, func(e recorder.Engine) bool { return e.Name == name }); named && i >= 0 {
			targets, value = engines[i:i+1], rest
		} else if len(engines) == 0 {
			return errors.New("it needs --engine")
		} else if len(engines) > 1 && value != recorder.None {
			return fmt.Errorf("with several engines it takes NAME=VALUE, and %q names none of them", value)
		}
		if value == "" {
			return errors.New("the value is empty")
		}
		for i := range targets {
			if given[targets[i].Name] {
				return fmt.Errorf("it is given twice for %s", targets[i].Name)
			}
			given[targets[i].Name] = true
			if err := set(&targets[i], value); err != nil {
				return err
			}
		}
	}
	return nil
}
