package logtail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cellmeter/internal/discover/cli"
)

const (
	recentEntries = "--lines=50" // enough to see past systemd's own notices
	syncLimit     = 2 * time.Second
	unsyncedWait  = 50 * time.Millisecond
	// journald's notice that its rate limit dropped messages.
	suppressedID = "a596d6fe7bfa4994828e72309e95d61e"
)

// journalPlace is an entry of the unit. With none, all of the unit's entries are new.
type journalPlace struct {
	Entry     string `json:"entry,omitempty"`     // journalctl's cursor
	Delivered bool   `json:"delivered,omitempty"` // false for the start of the history
}

type journal struct {
	source Source
	place  journalPlace
}

func openJournal(ctx context.Context, s Source) (*journal, error) {
	if strings.ContainsAny(s.Unit, "*?[/ ") {
		return nil, fmt.Errorf("%q is not a unit's name", s.Unit)
	}
	j := &journal{source: s}
	if err := j.findStart(ctx); err != nil {
		return nil, fmt.Errorf("reading %s: %w", s, err)
	}
	return j, nil
}

// findStart goes to the first entry of the unit's latest invocation.
func (j *journal) findStart(ctx context.Context) error {
	var latest entry
	visible, speaks := false, false
	err := entries(ctx, append(j.matches(), recentEntries), func(e entry) bool {
		visible = true
		if e.invocation() != "" && e.Micros >= latest.Micros {
			latest = e
		}
		speaks = speaks || !e.fromManager()
		return true
	})
	if err == nil && !visible {
		err = checkJournalAccess(ctx)
	}
	if err == nil && !speaks {
		err = j.checkOutput(ctx)
	}
	id := latest.invocation()
	if err != nil || id == "" {
		return err
	}
	j.place.Entry = latest.Cursor
	ofInvocation := []string{"_SYSTEMD_INVOCATION_ID=" + id, "+", "INVOCATION_ID=" + id, "+", "USER_INVOCATION_ID=" + id}
	return entries(ctx, ofInvocation, func(first entry) bool {
		j.place.Entry = first.Cursor
		return false
	})
}

func (j *journal) matches() []string {
	s := j.source
	switch {
	case !s.UserUnit:
		return []string{"--unit=" + s.Unit}
	case s.UnitUID == 0:
		return []string{"--user-unit=" + s.Unit}
	}
	uid := "_UID=" + strconv.Itoa(s.UnitUID) // --user-unit would match the reader's own
	return []string{"_SYSTEMD_USER_UNIT=" + s.Unit, uid, "+", "USER_UNIT=" + s.Unit, uid, "+", "OBJECT_SYSTEMD_USER_UNIT=" + s.Unit, "OBJECT" + uid}
}

// checkJournalAccess tells a quiet unit from a hidden one: journalctl succeeds for both, printing nothing.
func checkJournalAccess(ctx context.Context) error {
	visible := false
	err := entries(ctx, []string{"--system", "--lines=1"}, func(entry) bool {
		visible = true
		return true
	})
	if err == nil && !visible {
		return errors.New("journalctl shows this user no system entries; " + journalFix)
	}
	return err
}

// checkOutput refuses a silent unit whose errors would never reach this journal.
func (j *journal) checkOutput(ctx context.Context) error {
	args := []string{"show", "--property=StandardOutput,StandardError,LogNamespace", "--", j.source.Unit}
	if j.source.UserUnit {
		args = slices.Insert(args, 0, "--user")
	}
	out, _ := cli.Output(ctx, "systemctl", args...) // a sandbox may have no bus, which proves nothing
	settings := map[string]string{}
	for line := range strings.FieldsSeq(string(out)) {
		key, value, _ := strings.Cut(line, "=")
		settings[key] = value
	}
	target := settings["StandardError"]
	if target == "inherit" {
		target = settings["StandardOutput"]
	}
	switch {
	case settings["LogNamespace"] != "":
		return errors.New("the unit has its own journal namespace; pass --log FILE")
	case slices.Contains([]string{"null", "tty", "file", "append", "truncate"}, target):
		return fmt.Errorf("the unit sends its errors to %q and not to the journal; pass --log FILE", target)
	}
	return nil
}

func (j *journal) cursor() Cursor { return Cursor{Journal: new(j.place)} }

func (j *journal) read(ctx context.Context, deliver func(Line), last bool) error {
	if last {
		catchUp(ctx)
	}
	from, args := j.place, j.matches()
	if from.Entry != "" {
		// Not --after-cursor: seeing the entry again proves that nothing after it was vacuumed,
		// and older versions of that option skip a new entry when it is gone.
		args = append(args, "--cursor="+from.Entry)
	}
	lines := splitter{deliver: deliver}
	var visible, found, suppressed bool
	err := entries(ctx, args, func(e entry) bool {
		visible = true
		if e.Cursor == from.Entry {
			if found = true; from.Delivered {
				return true
			}
		}
		suppressed = suppressed || string(e.MessageID) == suppressedID
		lines.message(e.Message, time.UnixMicro(e.Micros).UTC())
		j.place = journalPlace{Entry: e.Cursor, Delivered: true}
		return true
	})
	if err == nil && !visible {
		if err = checkJournalAccess(ctx); err == nil {
			j.place = journalPlace{}
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", j.source, err)
	case from.Delivered && !found:
		return gap("%s was vacuumed past the last line read; raise SystemMaxUse= in journald.conf", j.source)
	case suppressed:
		return gap("journald's rate limit dropped messages of %s; set LogRateLimitIntervalSec=0 in the unit", j.source.Unit)
	}
	return nil
}

// catchUp waits for journald to store what the engine has written. Only a privileged user can ask it to.
func catchUp(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, syncLimit)
	defer cancel()
	if _, err := cli.Output(limited, "journalctl", "--sync"); err != nil {
		select {
		case <-time.After(unsyncedWait):
		case <-limited.Done():
		}
	}
}
