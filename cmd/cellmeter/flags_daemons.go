package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cellmeter/internal/api"
	"cellmeter/internal/client"
	"cellmeter/internal/evidence"
)

// daemonVariable replaces the packaged daemon's socket as the default.
const daemonVariable = "CELLMETER_DAEMON"

// daemonFlags say how to reach the daemons.
type daemonFlags struct {
	daemons      []string
	daemonAccess client.Access
}

func (f *daemonFlags) register(cmd *cobra.Command) {
	flags, access := cmd.Flags(), &f.daemonAccess
	flags.StringArrayVar(&f.daemons, "daemon", nil, "a daemon's `[HOST=]ADDR`: unix:PATH or a URL (repeatable; default without --engine: $"+daemonVariable+" or unix:"+api.DefaultSocket+")")
	flags.StringVar(&access.CAFile, "daemon-ca-file", "", "a PEM `FILE` of the authorities to trust for daemons")
	flags.StringVar(&access.CertFile, "daemon-cert-file", "", "a PEM `FILE` with a client certificate for daemons")
	flags.StringVar(&access.KeyFile, "daemon-key-file", "", "a PEM `FILE` with its key")
	flags.StringVar(&access.BasicAuthFile, "daemon-basic-auth-file", "", "a `FILE` with USER:PASSWORD for daemons (default: $"+client.BasicAuthVariable+")")
	flags.DurationVar(&access.Patience, "daemon-timeout", 0, "longest wait for a daemon that does not answer (default: "+client.DefaultPatience.String()+", and less for one that never has)")
}

// clientOptions holds the daemons that were given, which may be none.
func (f *daemonFlags) clientOptions() (o client.Options, err error) {
	for _, text := range f.daemons {
		address, err := client.ParseAddress(text)
		if err != nil {
			return o, usageError("--daemon: %w", err)
		}
		if slices.ContainsFunc(o.Daemons, func(other client.Address) bool {
			return other.Location == address.Location || other.Host != "" && other.Host == address.Host
		}) {
			return o, usageError("--daemon: %s, or its host's name, is given twice", address.Location)
		}
		o.Daemons = append(o.Daemons, address)
	}
	if o.Access = f.daemonAccess; o.Access.Patience < 0 {
		return o, usageError("--daemon-timeout cannot be negative")
	}
	return o, makeAbsolute(&o.Access.CAFile, &o.Access.CertFile, &o.Access.KeyFile, &o.Access.BasicAuthFile)
}

// makeAbsolute lets the cell be ended from another folder.
func makeAbsolute(paths ...*string) (err error) {
	for _, path := range paths {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}

var errNoDaemon = errors.New("no daemon listens")

// withDefaultDaemon adds the default daemon if none was given. The error is errNoDaemon if its socket is not there.
func withDefaultDaemon(o *client.Options) error {
	if len(o.Daemons) > 0 {
		return nil
	}
	text := os.Getenv(daemonVariable)
	if text == "" {
		text = api.DefaultSocket
	}
	if filepath.IsAbs(text) {
		text = "unix:" + text
	}
	address, err := client.ParseAddress(text)
	if err != nil {
		return usageError("$%s: %w", daemonVariable, err)
	}
	if socket := address.Socket(); socket != "" {
		if _, err := os.Stat(socket); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w at %s", errNoDaemon, socket)
		}
	}
	o.Daemons = []client.Address{address}
	return nil
}

// checkForDaemon turns down the source flags, since a daemon reads only what its configuration names.
func (f *engineFlags) checkForDaemon(cmd *cobra.Command) error {
	const instead = "Change the daemon's configuration, or record without it by giving --engine URL and no --daemon"
	for _, name := range []string{"cgroup", "unit", "pid", "container", "log", "gpu", "profile", "scrape-timeout", "bearer-token-file", "insecure-skip-verify"} {
		if cmd.Flags().Changed(name) {
			return usageError("--%s cannot go with a daemon, which reads only its configured sources. %s", name, instead)
		}
	}
	for _, name := range []string{"ca-file", "cert-file", "key-file", "basic-auth-file"} {
		if cmd.Flags().Changed(name) {
			return usageError("--%[1]s is for an engine, which the daemon reaches by itself; for the daemon, give --daemon-%[1]s", name)
		}
	}
	for _, text := range f.engines {
		host, name, qualified := strings.Cut(text, "/")
		if !evidence.IsEngineName(host) || qualified && !evidence.IsEngineName(name) {
			return usageError("with a daemon, --engine is the NAME or HOST/NAME of a configured engine, not a URL. %s", instead)
		}
	}
	return nil
}

// checkUnused turns down the flags for daemons in a cell that has none.
func (f *daemonFlags) checkUnused() error {
	if f.daemonAccess != (client.Access{}) {
		return usageError("the --daemon-... flags need --daemon")
	}
	return nil
}

// given returns a flag's value, or "" to leave it to the daemon.
func given(cmd *cobra.Command, flag string) string {
	if !cmd.Flags().Changed(flag) {
		return ""
	}
	return cmd.Flag(flag).Value.String()
}

// asUsage gives wrong choices of daemons and engines their exit status.
func asUsage(err error) error {
	if _, misused := errors.AsType[client.UsageError](err); misused {
		return &exitError{statusUsage, err}
	}
	return err
}
