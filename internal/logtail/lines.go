package logtail

import (
	"bytes"
	"slices"
	"time"
	"unicode/utf8"
)

// MaxLine is how many bytes of a line are kept. The rest of a longer line is dropped.
const MaxLine = 64 << 10

const escape = 0x1b

// A CR ends a line because progress bars redraw with it; a NUL, because truncation leaves holes of them.
var terminators = [...]byte{'\n', '\r', 0}

var byteOrderMark = []byte("\uFEFF")

// splitter cuts bytes into clean lines.
type splitter struct {
	deliver  func(Line)
	time     time.Time
	overlong bool // within a line whose start was already delivered
	scratch  []byte
}

// split delivers the whole lines of data and returns how many bytes it used, leaving fewer than MaxLine.
// With flush it uses them all.
func (s *splitter) split(data []byte, flush bool) int {
	next := [len(terminators)]int{-1, -1, -1} // remembered, so that an absent one costs a single search
	at := 0
	for at < len(data) {
		if c := data[at]; c == '\n' || c == '\r' || c == 0 {
			s.overlong = false
			at++
			continue
		}
		end := len(data)
		for i, terminator := range terminators {
			if next[i] < at {
				next[i] = len(data)
				if n := bytes.IndexByte(data[at:], terminator); n >= 0 {
					next[i] = at + n
				}
			}
			end = min(end, next[i])
		}
		if !s.overlong {
			if end == len(data) && end-at < MaxLine && !flush {
				break
			}
			s.emit(data[at:min(end, at+MaxLine)])
			s.overlong = end-at >= MaxLine
		}
		at = end
	}
	return at
}

// message delivers the lines of a record that is complete in itself.
func (s *splitter) message(text []byte, at time.Time) {
	s.time, s.overlong = at, false
	s.split(text, true)
}

func (s *splitter) emit(text []byte) {
	text = bytes.TrimPrefix(text, byteOrderMark)
	if bytes.IndexByte(text, escape) >= 0 {
		s.scratch = appendPlain(s.scratch[:0], text)
		text = s.scratch
	}
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("?")) // a stored line must survive JSON, and must not grow
	}
	if len(text) > 0 {
		s.deliver(Line{Text: slices.Clip(text), Time: s.time})
	}
}

// appendPlain appends text without its terminal escape sequences.
func appendPlain(plain, text []byte) []byte {
	for {
		before, after, found := bytes.Cut(text, []byte{escape})
		plain = append(plain, before...)
		if !found || len(after) == 0 {
			return plain
		}
		text = after[sequenceLength(after):]
	}
}

// sequenceLength measures the ECMA-48 sequence that follows an escape byte.
func sequenceLength(b []byte) int {
	n, firstFinal := 0, byte('0')
	switch b[0] {
	case ']': // a title or a link, up to a bell or the next escape
		if end := bytes.IndexAny(b, "\a\x1b"); end >= 0 && b[end] == '\a' {
			return end + 1
		} else if end >= 0 {
			return end
		}
	case '[': // colour or cursor movement
		n, firstFinal = 1, '@'
	}
	for n < len(b) && b[n] >= ' ' && b[n] < firstFinal {
		n++
	}
	if n < len(b) && b[n] >= firstFinal && b[n] <= '~' {
		n++
	}
	return n
}
