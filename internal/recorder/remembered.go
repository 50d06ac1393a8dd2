package recorder

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"cellmeter/delta"
	"cellmeter/internal/discover"
	"cellmeter/internal/logtail"
)

// discovery is what an earlier begin found behind a feed. Finding it takes a search of every process.
type discovery struct {
	given      Engine
	connection int64
	found      discover.Engine
	placement  string
}

// placement changes when the process ends or moves, or its cgroup gets other members. It is "" when it cannot be told.
func placement(found discover.Engine) string {
	// The folder of a process is made anew if its id is used again.
	process, err := os.Stat(fmt.Sprint("/proc/", found.PID))
	if err != nil {
		return ""
	}
	cgroups, _ := os.ReadFile(fmt.Sprint("/proc/", found.PID, "/cgroup"))
	var members []byte
	if found.Cgroup != "" {
		members, _ = os.ReadFile(filepath.Join(found.Cgroup, "cgroup.procs"))
	}
	return fmt.Sprintf("%d %s %s", process.ModTime().UnixNano(), cgroups, members)
}

// findAgain is find, unless the same process still answers on the very connection that led to it.
func (e *engine) findAgain(ctx context.Context, given Engine) error {
	e.feed.mu.Lock()
	known := e.feed.found
	e.feed.mu.Unlock()
	if known != nil && known.given == given && known.connection == e.connection && known.placement == placement(known.found) {
		e.source.Found = known.found
		return nil
	}
	if err := e.find(ctx, given); err != nil || e.connection == 0 {
		return err
	}
	if known = (&discovery{given, e.connection, e.source.Found, placement(e.source.Found)}); known.placement != "" {
		e.feed.mu.Lock()
		defer e.feed.mu.Unlock()
		e.feed.found = known
	}
	return nil
}

// logHistory is what earlier cells read of a log, so that the next reads only the rest.
type logHistory struct {
	source   logtail.Source
	profiles []delta.Profile
	pid      int
	started  uint64
	cursor   logtail.Cursor
	lines    []delta.LogLine
}

// rememberLog keeps the log's place for the next cell.
func (e *engine) rememberLog() {
	if l := e.log; l != nil && e.feed.shared && l.wholePast {
		e.feed.mu.Lock()
		defer e.feed.mu.Unlock()
		e.feed.history = &logHistory{e.source.Log, l.profiles, e.source.Found.PID, e.source.Found.Started, l.place(), l.past}
	}
}

// continueLog reads on from an earlier cell, if that gives what reading the log from its start would. Otherwise it returns nil.
func (e *engine) continueLog(ctx context.Context, source logtail.Source, profiles []delta.Profile) *engineLog {
	e.feed.mu.Lock()
	h := e.feed.history
	e.feed.mu.Unlock()
	if h == nil || h.source != source || !reflect.DeepEqual(h.profiles, profiles) {
		return nil
	}
	// A new process starts a new history. Only a file can show that by itself.
	if found := e.source.Found; found.PID != h.pid || found.Started != h.started || found.PID == 0 && source.File == "" {
		return nil
	}
	follower, err := logtail.Resume(source, h.cursor)
	if err != nil {
		return nil
	}
	l := newEngineLog(e.name, follower, profiles)
	if err := follower.Read(ctx, l.add); err != nil || source.File != "" && !onlyGrew(h.cursor, follower.Cursor()) {
		l.close()
		return nil
	}
	l.past, l.caughtUp = h.lines, true
	return l
}

func onlyGrew(before, after logtail.Cursor) bool {
	was, is := before.File.Current, after.File.Current
	return was.Inode == is.Inode && was.Head == is.Head && was.Offset <= is.Offset
}
