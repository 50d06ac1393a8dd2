package render

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"cellmeter/delta"
)

// Unit words a number for people.
type Unit func(delta.Number) string

// Count words a number with thousands separators.
func Count(n delta.Number) string {
	if whole, ok := new(big.Int).SetString(n.String(), 10); ok {
		return humanize.BigComma(whole)
	}
	return humanize.CommafWithDigits(n.Float64(), 2)
}

// Rate words a number per second.
func Rate(n delta.Number) string {
	if n.Float64() >= 100 {
		return humanize.Comma(int64(n.Float64()+0.5)) + "/s"
	}
	return fmt.Sprintf("%.3g/s", n.Float64())
}

// Percent words a fraction.
func Percent(n delta.Number) string { return fmt.Sprintf("%.1f%%", 100*n.Float64()) }

// Size words a number of bytes.
func Size(n delta.Number) string { return SizeOf(n.Float64()) }

// SizeOf is Size for a plain number.
func SizeOf[T int64 | uint64 | float64](bytes T) string {
	return humanize.IBytesN(uint64(max(bytes, 0)), 3)
}

// Energy words joules.
func Energy(n delta.Number) string { return humanize.SIWithDigits(n.Float64(), 1, "J") }

// Duration words seconds.
func Duration(n delta.Number) string {
	switch s := n.Float64(); {
	case s >= 120:
		return time.Duration(s * float64(time.Second)).Round(time.Second).String()
	case s >= 0.9995:
		return fmt.Sprintf("%.3g s", s)
	default:
		return fmt.Sprintf("%.3g ms", 1000*s)
	}
}

// Milliseconds words a time in milliseconds.
func Milliseconds(n delta.Number) string { return Duration(delta.Float(n.Float64() / 1000)) }

const unknown = "unknown"

// Amount words a figure so that a bound never reads as an exact value.
func Amount(f delta.Figure, in Unit) string {
	switch {
	case f.Status == delta.Measured:
		return in(*f.Value)
	case f.Min != nil && f.Max != nil:
		return in(*f.Min) + " to " + in(*f.Max)
	case f.Max != nil:
		return "at most " + in(*f.Max)
	case f.Value == nil || f.Min != nil && f.Min.Float64() == 0:
		return unknown
	case f.Min != nil:
		return "at least " + in(*f.Min)
	}
	return "about " + in(*f.Value)
}

// formatEstimate is Amount, with the value too when that lies between the bounds.
func formatEstimate(f delta.Figure, in Unit) string {
	if f.Status == delta.Measured || f.Value == nil || f.Min == nil || f.Max == nil || *f.Value == *f.Min || *f.Value == *f.Max {
		return Amount(f, in)
	}
	return fmt.Sprintf("about %s (%s)", in(*f.Value), Amount(f, in))
}

// phrases is a list of which only the known parts are told.
type phrases []string

func (p *phrases) add(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

func (p *phrases) figure(format string, f delta.Figure, in Unit) {
	if amount := Amount(f, in); amount != unknown {
		p.add(format, amount)
	}
}

func (p *phrases) estimate(format string, f delta.Figure, in Unit) {
	if text := formatEstimate(f, in); text != unknown {
		p.add(format, text)
	}
}

func (p *phrases) number(format string, n *delta.Number, in Unit) {
	if n != nil {
		p.add(format, in(*n))
	}
}

func (p phrases) String() string { return strings.Join(p, ", ") }

// or returns the list, or the reason why it is empty.
func (p phrases) or(basis delta.Basis) string {
	if len(p) == 0 {
		return "unknown: " + basis.Reason
	}
	return p.String()
}
