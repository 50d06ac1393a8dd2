package quantile

import "math"

// Under changing load, the observations of one interval resemble each other, and
// the sums scatter far more than independent ones would. That scatter must not
// be read as spread within an interval. The sums alone barely tell the two
// apart, so this file looks for two other signs.

// driftShare estimates the part of the variance that lies between intervals,
// from how much more often than chance two observations of one interval share
// a bucket.
func driftShare(s *sample, totals []uint64) float64 {
	var total, alike float64
	for _, c := range totals {
		total += float64(c)
		alike += float64(c) * (float64(c) - 1)
	}
	chance := alike / (total * (total - 1))

	// Each observation has one vote, so that a large burst does not decide alone.
	var votes, together, voters float64
	for in, groups := range s.all() {
		var count, pairs float64
		for _, g := range groups {
			c := float64(g.count)
			count, pairs = count+c, pairs+c*(c-1)
		}
		if count > 1 {
			voters += count
			votes += float64(in.weight) * count
			together += float64(in.weight) * pairs / (count - 1)
		}
	}
	share := (together/votes-chance)/(1-chance) - 2/math.Sqrt(voters)
	// With no sign of it, drift must not outweigh the spread in a typical sum.
	least := min(leastDriftShare, float64(len(s.intervals))/max(voters, 1))
	if !(share > least) { // NaN when there is nothing to compare
		return least
	}
	return min(share, 0.9)
}

// trend measures how far successive intervals' means stray in the same direction.
type trend struct{ previous, products, squares, count float64 }

func (t *trend) add(deviation float64) {
	t.products += deviation * t.previous
	t.squares += deviation * deviation
	t.previous = deviation
	t.count++
}

// variance is the drift that the trend shows, or zero if it could be chance.
func (t *trend) variance() float64 {
	if t.products*math.Sqrt(t.count) <= 2.5*t.squares {
		return 0
	}
	return t.products / t.count
}
