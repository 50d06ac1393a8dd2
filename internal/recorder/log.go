package recorder

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/logtail"
)

// engineLog reads the useful parts of one engine's log.
type engineLog struct {
	engine   string
	guessed  bool
	follower *logtail.Follower
	filter   *delta.LogFilter
	// A log that could not be resumed has no follower, and keeps its place for another try.
	lost   error
	cursor logtail.Cursor

	profiles  []delta.Profile
	past      []delta.LogLine // the latest lines that were read, for a later cell's history
	wholePast bool            // they go from the start of the history to the follower's place
	caughtUp  bool            // the history has just been read
	storedAt  time.Duration   // when the place was last stored
	moved     bool            // since then
}

func newEngineLog(engine string, follower *logtail.Follower, profiles []delta.Profile) *engineLog {
	return &engineLog{engine: engine, follower: follower, filter: delta.NewLogFilter(profiles), profiles: profiles}
}

// overdue reports whether the place is worth storing without a useful line, before rotation can take the stored one away.
func (l *engineLog) overdue(now time.Duration) bool { return l.moved && now-l.storedAt > 5*time.Second }

func (l *engineLog) polled() bool { return l != nil && l.lost == nil && l.follower.Cheap() }

func (l *engineLog) place() logtail.Cursor {
	if l.lost != nil {
		return l.cursor
	}
	return l.follower.Cursor()
}

func (l *engineLog) close() {
	if l != nil && l.lost == nil {
		l.follower.Close()
	}
}

// openLog opens the log that the user named, or else that of the engine's
// unit or container. Only trouble with a named log is an error.
func (e *engine) openLog(ctx context.Context, named string, profiles []delta.Profile) error {
	source, found := e.source.Found.Log()
	switch {
	case named == None:
		e.noLog = "--log none was given"
		return nil
	case named != "":
		source = logtail.Source{File: named}
	case !found:
		e.noLog = e.source.Found.NoLog
		return nil
	}
	if e.log = e.continueLog(ctx, source, profiles); e.log != nil {
		e.source.Log, e.log.guessed = source, named == ""
		return nil
	}
	follower, err := logtail.Open(source)
	if err != nil && named == "" {
		e.noLog = err.Error()
		return nil
	} else if err != nil {
		return err
	}
	e.log = newEngineLog(e.name, follower, profiles)
	e.source.Log, e.log.guessed = source, named == ""
	return nil
}

func (e *engine) logSetup() delta.LogSetup {
	if e.log == nil {
		return delta.LogSetup{Unavailable: e.noLog}
	}
	return delta.LogSetup{Source: e.source.Log.String(), Guessed: e.log.guessed, Polled: e.log.polled()}
}

// readHistory reads what was logged before the cell. A log that was only guessed at is dropped if it fails.
func (e *engine) readHistory(ctx context.Context) error {
	if e.log == nil {
		return nil
	}
	if e.log.caughtUp {
		e.log.caughtUp = false
		return nil
	}
	err := e.log.follower.Read(ctx, e.log.add)
	if errors.Is(err, logtail.ErrGap) {
		return nil // before the cell, so no incident of its own is missing
	}
	if err != nil && e.log.guessed {
		e.log.close()
		e.log, e.source.Log, e.noLog = nil, logtail.Source{}, err.Error()
		return nil
	}
	return err
}

func (l *engineLog) add(line logtail.Line) {
	l.moved = true
	l.filter.Add(line.Text, line.Time)
}

func (l *engineLog) take() []delta.LogLine {
	// The latest start is at the end, however long the log.
	const kept = 10_000
	lines := l.filter.Take()
	if len(lines) > 0 {
		all := slices.Concat(l.past, lines)
		l.past = all[max(len(all)-kept, 0):]
	}
	return lines
}

func (l *engineLog) history(c clock) delta.Reading {
	r := c.stamp()
	l.take()
	r.Log, l.wholePast = &delta.LogReading{Engine: l.engine, History: true, Lines: l.past}, true
	return r
}

// read returns what is new, and whether that is worth recording.
func (l *engineLog) read(ctx context.Context, c clock, final bool) (delta.Reading, bool) {
	r, err, from := c.stamp(), l.lost, l.place()
	if err == nil {
		err = pick(final, l.follower.Finish, l.follower.Read)(ctx, l.add)
	}
	c.done(&r)
	r.Log = &delta.LogReading{Engine: l.engine, Lines: l.take(), Final: final}
	l.wholePast = l.wholePast && err == nil && (from.File == nil || onlyGrew(from, l.place()))
	// A read that fails while a file is being rotated loses nothing, if a later one succeeds.
	if err != nil && (final || errors.Is(err, logtail.ErrGap)) {
		r.Log.Error = strings.ToValidUTF8(err.Error(), "?")
	}
	return r, final || len(r.Log.Lines) > 0 || r.Log.Error != ""
}
