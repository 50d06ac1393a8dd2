package scrape

import (
	"bytes"
	"fmt"
	"strconv"

	"cellmeter/delta"
)

// Parser parses successive scrapes of one engine. Lines that are the same as
// in the previous body are not parsed again. The zero value is ready to use.
type Parser struct {
	body  []byte // a copy of the previous body
	lines []line // its lines
	spare []line
	page  delta.Page

	// The state of one Parse.
	expected int              // the previous line that probably comes next
	index    map[string]int   // previous lines by series, built when that guess fails
	points   map[string]point // the latest of each timestamped series
	reshaped bool             // more than values changed
}

// Parse returns the page in body, which is valid until the next call. A bad
// line costs that line only; a body that is not metrics at all is an error.
func (p *Parser) Parse(body []byte) (*delta.Page, error) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if err := checkFormat(body); err != nil {
		return nil, err
	}
	lineCount := bytes.Count(body, []byte("\n"))
	if lineCount > MaxLines || len(body) > MaxBodyBytes {
		return nil, fmt.Errorf("it held %d lines in %d bytes; the limits are %d and %d", lineCount, len(body), MaxLines, MaxBodyBytes)
	}
	if cap(p.spare) <= lineCount {
		p.spare = make([]line, 0, lineCount+lineCount/8+1)
	}
	p.expected, p.reshaped = 0, false
	lines := p.spare[:0]
	for start := 0; start < len(body); {
		l, size := p.nextLine(body[start:])
		l.start, l.end = int32(start), int32(start+size)
		lines = append(lines, l)
		start += size
	}
	p.reshaped = p.reshaped || p.expected != len(p.lines)
	p.body, p.lines, p.spare, p.index = append(p.body[:0], body...), lines, p.lines, nil
	p.fillPage()
	if err := checkContent(&p.page); err != nil {
		return nil, err
	}
	return &p.page, nil
}

func (p *Parser) nextLine(rest []byte) (l line, size int) {
	var expected line
	if p.expected < len(p.lines) {
		expected = p.lines[p.expected]
		if text := p.body[expected.start:expected.end]; bytes.HasPrefix(rest, text) && text[len(text)-1] == '\n' {
			p.expected++
			return expected, len(text)
		}
	}
	if size = bytes.IndexByte(rest, '\n') + 1; size == 0 {
		size = len(rest)
	}
	text := trimLine(rest[:size])
	if l, ok := withNewValue(expected, text); ok {
		p.expected++
		return l, size
	}
	p.reshaped = true
	if moved, found := p.seek(string(beforeLastWord(text))); found {
		if l, ok := withNewValue(moved, text); ok {
			return l, size
		}
	}
	l = parseLine(text)
	if l.kind == sampleLine {
		if moved, found := p.seek(l.sample.Series.Key); found {
			l.sample.Series = moved.sample.Series
		}
	}
	return l, size
}

// withNewValue reads text if it is the series of old, one space and a number.
func withNewValue(old line, text []byte) (line, bool) {
	if old.kind != sampleLine {
		return line{}, false
	}
	key := old.sample.Series.Key
	if len(text) <= len(key) || len(text) > MaxLineBytes || text[len(key)] != ' ' || string(text[:len(key)]) != key {
		return line{}, false
	}
	sample, ok := parseValue(old.sample.Series, text[len(key)+1:])
	return line{kind: sampleLine, sample: sample}, ok
}

// seek finds a series in the previous body, and expects its successor next.
func (p *Parser) seek(key string) (line, bool) {
	if p.index == nil {
		p.index = make(map[string]int, len(p.lines))
		for i, l := range p.lines {
			if l.kind == sampleLine {
				p.index[l.sample.Series.Key] = i
			}
		}
	}
	i, found := p.index[key]
	if !found {
		return line{}, false
	}
	p.expected = i + 1
	return p.lines[i], true
}

func (p *Parser) fillPage() {
	page := &p.page
	page.Samples, page.Bad = page.Samples[:0], nil
	clear(p.points)
	if p.reshaped {
		page.Types = map[string]string{}
	}
	for i := range p.lines {
		switch l := &p.lines[i]; {
		case l.hasTimestamp && p.supersedePoint(l):
		case l.kind == sampleLine:
			page.Samples = append(page.Samples, l.sample)
		case l.kind == badLine:
			text := string(trimLine(p.body[l.start:l.end]))
			page.Bad = append(page.Bad, delta.BadLine{Number: i + 1, Text: text, Series: l.sample.Series})
		case l.kind == typeLine && p.reshaped:
			name, metricType, _ := declaredType(trimLine(p.body[l.start:l.end]))
			page.Types[name] = metricType
		}
	}
}

// point is a timestamped sample of the page being filled.
type point struct {
	index     int
	timestamp float64
}

// supersedePoint keeps the latest of a series' timestamped points. It returns false when l must be appended.
func (p *Parser) supersedePoint(l *line) bool {
	key := l.sample.Series.Key
	timestamp, _ := strconv.ParseFloat(string(bytes.Fields(trimLine(p.body[l.start:l.end])[len(key):])[1]), 64) // textparse has checked it
	earlier, isRepeated := p.points[key]
	if p.points == nil {
		p.points = map[string]point{}
	}
	switch {
	case !isRepeated:
		p.points[key] = point{len(p.page.Samples), timestamp}
	case timestamp > earlier.timestamp:
		p.page.Samples[earlier.index], p.points[key] = l.sample, point{earlier.index, timestamp}
	}
	return isRepeated && timestamp != earlier.timestamp
}
