package delta

import (
	"math"
	"strconv"
	"strings"
)

// Doubt is why a delta is not exact.
type Doubt string

// The doubts. All but DoubtRounded make the delta a lower bound.
const (
	DoubtRestart    Doubt = "restart"
	DoubtEngineLost Doubt = "engine_lost"
	DoubtLeftOut    Doubt = "left_out"
	DoubtReset      Doubt = "reset"
	DoubtVanished   Doubt = "vanished"
	DoubtBadLine    Doubt = "bad_line"
	DoubtRounded    Doubt = "rounded"
)

const lowerBound = "a lower bound: "

var doubtReasons = map[Doubt]string{
	DoubtRestart:    lowerBound + "the engine restarted",
	DoubtEngineLost: lowerBound + "the engine stopped answering",
	DoubtLeftOut:    lowerBound + "some of the engine's readings are missing",
	DoubtReset:      lowerBound + "the counter was reset",
	DoubtVanished:   lowerBound + "the series vanished from a scrape",
	DoubtBadLine:    lowerBound + "its line could not be read",
	DoubtRounded:    "the engine rounds large values",
}

// Inexact bounds a delta that is not exact.
type Inexact struct {
	Why Doubt   `json:"why"`
	Min *Number `json:"min"` // nil only for a sum of negative observations
	Max *Number `json:"max"`
}

// counter follows the gain of one cumulative series.
type counter struct {
	base       Sample // where the current run began
	carried    Number // the gain of earlier runs
	carriedOff Number // how far rounding may have moved that gain
	started    bool
	lateBase   bool  // the true base was unreadable, and base is a later reading
	lost       Doubt // why some of the gain may have gone unseen
	signed     bool  // a sum that has taken negative observations
	rounding   rounding
}

// rounding describes an engine that prints only so many digits.
type rounding struct {
	digits int
	step   float64
}

// off returns how far a reading can be from the truth: half its last printed place.
func (r rounding) off(s Sample) Number {
	size := math.Abs(s.Value.Float64())
	if r.digits == 0 || s.Digits > r.digits || size == 0 {
		return Number{}
	}
	text := strconv.FormatFloat(size, 'e', -1, 64)
	exponent, _ := strconv.Atoi(text[strings.IndexByte(text, 'e')+1:])
	if place := math.Pow10(exponent - r.digits + 1); place > r.step {
		return Float(place / 2)
	}
	return Number{}
}

// fell ignores the last bits of a fraction, which move when processes' shares are added in another order.
func fell(from, to Number) bool {
	if to.Cmp(from) >= 0 {
		return false
	}
	a, b := from.Float64(), to.Float64()
	return a == math.Trunc(a) && b == math.Trunc(b) || a-b > 1e-12*math.Abs(a)
}

// startOver closes the current run; the next one counts from zero.
func (t *track) startOver(why Doubt) {
	c := &t.counter
	if c.started {
		c.carried = c.carried.Add(t.last.Value.Sub(c.base.Value))
		c.carriedOff = c.carriedOff.Add(c.rounding.off(t.last)).Add(c.rounding.off(c.base))
	}
	c.base, t.last, c.started, c.lost = Sample{}, Sample{}, true, why
}

// roughGain is the gain in plain floating point, cheap enough for every scrape.
func (t *track) roughGain() float64 {
	return t.counter.carried.Float64() + (t.last.Value.Float64() - t.counter.base.Value.Float64())
}

// gain returns the series' delta. A doubt about the whole engine overrides its own.
func (t *track) gain(engine Doubt) (Number, *Inexact) {
	c := &t.counter
	gain := c.carried.Add(t.last.Value.Sub(c.base.Value))
	off := c.carriedOff.Add(c.rounding.off(t.last)).Add(c.rounding.off(c.base))
	inexact := Inexact{Why: engine}
	switch {
	case engine != "":
	case c.lost != "":
		inexact.Why = c.lost
	case !t.present:
		inexact.Why = DoubtBadLine
	case c.lateBase:
		inexact.Why, inexact.Max = DoubtBadLine, new(t.last.Value.Add(c.rounding.off(t.last)))
	case off.positive():
		inexact.Why, inexact.Max = DoubtRounded, new(gain.Add(off))
	default:
		return gain, nil
	}
	if c.signed {
		return gain, &Inexact{Why: inexact.Why}
	}
	inexact.Min = new(larger(gain.Sub(off), Number{}))
	return gain, &inexact
}

func (t *track) figure(engine Doubt) Figure {
	gain, inexact := t.gain(engine)
	f := measuredFigure(gain, t.series.Name)
	if inexact != nil {
		f.Basis, f.Min, f.Max = f.weakened(Estimated, doubtReasons[inexact.Why]), inexact.Min, inexact.Max
	}
	return f
}
