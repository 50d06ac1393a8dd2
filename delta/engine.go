package delta

import (
	"fmt"
	"slices"
	"time"
)

// engineFold folds the scrapes and the log of one engine.
type engineFold struct {
	setup    EngineSetup
	profiles []Profile
	offline  bool
	interval time.Duration // the longest that is meant to pass between scrapes

	dialect       *dialect
	table         table
	roles         map[Role]*selection // without those that the engine lacks
	idle          []*selection
	idleGaugesLag bool     // they stay above 0 after the work, so they say nothing of its end
	signals       []*track // the series that can show a restart
	work          []*track
	watch         restartWatch

	levels            map[Role]*gauge
	load              load // in the latest scrape
	peak              load
	peakKVUsage       *float64
	underLoad         bool // in the latest scrape
	loadSampleCount   int
	sampledSettling   bool
	activity          activity
	round             int     // of the latest scrape
	recentPreemptions float64 // the highest new reading of that role
	workDone          float64
	workAt            time.Duration // when workDone last moved

	busy, busyAtBegin string // the gauge that showed work in the latest scrape, and in the first
	restarts          int
	firstRestart      string
	badScrapes        int
	firstBad          string
	lastError         string // of the latest failed scrape
	lost              bool   // the latest scrape failed
	beganLost         bool
	headless          bool // the cell's first readings were lost
	sampling          samplingFold
	samplesAtWork     int // before the settling
	log               logFold
}

func newEngineFold(setup EngineSetup, cell *Setup) *engineFold {
	return &engineFold{
		setup: setup, profiles: cell.Profiles, offline: cell.Offline, interval: cell.LongestInterval,
		dialect: recognise(cell.Profiles, &Page{}), table: newTable(), levels: map[Role]*gauge{},
		log: logFold{setup: setup.Log, profiles: cell.Profiles},
	}
}

func (e *engineFold) add(r Reading, w *window) {
	page, tb := r.Scrape.Page, &e.table
	e.lost, e.round = page == nil, r.Scrape.Round
	if e.sampling.add(r, e.lost); e.lost {
		e.lastError = r.Scrape.Error
		return
	}
	if r.At <= w.stop {
		e.samplesAtWork++
	}
	// Some engines print nothing of their own before the first request.
	if e.dialect.Kind == genericKind && (tb.scrapes == 0 || tb.hasNewNames(page)) {
		e.dialect = recognise(e.profiles, page)
	}
	if tb.load(page, e.dialect) {
		e.bindRoles()
	}
	if sign := e.restartSign(r); sign != "" {
		if e.restarts++; e.restarts == 1 {
			e.firstRestart = sign
		}
		tb.restart()
	}
	tb.fold(r.At, w)
	e.noteBadLines(page)
	e.foldLevels(r.At, w)

	workDone := 0.0
	for _, t := range e.work {
		workDone += t.roughGain()
	}
	moved := workDone != e.workDone
	if moved || tb.scrapes == 1 {
		e.workDone, e.workAt = workDone, r.At
	}
	if e.busy = e.busySign(); tb.scrapes == 1 {
		e.busyAtBegin = e.busy
	}
	e.trackActivity(r, w, moved)
	e.foldPeaks(r.At > w.stop)
}

func (e *engineFold) bindRoles() {
	tb, d := &e.table, e.dialect
	e.roles, e.idle, e.work = map[Role]*selection{}, nil, nil
	e.signals = slices.DeleteFunc(slices.Clone(tb.tracks), func(t *track) bool { return !t.tellsStart() })
	for _, role := range allRoles {
		s := tb.selectFirst(d.Roles[role], role, d)
		if s == nil {
			continue
		}
		e.roles[role] = s
		if !slices.Contains(gaugeRoles, role) {
			e.signals = append(e.signals, s.tracks()...)
		}
		if slices.Contains(histogramRoles, role) { // a bucket can fall while the count rises
			for _, t := range s.tracks() {
				for _, b := range t.family.buckets {
					e.signals = append(e.signals, b.track)
				}
			}
		}
		if slices.Contains(workRoles, role) {
			e.work = append(e.work, s.tracks()...)
		}
	}
	for index, sources := range [][]Source{d.Idle, d.IdleFallback} {
		e.idleGaugesLag = index > 0 && d.LaggingGauges != ""
		for i := range sources {
			if s := tb.bind(&sources[i], roleRunning, d); s != nil {
				e.idle = append(e.idle, s)
			}
		}
		if len(e.idle) > 0 {
			return
		}
	}
}

func (e *engineFold) foldLevels(at time.Duration, w *window) {
	tb := &e.table
	e.load = load{}
	for _, role := range gaugeRoles {
		isFraction := role == roleKVUsage || role == roleAcceptance
		value, ok := e.roles[role].level(tb, isFraction)
		if !ok {
			continue
		}
		if e.levels[role] == nil {
			e.levels[role] = &gauge{}
		}
		if level := e.levels[role]; role == roleRecentPreemptions && level.samples > 0 && Float(value) != level.stats.Last {
			e.recentPreemptions = max(e.recentPreemptions, value)
		}
		e.levels[role].add(at, Float(value), w)
		switch role {
		case roleRunning:
			e.load.running = value
		case roleWaiting:
			e.load.waiting = value
		case roleWaitingByReason:
			s := e.roles[role]
			e.load.byReason = map[string]float64{}
			for _, group := range s.groups {
				if waiting, ok := s.groupLevel(tb, group); ok {
					e.load.byReason[group[0].series.label(s.By)] += waiting
				}
			}
		}
	}
}

func (e *engineFold) busySign() string {
	for _, s := range e.idle {
		if value, ok := s.level(&e.table, false); ok && value > 0 {
			return fmt.Sprintf("%s was %s", s.printedName(), Float(value))
		}
	}
	return ""
}

func (e *engineFold) noteBadLines(page *Page) {
	if len(page.Bad) == 0 && len(e.table.unusable) == 0 {
		return
	}
	if e.badScrapes++; e.badScrapes > 1 {
		return
	}
	if len(page.Bad) > 0 {
		e.firstBad = fmt.Sprintf("line %d of scrape %d, %#.80q", page.Bad[0].Number, e.table.scrapes, page.Bad[0].Text)
	} else {
		e.firstBad = fmt.Sprintf("%#.120q in scrape %d, which has an impossible value or two different ones", e.table.unusable[0].series.Key, e.table.scrapes)
	}
}

// restless reports whether the work counters have moved within the profile's
// quiet time. Stillness before since does not count: a late count may follow it.
func (e *engineFold) restless(since time.Duration) bool {
	quiet := e.dialect.quietTime()
	return quiet > 0 && e.sampling.last-max(e.workAt, since) < quiet
}

// doubt returns what makes every delta of the engine a lower bound, if anything does.
func (e *engineFold) doubt() Doubt {
	switch {
	case e.restarts > 0:
		return DoubtRestart
	case e.lost, e.beganLost:
		return DoubtEngineLost
	case e.headless, e.table.churn.needed:
		return DoubtLeftOut
	case e.replaced():
		return DoubtVanished
	}
	return ""
}

// replaced reports whether the latest page lacks every one of the engine's work counters.
func (e *engineFold) replaced() bool {
	return len(e.work) > 0 && !slices.ContainsFunc(e.work, func(t *track) bool { return !e.table.vanishes(t) })
}
