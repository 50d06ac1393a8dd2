package delta

import (
	"fmt"
	"time"
)

// Status says how far a figure can be relied on.
type Status string

// The statuses, strongest first.
const (
	Measured     Status = "measured"
	Estimated    Status = "estimated"     // a bound or a rounded figure
	Partial      Status = "partial"       // one part of it is unknown
	NotCollected Status = "not_collected" // no value at all
)

var weakness = map[Status]int{Measured: 0, Estimated: 1, Partial: 2, NotCollected: 3}

// Basis is what a figure rests on.
type Basis struct {
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"` // set unless Status is Measured
	Source string `json:"source,omitempty"`
}

// Figure is a metric whose value is one number.
type Figure struct {
	Basis
	Value *Number `json:"value,omitempty"`
	// Min and Max hold the true value of an inexact figure. Nil means no bound is known.
	Min *Number `json:"min,omitempty"`
	Max *Number `json:"max,omitempty"`
}

// Valued is a metric whose value has a structure.
type Valued[T any] struct {
	Basis
	Value T `json:"value,omitzero"`
}

// Observed is a metric made of several named observations.
type Observed[T any] struct {
	Basis
	Observation *T `json:"observation,omitempty"`
}

// SamplesForPeak is the fewest samples on which a peak is measured.
const SamplesForPeak = 10

const peakWithGap = "the samples have a gap, so the peak may be too low"

func notCollected(reason string) Basis { return Basis{Status: NotCollected, Reason: reason} }

func unknownFigure(reason string) Figure { return Figure{Basis: notCollected(reason)} }

func measuredFigure(value Number, source string) Figure {
	return Figure{Status: Measured, Source: source, Value: &value}
}

// weakened lowers b to status. A basis that is already weaker keeps its own reason.
func (b Basis) weakened(status Status, reason string) Basis {
	if weakness[status] > weakness[b.Status] {
		b.Status, b.Reason = status, reason
	}
	return b
}

func peakBasis(samples int) Basis {
	if samples >= SamplesForPeak {
		return Basis{Status: Measured}
	}
	return Basis{Status: Estimated, Reason: fmt.Sprintf("the peak rests on %s and may be too low", plural(samples, "sample"))}
}

// cadence words a sampling interval for an accounting text. Zero means no sampling.
func cadence(interval time.Duration) string {
	if interval == 0 {
		return "read at the snapshots only"
	}
	return "sampled every " + interval.String()
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
