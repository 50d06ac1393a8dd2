package delta

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// LogReading is what was used of one read of an engine's log.
type LogReading struct {
	Engine string `json:"engine"`
	// History is set for lines from before the cell, which give sizes but no incidents.
	History bool      `json:"history,omitempty"`
	Lines   []LogLine `json:"lines,omitempty"`
	Final   bool      `json:"final,omitempty"` // the log has been read to the end of the cell
	Error   string    `json:"error,omitempty"` // why lines may be missing
}

// LogLine is the part of a line that a pattern matched. The rest is dropped, because logs can hold prompts.
type LogLine struct {
	Number int64  `json:"number"` // among the lines that one filter saw
	Text   string `json:"text"`
	// Clock is the time of day in the log, in seconds, at or before this line; nil when it shows none.
	Clock *int `json:"clock,omitempty"`
}

// LogFilter picks the lines of one log that profiles can use.
type LogFilter struct {
	ignore, rules []logRule
	number        int64
	clock         int
	hasClock      bool
	kept          []LogLine
}

// NewLogFilter returns a filter for the patterns of valid profiles.
func NewLogFilter(profiles []Profile) *LogFilter {
	f := &LogFilter{}
	for _, rule := range logRulesOf(profiles...) {
		if rule.event == logIgnore {
			f.ignore = append(f.ignore, rule)
		} else {
			f.rules = append(f.rules, rule)
		}
	}
	return f
}

// Add looks at the next line. Stamp is its time if the log keeps one apart from the text.
func (f *LogFilter) Add(text []byte, stamp time.Time) {
	f.number++
	if !stamp.IsZero() {
		f.clock, f.hasClock = int(stamp.Unix()%secondsPerDay), true
	} else if clock, ok := timeOfDay(text); ok {
		f.clock, f.hasClock = clock, true
	}
	var parts []string
	for _, rule := range f.rules {
		// Most patterns start with a literal, which is far cheaper to look for.
		if prefix, _ := rule.pattern.LiteralPrefix(); !bytes.Contains(text, []byte(prefix)) {
			continue
		}
		if part := rule.pattern.Find(text); part != nil && !slices.Contains(parts, string(part)) {
			parts = append(parts, string(part))
		}
	}
	if parts == nil || slices.ContainsFunc(f.ignore, func(rule logRule) bool { return rule.pattern.Match(text) }) {
		return
	}
	line := LogLine{Number: f.number, Text: strings.ToValidUTF8(strings.Join(parts, " … "), "?")}
	if f.hasClock {
		line.Clock = new(f.clock)
	}
	f.kept = append(f.kept, line)
}

// Take returns the lines kept since the last call.
func (f *LogFilter) Take() (lines []LogLine) {
	lines, f.kept = f.kept, nil
	return lines
}

const secondsPerDay = 24 * 60 * 60

// timeOfDay finds HH:MM:SS near the start of a line.
func timeOfDay(text []byte) (seconds int, ok bool) {
	const shape, within = "00:00:00", 80
	text = text[:min(len(text), within)]
	for i := 0; i+len(shape) <= len(text); i++ {
		if text[i+2] != ':' || text[i+5] != ':' {
			continue
		}
		seconds, ok = 0, true
		for field := i; field < i+len(shape); field += 3 {
			tens, ones := text[field]-'0', text[field+1]-'0'
			seconds, ok = seconds*60+int(tens)*10+int(ones), ok && tens <= 9 && ones <= 9
		}
		if ok {
			return seconds, true
		}
	}
	return 0, false
}
