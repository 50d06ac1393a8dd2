package delta

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const startTimeMetric = "process_start_time_seconds"

// restartWatch remembers the signs by which an engine shows that it is a new process.
type restartWatch struct {
	header string
	// latestBoot is the latest moment at which the engine can have started, going by its uptime.
	latestBoot time.Duration
	uptime     float64
	hasUptime  bool
}

func (t *track) tellsStart() bool { return t.kind == kindCreated || t.name == startTimeMetric }

// restartSign describes what in the loaded page shows a restart, or returns "".
func (e *engineFold) restartSign(r Reading) (sign string) {
	watch, tb := &e.watch, &e.table
	if header := r.Scrape.StartHeader; header != "" {
		if watch.header != "" && header != watch.header {
			sign = "its start header changed"
		}
		watch.header = header
	}
	if uptime, ok := e.roles[roleUptime].level(tb, true); ok {
		boot := r.At - time.Duration(uptime*float64(time.Second))
		// Uptime is in whole seconds, and another machine's clock drifts.
		slack := 2*time.Second + r.At/1000
		if watch.hasUptime && (uptime < watch.uptime || !e.offline && boot > watch.latestBoot+slack) {
			sign, watch.hasUptime = "its uptime fell behind the clock", false
		}
		if !watch.hasUptime || boot+r.Took < watch.latestBoot {
			watch.latestBoot = boot + r.Took
		}
		watch.uptime, watch.hasUptime = uptime, true
	}
	for _, t := range e.signals {
		switch {
		case sign != "":
			return sign
		case t.tellsStart():
			if tb.readable(t) && t.last.Series != nil && t.next.Value != t.last.Value {
				sign = t.series.Name + " changed"
			}
		case tb.falls(t):
			sign = fmt.Sprintf("%s fell from %s to %s", t.series.Name, t.last.Value, t.next.Value)
		case e.dialect.VanishOnRestart && t.present && t.last.Value.positive() && tb.vanishes(t):
			sign = t.series.Name + " vanished"
		}
	}
	if sign != "" || !tb.anyFell {
		return sign
	}
	return tb.describeJointFall()
}

// describeJointFall finds a restart in the counters that no profile reads: one metric may be reset, but not several at once.
func (tb *table) describeJointFall() string {
	const metricsForRestart = 3
	var names []string
	for _, t := range tb.tracks {
		if !t.kind.cumulative() || t.kind == kindSum || !tb.falls(t) {
			continue
		}
		name := strings.TrimSuffix(t.series.Name, kindSuffix[t.kind])
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(names) == metricsForRestart {
			return "the counters of " + strings.Join(names, ", ") + " fell together"
		}
	}
	return ""
}
