package delta

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
)

const (
	// Up to here a float64 holds every integer.
	floatExactLimit = 1 << 53
	// Up to here the distance to the nearest float64 fits an int64.
	integerExactLimit = 1 << 110
	// Beyond this, sums and squares could overflow to Inf, which JSON cannot carry.
	finiteLimit = 1e150
)

// Number is a metric value that keeps integers exact, above 2^53 too.
// The zero value is 0, and equal numbers compare equal with ==.
type Number struct {
	nearest float64
	rest    int64 // what a large integer has over nearest
}

// Float returns f as a Number.
func Float(f float64) Number { return Number{nearest: f + 0} } // adding 0 turns -0 into 0

// ParseNumber reads a decimal number, NaN or Inf.
func ParseNumber(text string) (Number, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Number{}, err
	}
	if size := math.Abs(f); size >= floatExactLimit && size < integerExactLimit {
		if exact, ok := new(big.Rat).SetString(text); ok {
			return fromRat(exact), nil
		}
	}
	return Float(f), nil
}

// Float64 returns the nearest float64.
func (n Number) Float64() float64 { return n.nearest }

// Finite reports whether n is usable in arithmetic: not NaN, Inf or beyond ±1e150.
func (n Number) Finite() bool { return math.Abs(n.nearest) < finiteLimit }

// Cmp returns -1, 0 or 1 as n is less than, equal to or greater than m.
func (n Number) Cmp(m Number) int {
	return cmp.Or(cmp.Compare(n.nearest, m.nearest), cmp.Compare(n.rest, m.rest))
}

// Add returns n+m in decimal arithmetic, so 0.1 plus 0.2 is 0.3.
func (n Number) Add(m Number) Number {
	switch sum := n.nearest + m.nearest; {
	case m == Number{}:
		return n
	case n == Number{}:
		return m
	case !n.Finite() || !m.Finite(), n.smallInteger() && m.smallInteger() && math.Abs(sum) < floatExactLimit:
		return Float(sum)
	}
	return fromRat(new(big.Rat).Add(n.rat(), m.rat()))
}

// Sub returns n-m in decimal arithmetic.
func (n Number) Sub(m Number) Number {
	if n == m && n.Finite() {
		return Number{}
	}
	return n.Add(Number{0 - m.nearest, -m.rest})
}

// String prints an integer with all its digits and no exponent.
func (n Number) String() string {
	switch {
	case n.largeInteger():
		return n.rat().Num().String()
	case n.smallInteger():
		return strconv.FormatInt(int64(n.nearest), 10)
	case math.Abs(n.nearest) >= 1e-6 && math.Abs(n.nearest) < floatExactLimit:
		return strconv.FormatFloat(n.nearest, 'f', -1, 64)
	}
	return strconv.FormatFloat(n.nearest, 'g', -1, 64)
}

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(text []byte) (err error) {
	if *n, err = ParseNumber(string(text)); err != nil {
		return fmt.Errorf("%s is not a number", text)
	}
	return nil
}

func (n Number) positive() bool { return n.nearest > 0 }

func (n Number) smallInteger() bool {
	return math.Abs(n.nearest) < floatExactLimit && n.nearest == math.Trunc(n.nearest)
}

func (n Number) largeInteger() bool {
	size := math.Abs(n.nearest)
	return size >= floatExactLimit && size < integerExactLimit
}

func (n Number) rat() *big.Rat {
	r := new(big.Rat)
	if n.largeInteger() {
		return r.SetFloat64(n.nearest).Add(r, big.NewRat(n.rest, 1))
	}
	r.SetString(strconv.FormatFloat(n.nearest, 'g', -1, 64))
	return r
}

func fromRat(r *big.Rat) Number {
	f, _ := r.Float64()
	n := Float(f)
	if n.largeInteger() && r.IsInt() {
		n.rest = new(big.Rat).Sub(r, n.rat()).Num().Int64()
	}
	return n
}

func larger(a, b Number) Number {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}

func smaller(a, b Number) Number {
	if a.Cmp(b) > 0 {
		return b
	}
	return a
}
