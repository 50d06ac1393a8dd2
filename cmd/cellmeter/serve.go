package main

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"cellmeter/internal/api"
	"cellmeter/internal/daemon"
	"cellmeter/internal/recorder"
)

type serveFlags struct {
	sourceFlags
	pace                  paceFlags
	config                string
	check                 bool
	host                  string
	fixed                 daemon.Fixed
	settleTimeout         time.Duration
	maxCellAge, retention ageValue
}

// ageValue is a duration that can also be given in days.
type ageValue time.Duration

func (v *ageValue) Set(text string) error {
	age, err := daemon.ParseDuration(text)
	*v = ageValue(age)
	return err
}
func (v *ageValue) String() string { return time.Duration(*v).String() }
func (*ageValue) Type() string     { return "duration" }

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve [--config FILE] [--engine URL] [--listen ADDRESS] [--state DIR]",
		Short: "Record cells for any harness, as a daemon",
		Long: "Serve the API that 'begin', 'mark', 'end' and 'run' use with --daemon. Flags override the configuration\n" +
			"file. SIGHUP reads it again, and SIGTERM leaves open cells for the next start.",
		Example:               "  cellmeter serve --engine localhost:8000 --listen unix:/tmp/cellmeter.sock --state ./state",
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		RunE:                  func(cmd *cobra.Command, _ []string) error { return serve(cmd, &f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", "a YAML `FILE` of settings")
	flags.BoolVar(&f.check, "check", false, "check the settings and exit")
	flags.StringArrayVar(&f.fixed.Listen, "listen", nil, "an `ADDRESS`, unix:PATH or HOST:PORT (repeatable; default: systemd's sockets, or unix:"+api.DefaultSocket+")")
	flags.StringArrayVar(&f.fixed.MetricsListen, "metrics-listen", nil, "an `ADDRESS` that serves only /metrics (repeatable)")
	flags.StringVar(&f.fixed.State, "state", "", "the `DIR` that holds the cells (default: $STATE_DIRECTORY)")
	flags.StringVar(&f.fixed.SocketGroup, "socket-group", "", "the `GROUP` that may use the socket (default: the daemon's own)")
	flags.StringVar(&f.fixed.WebConfigFile, "web-config-file", "", "exporter-toolkit's `FILE` of TLS and auth, which a non-loopback address needs")
	flags.StringVar(&f.host, "host", "", "this daemon's `NAME` in a cell of several hosts (default: the machine's)")
	f.register(cmd)
	f.pace.register(cmd)
	flags.DurationVar(&f.settleTimeout, "settle-timeout", recorder.DefaultSettleTimeout, "longest wait for the engine to go idle")
	f.maxCellAge = ageValue(daemon.DefaultMaxCellAge)
	flags.Var(&f.maxCellAge, "max-cell-age", "close a forgotten cell at this age, as interrupted")
	flags.Var(&f.retention, "retention", "delete finished cells at this age, such as 90d (default: keep everything)")
	return cmd
}

func serve(cmd *cobra.Command, f *serveFlags) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed log must not cost the open cells
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	load := func() (daemon.Config, error) { return f.load(cmd) }
	config, err := load()
	switch {
	case err != nil:
		return err
	case f.check:
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "The settings are valid.")
		return err
	case config.State == "":
		return usageError("name the folder for the cells, with --state DIR")
	}
	return daemon.Serve(ctx, config, load, reloads, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
}

func (f *serveFlags) load(cmd *cobra.Command) (c daemon.Config, err error) {
	if c = daemon.DefaultConfig(); f.config != "" {
		if c, err = daemon.ReadConfig(f.config); err != nil {
			return c, usageError("%w", err)
		}
	}
	sources := f.sourceFlags
	sources.files = slices.Concat(f.files, c.ProfileFiles)
	given, err := sources.sources()
	if err != nil {
		return c, err
	}
	c.Profiles, c.Access, c.Version = given.Profiles, given.Access, cmd.Root().Version
	for flag, override := range map[string]func(){
		"listen":          func() { c.Listen = f.fixed.Listen },
		"metrics-listen":  func() { c.MetricsListen = f.fixed.MetricsListen },
		"state":           func() { c.State = f.fixed.State },
		"socket-group":    func() { c.SocketGroup = f.fixed.SocketGroup },
		"web-config-file": func() { c.WebConfigFile = f.fixed.WebConfigFile },
		"host":            func() { c.Host = f.host },
		"engine":          func() { c.Engines = given.Engines },
		"gpu":             func() { c.GPU = given.GPU },
		"scrape-timeout":  func() { c.ScrapeTimeout = given.ScrapeTimeout },
		"interval":        func() { c.Interval = f.pace.engine.interval },
		"host-interval":   func() { c.HostInterval = f.pace.host.interval },
		"settle-timeout":  func() { c.SettleTimeout = f.settleTimeout },
		"max-cell-age":    func() { c.MaxCellAge = time.Duration(f.maxCellAge) },
		"retention":       func() { c.Retention = time.Duration(f.retention) },
	} {
		if cmd.Flags().Changed(flag) {
			override()
		}
	}
	if err := c.Check(); err != nil {
		return c, usageError("%w", err)
	}
	return c, nil
}
