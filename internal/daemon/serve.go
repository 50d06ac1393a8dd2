package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/prometheus/exporter-toolkit/web"

	"cellmeter/internal/api"
	"cellmeter/internal/recorder"
)

// Serve runs a daemon until ctx ends. For each value from reloads it calls load for new settings.
func Serve(ctx context.Context, config Config, load func() (Config, error), reloads <-chan os.Signal, log *slog.Logger) error {
	// Before any program is run for a cell, which must not inherit these.
	activated, err := activation.Listeners()
	if err != nil {
		return err
	}
	watchdog, err := systemd.SdWatchdogEnabled(true)
	if err != nil {
		return err
	}
	d, err := New(config, log)
	if err != nil {
		return err
	}
	servers := servers{webConfig: config.WebConfigFile, log: log, failed: make(chan error, 1)}
	defer func() {
		notify(systemd.SdNotifyStopping)
		d.suspend(recorder.ErrSuspended)
		servers.stop()
		d.Close()
	}()
	if err := servers.start(d, config.Fixed, activated); err != nil {
		return err
	}
	notify(systemd.SdNotifyReady)
	log.Info("ready", "state", d.store.dir, "engines", len(config.Engines))
	for feed := time.Tick(watchdog / 3); ; {
		select {
		case <-ctx.Done():
			return nil
		case err := <-servers.failed:
			return err
		case <-feed:
			d.openCells() // a daemon that is deadlocked stops here
			notify(systemd.SdNotifyWatchdog)
		case <-reloads:
			notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
			d.reloadFrom(load)
			notify(systemd.SdNotifyReady)
		}
	}
}

func notify(state string) { _, _ = systemd.SdNotify(false, state) } // systemd acts on what it misses

func (d *Daemon) reloadFrom(load func() (Config, error)) {
	config, err := load()
	if err != nil {
		d.metrics.reloaded.Set(0)
		d.log.Error("the new configuration is refused, and the old one stays", "err", err)
		return
	}
	if !reflect.DeepEqual(config.Fixed, d.config.Load().Fixed) {
		d.log.Warn("the addresses, the socket's group, the web configuration's path and the state folder change only at a restart")
	}
	d.Reload(config)
	d.metrics.reloaded.Set(1)
	d.log.Info("reloaded", "engines", len(config.Engines))
}

// servers has one server for each listener, since the toolkit's TLS and auth are for TCP alone.
type servers struct {
	webConfig string
	log       *slog.Logger
	failed    chan error
	all       []*http.Server
	serving   sync.WaitGroup
}

func (s *servers) start(d *Daemon, config Fixed, activated []net.Listener) error {
	handler, metrics := d.Handler(), http.NewServeMux()
	metrics.Handle(metricsRoute, d.metrics.handler())
	for _, listener := range activated {
		if listener == nil {
			return errors.New("systemd passed a socket that is not a ListenStream")
		}
		if err := s.serve(listener, handler); err != nil {
			return err
		}
	}
	if len(activated)+len(config.Listen) == 0 {
		config.Listen = []string{unixPrefix + api.DefaultSocket}
	}
	for i, address := range slices.Concat(config.Listen, config.MetricsListen) {
		if slices.ContainsFunc(activated, func(l net.Listener) bool { return addressOf(l) == address }) {
			continue
		}
		if i >= len(config.Listen) {
			handler = metrics
		}
		listener, err := listen(address, config.SocketGroup)
		if err == nil {
			err = s.serve(listener, handler)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func addressOf(listener net.Listener) string {
	if listener.Addr().Network() == "unix" {
		return unixPrefix + listener.Addr().String()
	}
	return listener.Addr().String()
}

func (s *servers) serve(listener net.Listener, handler http.Handler) error {
	// What a name resolved to, and what systemd passed, is known only now.
	address := addressOf(listener)
	if err := checkAddress(address, s.webConfig); err != nil {
		listener.Close()
		return err
	}
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	run := func() error { return server.Serve(listener) }
	if listener.Addr().Network() != "unix" {
		server.Handler = guardTCP(handler, listener.Addr(), s.webConfig)
		run = func() error { return web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &s.webConfig}, s.log) }
	}
	s.all = append(s.all, server)
	s.log.Info("listening", "address", address)
	s.serving.Go(func() {
		select {
		case s.failed <- fmt.Errorf("serving %s: %w", address, run()):
		default:
		}
	})
	return nil
}

// stop gives replies that are on their way a moment to get out.
func (s *servers) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	for _, server := range s.all {
		s.serving.Go(func() { _ = cmp.Or(server.Shutdown(ctx), server.Close()) }) // neither leaves anything to do
	}
	s.serving.Wait()
}
