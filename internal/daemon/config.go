package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
)

// Config is a daemon's settings. docs/daemon.md describes each.
type Config struct {
	Fixed
	recorder.Sources
	ProfileFiles []string // which the caller reads into Sources
	Host         string
	Version      string

	Interval, HostInterval, SettleTimeout time.Duration
	MaxCellAge                            time.Duration
	Retention                             time.Duration // 0 keeps everything
	Limits                                Limits
}

// Fixed are the settings that a reload cannot change.
type Fixed struct {
	Listen, MetricsListen []string
	SocketGroup           string
	WebConfigFile         string
	State                 string
}

// Limits bound what callers can ask for.
type Limits struct {
	OpenCells, Marks, Phases, Uploads int
	UploadBytes, ResultsBytes         int64
	MinInterval, MaxSettleTimeout     time.Duration
}

const maxRequestBytes = 64 << 10

// DefaultMaxCellAge is when a forgotten cell is closed.
const DefaultMaxCellAge = 24 * time.Hour

// DefaultConfig has no engine.
func DefaultConfig() Config {
	host, _ := os.Hostname()
	host = host[:min(len(host), 64)]
	state, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":")
	if !evidence.IsEngineName(host) {
		host = "localhost"
	}
	return Config{
		State: state, ScrapeTimeout: recorder.DefaultScrapeTimeout, Host: host,
		Interval: recorder.IntervalAuto, HostInterval: recorder.DefaultHostInterval, SettleTimeout: recorder.DefaultSettleTimeout,
		MaxCellAge: DefaultMaxCellAge,
		Limits: Limits{
			OpenCells: 16, Marks: 10_000, Uploads: 32, UploadBytes: 1 << 30, MinInterval: 10 * time.Millisecond, MaxSettleTimeout: 10 * time.Minute,
			Phases: 2000, ResultsBytes: 64 << 20, // what an end can do within the unit's MemoryMax
		},
	}
}

// Check says what is wrong with the settings, or returns nil. It reaches no engine.
func (c Config) Check() error {
	switch {
	case !evidence.IsEngineName(c.Host):
		return fmt.Errorf("the host name %q must be up to 64 letters, digits, dots, dashes and underscores", c.Host)
	case c.MaxCellAge <= 0 || c.ScrapeTimeout <= 0:
		return errors.New("the longest age of a cell and the scrape timeout must be more than 0")
	case c.SettleTimeout < 0 || c.Retention < 0:
		return errors.New("the settle timeout and the retention cannot be negative")
	case c.Retention > 0 && c.Retention < time.Hour:
		return fmt.Errorf("a retention of %s is under an hour. The unit m is minutes: give months in days, such as 180d", c.Retention)
	}
	for _, address := range slices.Concat(c.Listen, c.MetricsListen) {
		if err := checkAddress(address, c.WebConfigFile); err != nil {
			return err
		}
	}
	return checkWebConfig(c.WebConfigFile)
}

func (c Config) limits() api.Limits {
	l := c.Limits
	return api.Limits{
		OpenCells: l.OpenCells, Marks: l.Marks, Phases: l.Phases, Uploads: l.Uploads,
		UploadBytes: l.UploadBytes, ResultsBytes: l.ResultsBytes, RequestBytes: maxRequestBytes,
		MinInterval: l.MinInterval.String(), MaxSettleTimeout: l.MaxSettleTimeout.String(), MaxCellAge: c.MaxCellAge.String(),
	}
}

// choose returns the named engines in their configured order, or all when none is named.
func (c Config) choose(names []string) ([]recorder.Engine, error) {
	var known []string
	var chosen []recorder.Engine
	for _, e := range c.Engines {
		if known = append(known, e.Name); len(names) == 0 || slices.Contains(names, e.Name) {
			chosen = append(chosen, e)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			// The name is not quoted, because a caller who gives a URL may have put a password in it.
			return nil, api.Errorf(api.BadRequest, "engines takes the names of configured engines, not addresses; this daemon has: %s", cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	if len(chosen) == 0 {
		return nil, api.Errorf(api.SourceError, "the daemon has no engine: name one under engines in its configuration, and reload it")
	}
	return chosen, nil
}
