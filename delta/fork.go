package delta

import (
	"maps"
	"slices"
	"time"
)

// fork returns a fold that starts where e stands, as if e's latest scrape were its first.
func (e *engineFold) fork() *engineFold {
	f := &engineFold{
		setup: e.setup, profiles: e.profiles, offline: e.offline, interval: e.interval, dialect: e.dialect, table: newTable(), levels: map[Role]*gauge{},
		log: logFold{setup: e.log.setup, profiles: e.profiles, rules: e.log.rules, incidents: e.log.incidents.ongoing()},
	}
	// What a silent engine did before the fork must not count after it.
	if f.beganLost, f.lost, f.lastError = e.lost, e.lost, e.lastError; e.lost {
		return f
	}
	f.table, f.watch, f.busy = e.table.fork(e.sampling.last), e.watch, e.busy
	f.sampling, f.samplesAtWork = samplingFold{samples: 1, last: e.sampling.last}, 1
	f.bindRoles()
	f.foldLevels(e.sampling.last, nil)
	f.busyAtBegin, f.round = e.busy, e.round
	f.activity = activity{previousAt: e.sampling.last, hadQueue: e.activity.hadQueue}
	return f
}

func (tb *table) fork(at time.Duration) table {
	f := table{
		byID: make(map[string]*track, len(tb.tracks)), byName: make(map[string][]*track, len(tb.byName)),
		familyOf: make(map[string]*family, len(tb.families)), types: maps.Clone(tb.types),
		scrapes: 1, firstBad: slices.Clone(tb.lastBad), lastBad: slices.Clone(tb.lastBad), churn: tb.churn,
	}
	tracks := make([]track, len(tb.tracks))
	for i, old := range tb.tracks {
		t := &tracks[i]
		*t = track{series: old.series, id: old.id, familyID: old.familyID, name: old.name, kind: old.kind, next: old.next, last: old.last}
		t.present, t.everRead, t.usable = old.present, old.present, old.present
		if old.scrape == tb.scrapes {
			t.scrape = 1
		}
		// A series whose line was bad has no base yet; one that had vanished resumes from its last value.
		t.counter = counter{base: old.last, rounding: old.counter.rounding, started: old.counter.started && (old.present || tb.vanishes(old))}
		if t.counter.started && !t.present && t.last.Series == nil {
			continue // gone since a restart, so it will start from 0 like any new series
		}
		if !t.counter.started && t.kind.cumulative() {
			t.last, t.counter.base = Sample{}, Sample{}
		}
		if t.kind == kindGauge && t.present {
			t.gauge.add(at, t.last.Value, nil)
		}
		f.register(t)
	}
	for _, s := range tb.slots {
		if s.track == nil {
			f.slots = append(f.slots, s)
		} else if t := f.byID[s.track.id]; t != nil {
			f.slots = append(f.slots, slot{s.series, t})
		}
	}
	return f
}
