package delta

import (
	"strconv"
	"strings"
)

// Page is one parsed scrape. An [Accumulator] keeps none of its slices, so a
// parser may reuse them. It does keep the Series, which must not change.
type Page struct {
	Samples []Sample
	Types   map[string]string // from "# TYPE" lines, keyed by PlainName
	Bad     []BadLine
}

// Sample is the value of one series in one scrape.
type Sample struct {
	Series *Series
	Value  Number
	Digits int // significant digits as printed, which tell whether the engine rounded
}

// Series identifies one time series.
type Series struct {
	Key    string // as the engine printed it
	Name   string
	Labels []Label // sorted by name, without empty values
}

// Label is one label of a series.
type Label struct{ Name, Value string }

// BadLine is a line of a scrape that could not be read.
type BadLine struct {
	Number int // from 1
	Text   string
	Series *Series // set when only the value was unreadable
}

// PlainName spells a metric name without colons. Exporters and gateways turn
// them into underscores, some in the samples but not in the TYPE lines.
func PlainName(name string) string { return strings.ReplaceAll(name, ":", "_") }

func (s *Series) label(name string) string {
	for _, l := range s.Labels {
		if l.Name == name {
			return l.Value
		}
	}
	return ""
}

// identity is equal for two spellings of one series.
func (s *Series) identity() string {
	return PlainName(s.Name) + labelIdentity(s.Labels, func(string) bool { return false })
}

func labelIdentity(labels []Label, leaveOut func(name string) bool) string {
	id := make([]byte, 0, 128)
	for _, l := range labels {
		if leaveOut(l.Name) {
			continue
		}
		id = append(append(append(id, 0xff), l.Name...), 0xfe)
		if l.Name == "le" {
			if bound, err := strconv.ParseFloat(l.Value, 64); err == nil {
				id = strconv.AppendFloat(id, bound, 'g', -1, 64)
				continue
			}
		}
		id = append(id, l.Value...)
	}
	return string(id)
}

// couldBe reports whether the damaged line might have been a sample of s.
func (b BadLine) couldBe(s *Series) bool {
	if b.Series != nil {
		return b.Series.identity() == s.identity()
	}
	text, name := PlainName(b.Text), PlainName(s.Name)
	readable := len(text) - len(strings.TrimLeft(text, nameCharacters))
	return strings.HasPrefix(name, text[:readable]) || strings.Contains(text, name)
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
