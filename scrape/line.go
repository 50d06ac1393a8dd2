package scrape

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"

	"cellmeter/delta"
)

type lineKind uint8

const (
	commentLine lineKind = iota // blank lines too
	typeLine
	sampleLine
	badLine
)

type line struct {
	start, end   int32 // in the body, with the line ending
	kind         lineKind
	hasTimestamp bool
	sample       delta.Sample // of a bad line, only Series may be set
}

func trimLine(text []byte) []byte { return bytes.Trim(text, " \t\r\n") }

// declaredType reads a "# TYPE name type" comment.
func declaredType(text []byte) (name, metricType string, ok bool) {
	rest, ok := bytes.CutPrefix(bytes.TrimLeft(text, "# \t"), []byte("TYPE"))
	if !ok {
		return "", "", false
	}
	rest = bytes.TrimSpace(rest)
	end := bytes.LastIndexAny(rest, " \t")
	if end < 0 {
		return "", "", false
	}
	name = string(bytes.TrimSpace(rest[:end]))
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = unquoted
	} else if strings.ContainsAny(name, " \t") {
		return "", "", false
	}
	return delta.PlainName(name), string(bytes.ToLower(rest[end+1:])), true
}

// parseLine reads one trimmed line from scratch.
func parseLine(text []byte) line {
	if len(text) == 0 || text[0] == '#' {
		if _, _, ok := declaredType(text); ok {
			return line{kind: typeLine}
		}
		if bytes.HasPrefix(text, []byte("# TYPE ")) {
			return line{kind: badLine} // it may have swallowed the next line
		}
		return line{kind: commentLine}
	}
	if len(text) > MaxLineBytes {
		return line{kind: badLine} // textparse panics on a label of 16 MiB
	}
	if series := parseSeries(text); series != nil {
		value := bytes.TrimLeft(text[len(series.Key):], " \t")
		hasTimestamp := false
		if end := bytes.IndexAny(value, " \t"); end >= 0 { // a timestamp or an exemplar follows
			value, hasTimestamp = value[:end], bytes.TrimSpace(value[end:])[0] != '#'
		}
		if sample, ok := parseValue(series, value); ok {
			return line{kind: sampleLine, sample: sample, hasTimestamp: hasTimestamp}
		}
	}
	// Knowing whose value was lost spares every other series the doubt.
	return line{kind: badLine, sample: delta.Sample{Series: parseSeries(slices.Concat(beforeLastWord(text), []byte(" 0")))}}
}

func beforeLastWord(text []byte) []byte { return text[:max(bytes.LastIndexByte(text, ' '), 0)] }

// parseSeries returns the series of a valid sample line, or nil.
//
// Each line gets a parser of its own: textparse cannot move past an error, and
// rewrites the le label once it has seen a TYPE line.
func parseSeries(text []byte) *delta.Series {
	const eof = "# EOF\n"
	document := slices.Concat(text, []byte("\n"+eof))
	parser := textparse.NewPromParser(document[:len(text)+1], nil, false)
	entry, err := parser.Next()
	if err != nil {
		parser = textparse.NewOpenMetricsParser(document, nil)
		entry, err = parser.Next()
	}
	if err != nil || entry != textparse.EntrySeries {
		return nil
	}
	key, _, _ := parser.Series()
	if !bytes.HasPrefix(text, key) {
		return nil
	}
	var set labels.Labels
	parser.Labels(&set)
	series := &delta.Series{Key: string(key), Labels: make([]delta.Label, 0, max(set.Len()-1, 0))}
	set.Range(func(l labels.Label) {
		if l.Name == "__name__" {
			series.Name = l.Value
		} else if l.Value != "" {
			series.Labels = append(series.Labels, delta.Label(l))
		}
	})
	return series
}

// parseValue reads a value from its text, because textparse's float64 loses
// large integers and the number of digits printed.
func parseValue(series *delta.Series, text []byte) (delta.Sample, bool) {
	const longestNumber = 400 // the largest float64, written out
	if len(text) > longestNumber {
		return delta.Sample{}, false
	}
	digits, inExponent := 0, false
	for _, c := range text {
		switch {
		case c == 'x' || c == 'X' || c == '_': // Go's syntax, but not Prometheus's
			return delta.Sample{}, false
		case c == 'e' || c == 'E':
			inExponent = true
		case !inExponent && c >= '0' && c <= '9' && (digits > 0 || c != '0'):
			digits++
		}
	}
	value, err := delta.ParseNumber(string(text))
	return delta.Sample{Series: series, Value: value, Digits: digits}, err == nil
}
