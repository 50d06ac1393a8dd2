// Package recorder reads a cell's sources, stores each reading as evidence and
// folds it as it comes. Each source runs at its own pace and fails alone.
package recorder

import (
	"encoding/json"
	"errors"
	"time"

	"cellmeter/delta"
	"cellmeter/gpu"
	"cellmeter/internal/evidence"
)

// The values of Options.Interval that are not durations.
const (
	IntervalAuto time.Duration = -1
	IntervalOff  time.Duration = 0
)

// ParseInterval reads off, a duration, or where that makes sense, auto.
func ParseInterval(text string, hasAuto bool) (time.Duration, error) {
	switch interval, err := time.ParseDuration(text); {
	case text == "off":
		return IntervalOff, nil
	case text == "auto" && hasAuto:
		return IntervalAuto, nil
	case err != nil || interval < time.Millisecond:
		return 0, errors.New("give off, or a duration from 1ms such as 500ms or 2s")
	default:
		return interval, nil
	}
}

// None turns off the source that it is given for: an engine's Cgroup or Log.
const None = "none"

// The defaults of Options.
const (
	DefaultHostInterval  = 50 * time.Millisecond
	DefaultSettleTimeout = 60 * time.Second
	DefaultScrapeTimeout = 10 * time.Second
)

// Engine says where one engine is. What is left empty is discovered.
type Engine struct {
	Name, Address   string
	Cgroup, Log     string
	Unit, Container string
	PID             int
	Access          evidence.Access // on top of that of the Sources
}

// Sources says what to read.
type Sources struct {
	Engines       []Engine
	Access        evidence.Access
	ScrapeTimeout time.Duration
	Profiles      []delta.Profile
	GPU           gpu.Selection
}

func (s Sources) routeTo(e Engine) route {
	return route{e.Name, e.Address, s.Access.With(e.Access), s.ScrapeTimeout}
}

// Options describes a cell to record.
type Options struct {
	Sources
	Dir     string // the cell's folder, whose base name is the cell's name
	Labels  map[string]string
	Expect  delta.Expect
	Phase   string   // the one that Expect and Results are about
	Results string   // the load generator's result file, read when the cell ends
	Attach  []string // files to copy into the cell when it ends

	Interval      time.Duration // between engine scrapes
	HostInterval  time.Duration // between GPU and cgroup samples; 0 is off
	SettleTimeout time.Duration

	// Shared is set in a daemon. Then the cell is committed as it goes, and can be recovered.
	Shared *Shared
	Note   json.RawMessage // kept with the start, for [Recover]

	// OnWait, if set, hears what the recorder is waiting for, and "" when the wait is over.
	OnWait func(what string)
}
