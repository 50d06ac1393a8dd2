package results

import (
	"errors"
	"math"
	"strconv"

	"cellmeter/delta"
)

const (
	// Sums of these stay far from overflow in the largest file.
	largestCount   = 1e11
	largestMeasure = 1e15

	countDescription   = "a whole number from 0 to 1e11"
	measureDescription = "a number from 0 to 1e15"
)

var errOutOfRange = errors.New("the value is not a number within the range")

// count is a whole number, which Python and pandas may print as 200.0.
type count int64

// UnmarshalJSON implements json.Unmarshaler.
func (c *count) UnmarshalJSON(text []byte) error {
	value, ok := number(text, largestCount)
	if !ok || value != math.Trunc(value) {
		return errOutOfRange
	}
	*c = count(value)
	return nil
}

func (c *count) value() *int64 { return (*int64)(c) }

// limit returns a limit on concurrency, where 0 means none.
func (c *count) limit() *int64 {
	if c == nil || *c == 0 {
		return nil
	}
	return c.value()
}

// measure is a time or a rate.
type measure float64

// UnmarshalJSON implements json.Unmarshaler.
func (m *measure) UnmarshalJSON(text []byte) error {
	value, ok := number(text, largestMeasure)
	if !ok {
		return errOutOfRange
	}
	*m = measure(value)
	return nil
}

func (m *measure) value() *float64 { return (*float64)(m) }

func (m *measure) times(factor float64) *float64 {
	if m == nil {
		return nil
	}
	return new(float64(*m) * factor)
}

func (m *measure) number() *delta.Number {
	if m == nil {
		return nil
	}
	return new(delta.Float(float64(*m)))
}

func number(text []byte, largest float64) (value float64, ok bool) {
	value, err := strconv.ParseFloat(string(text), 64)
	return math.Abs(value), err == nil && value >= 0 && value <= largest // Abs is for -0
}
