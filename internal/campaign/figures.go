package campaign

import (
	"cmp"

	"cellmeter/delta"
)

// Observation returns what a metric observed, or one whose parts are all unknown.
func Observation[T any](o delta.Observed[T]) *T { return cmp.Or(o.Observation, new(T)) }

// Part makes a figure of one number of a metric, which is no surer than the whole.
func Part(basis delta.Basis, value *delta.Number) delta.Figure {
	if value == nil {
		basis.Status = delta.NotCollected
	}
	return delta.Figure{Basis: basis, Value: value}
}

// Whole converts a whole number that may be unknown.
func Whole[T int64 | uint64](n *T) *delta.Number {
	if n == nil {
		return nil
	}
	return new(delta.Float(float64(*n)))
}
