package host

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cellmeter/delta"
)

// The MESSAGE_ID values of systemd's catalogue.
const (
	messageKernelKill = "fe6faa94e7774663a0da52717891d8ef"
	messageOomdKill   = "d989611b15e44c9dbf31e3c81256e4ed"
	messageFailed     = "d9b373ed55a64feb8242e02dbe79a49c"
	messageSucceeded  = "7ad2d189f7e94e70a38c781354912448"
)

// How long the journal gets to catch up with a unit that has just ended.
const journalLag = 200 * time.Millisecond

// unitEvents returns what systemd says about the ends of a unit's runs between since and the monotonic time until.
func (m machine) unitEvents(cgroup delta.CgroupSetup, since time.Time, until time.Duration) []delta.UnitEvent {
	events := m.journalEvents(cgroup, since)
	if !slices.ContainsFunc(events, endsRun) {
		events = append(events, m.resultEvents(cgroup)...)
	}
	// systemd records an end a moment after it removes the cgroup. Anything later belongs to the next snapshot.
	return slices.DeleteFunc(events, func(e delta.UnitEvent) bool { return e.At > until+journalLag })
}

func endsRun(e delta.UnitEvent) bool {
	return e.Kind == delta.UnitOOMResult || e.Kind == delta.UnitOtherEnd
}

// inUserManager reports whether the unit belongs to a user's systemd and not to the system's.
func inUserManager(cgroup delta.CgroupSetup) bool {
	return strings.Contains(cgroup.Dir, "/user@") && !strings.HasPrefix(cgroup.Unit, "user@")
}

func (m machine) journal(since time.Time, arguments ...string) ([]byte, error) {
	from := fmt.Sprintf("--since=@%d.%06d", since.Unix(), since.Nanosecond()/1000)
	return m.run(append([]string{"journalctl", "--quiet", "--no-pager", "--boot", from}, arguments...)...)
}

func (m machine) journalEvents(cgroup delta.CgroupSetup, since time.Time) []delta.UnitEvent {
	matches := []string{"UNIT=" + cgroup.Unit, "_PID=1"}
	if inUserManager(cgroup) {
		matches = []string{"USER_UNIT=" + cgroup.Unit}
	}
	text, _ := m.journal(since, append(matches, "--output=json", "--output-fields=MESSAGE_ID,UNIT_RESULT")...)
	var events []delta.UnitEvent
	for line := range bytes.Lines(text) {
		var entry struct {
			Micros  int64  `json:"__MONOTONIC_TIMESTAMP,string"`
			Message string `json:"MESSAGE_ID"`
			Result  string `json:"UNIT_RESULT"`
		}
		if json.Unmarshal(line, &entry) != nil {
			continue
		}
		event := delta.UnitEvent{At: time.Duration(entry.Micros) * time.Microsecond}
		switch ended := entry.Message == messageFailed || entry.Message == messageSucceeded; {
		case entry.Message == messageKernelKill:
			event.Kind = delta.UnitKernelKill
		case entry.Message == messageOomdKill:
			event.Kind = delta.UnitOomdKill
		case ended && entry.Result == "oom-kill":
			event.Kind = delta.UnitOOMResult
		case ended && strings.HasSuffix(cgroup.Unit, ".service"): // a scope can end before systemd has seen the kill
			event.Kind = delta.UnitOtherEnd
		default:
			continue
		}
		events = append(events, event)
	}
	return events
}

// resultEvents asks systemd how the unit last ended, which needs no privilege. Only
// oom-kill means anything: a restarted or collected unit shows success whatever befell it.
func (m machine) resultEvents(cgroup delta.CgroupSetup) []delta.UnitEvent {
	properties, _ := m.unitProperties(cgroup)
	micros, err := strconv.ParseInt(properties["StateChangeTimestampMonotonic"], 10, 64)
	if err != nil || properties["Result"] != "oom-kill" {
		return nil
	}
	return []delta.UnitEvent{{At: time.Duration(micros) * time.Microsecond, Kind: delta.UnitOOMResult}}
}

func (m machine) unitProperties(cgroup delta.CgroupSetup) (map[string]string, error) {
	manager := "--system"
	if inUserManager(cgroup) {
		manager = "--user"
	}
	text, err := m.run("systemctl", manager, "show", "--property=Result,StateChangeTimestampMonotonic", "--", cgroup.Unit)
	properties := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		properties[name] = value
	}
	return properties, err
}
