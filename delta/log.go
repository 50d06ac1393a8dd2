package delta

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// logFold folds the used lines of one engine's log.
type logFold struct {
	setup    LogSetup
	profiles []Profile
	rules    []logRule

	// startup holds lines about loading. They are read at the end, when the engine's kind is known.
	startup    []string
	incidents  incidents
	refusals   int
	preempted  bool
	crashCause string // the latest line that can end the engine
	complete   bool
	lastError  string
}

func (l *logFold) add(r Reading) {
	if l.rules == nil {
		l.rules = logRulesOf(l.profiles...)
	}
	l.complete, l.lastError = r.Log.Final, cmp.Or(r.Log.Error, l.lastError)
	for _, line := range r.Log.Lines {
		l.addLine(line, r.At, r.Log.History)
	}
}

func (l *logFold) addLine(line LogLine, readAt time.Duration, history bool) {
	aboutStartup, counted := false, history
	for _, rule := range l.rules {
		match := rule.pattern.FindStringSubmatch(line.Text)
		switch {
		case match == nil || rule.event == logIgnore:
		case rule.event < logGPUOOM:
			if aboutStartup = true; rule.event == logStart {
				l.incidents.close()
				l.crashCause = ""
			}
		case counted:
		case rule.event == logPreemption:
			l.preempted = true
		case rule.event == logFatal:
			l.crashCause = match[0]
		case rule.event == logRefusal:
			l.refusals, counted = l.refusals+1, true
		default:
			l.incidents.add(line, readAt, rule.group(match, "gpu"), rule.group(match, "size"), rule.event == logGPUOOMOnce)
			l.crashCause, counted = match[0], true
		}
	}
	if aboutStartup {
		// Enough for the latest start of a thousand workers, however often a crash loop starts them.
		const kept = 10_000
		if l.startup = append(l.startup, line.Text); len(l.startup) > 2*kept {
			l.startup = slices.Delete(l.startup, 0, kept)
		}
	}
}

func (r logRule) group(match []string, name string) string {
	if i := r.pattern.SubexpIndex(name); i >= 0 {
		return match[i]
	}
	return ""
}

func (l *logFold) unavailable() string {
	return cmp.Or(l.setup.Unavailable, "no log was read (see --log)")
}

func (l *logFold) gpuOOMs() Figure {
	count := Float(float64(l.incidents.count))
	switch {
	case l.setup.Source == "":
		return unknownFigure(l.unavailable())
	case l.lastError != "":
		return bounded(count, nil, l.setup.Source, "the log was not read in full: "+l.lastError)
	case !l.complete:
		return bounded(count, nil, l.setup.Source, "the log was not read to the end")
	case l.setup.Guessed && len(l.startup) == 0 && !count.positive():
		return unknownFigure(l.setup.Source + " does not show the engine starting, so its output may go elsewhere (see --log)")
	}
	return measuredFigure(count, l.setup.Source)
}

func (l *logFold) findings() []Finding {
	if l.lastError == "" {
		return nil
	}
	return []Finding{finding(Gap, "the log was not read in full, so GPU out-of-memory errors may be missed: %s", l.lastError)}
}

// incidents counts GPU out-of-memory errors once each, though every rank prints
// one in each traceback that it passes through.
type incidents struct {
	count  int
	sizes  map[string]string // what each GPU failed to allocate in the open incident; nil when none is open
	last   LogLine
	readAt time.Duration
}

func (in *incidents) add(line LogLine, readAt time.Duration, gpu, size string, once bool) {
	const longestEcho, mostLinesBetween = 10 * time.Second, 1000
	elapsed := readAt - in.readAt
	if line.Clock != nil && in.last.Clock != nil {
		elapsed = time.Duration((*line.Clock-*in.last.Clock+secondsPerDay*3/2)%secondsPerDay-secondsPerDay/2) * time.Second
	}
	otherSize := size != "" && in.sizes[gpu] != "" && in.sizes[gpu] != size
	if once || in.sizes == nil || otherSize || elapsed > longestEcho || line.Number-in.last.Number > mostLinesBetween {
		in.count, in.sizes = in.count+1, map[string]string{}
	}
	if in.last, in.readAt = line, readAt; size != "" {
		in.sizes[gpu] = size
	}
}

func (in *incidents) close() { in.sizes = nil }

// ongoing returns a count of 0 that knows the echoes of the open incident.
func (in incidents) ongoing() incidents {
	in.count, in.sizes = 0, maps.Clone(in.sizes)
	return in
}
