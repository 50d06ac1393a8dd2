package quantile

import (
	"cmp"
	"math"
	"slices"
)

// point is some observations spread evenly over a width around a value.
type point struct{ value, width, weight float64 }

// shape is the distribution of one bucket's observations, ascending.
type shape []point

// portion is what one interval says about its observations in one bucket.
type portion struct {
	count, weight float64
	sum, noise    float64 // what the other buckets leave of the interval's sum, and its variance
	exact         bool
}

func (m *model) portions(b int) []portion {
	k := &m.buckets[m.index[b]]
	var portions []portion
	for in, groups := range m.sample.all() {
		i := slices.IndexFunc(groups, func(g group) bool { return int(g.bucket) == b })
		if i < 0 {
			continue
		}
		p := portion{count: float64(groups[i].count), weight: float64(in.weight), sum: in.sum, exact: in.exact}
		if !in.exact {
			distance, variance := m.residual(in, groups)
			p.sum = distance + p.count*k.mean
			p.noise = max(variance-k.sumVariance(p.count), 1e-9*k.variance())
		}
		portions = append(portions, p)
	}
	return portions
}

// shape gives each observation of bucket b the bucket's fitted distribution,
// narrowed by the sum of its interval, and adds them up.
func (m *model) shape(b int) shape {
	k, portions := m.buckets[m.index[b]], m.portions(b)
	if len(portions) == 0 { // thinning left nothing of this bucket
		return shape{{value: k.mean, weight: 1}}
	}
	var s shape
	inexact := make([]portion, 0, len(portions))
	for _, p := range portions {
		if p.exact {
			s = append(s, point{value: p.sum, weight: p.weight})
		} else {
			inexact = append(inexact, p)
		}
	}
	if len(inexact) > 0 {
		if two, ok := findModes(k, portions); ok {
			for i, clues := range two.clues(inexact) {
				s = s.add(two.modes[i], clues)
			}
		} else {
			s = s.add(k.hump, k.clues(inexact))
		}
	}
	slices.SortFunc(s, func(a, b point) int { return cmp.Compare(a.value, b.value) })
	return s
}

// clue is a normal likelihood for some observations, flat if the precision is zero.
type clue struct{ value, precision, weight float64 }

func (h hump) clues(portions []portion) []clue {
	clues := make([]clue, len(portions))
	for i, p := range portions {
		// Through the drift, one high observation implies that its neighbours are high too.
		gain := (h.within + p.count*h.drift) / h.variance()
		rest := max(h.sumVariance(p.count)-gain*gain*h.variance(), 0) + p.noise
		clues[i] = clue{h.mean + (p.sum-p.count*h.mean)/gain, gain * gain / rest, p.count * p.weight}
	}
	return clues
}

// add appends, on a grid, the distribution of h given each clue.
func (s shape) add(h hump, clues []clue) shape {
	const cells = 40
	deviation := math.Sqrt(h.variance())
	lo, hi := h.mean-4*deviation, h.mean+6*deviation
	for _, c := range clues {
		likeliest := c.value + (h.mean-c.value)/(1+c.precision*h.variance())
		lo, hi = min(lo, likeliest), max(hi, likeliest)
	}
	lo, hi = max(lo, h.lo), min(hi, h.hi)

	var grid [cells]point
	var logPrior, posterior [cells]float64
	logDensity, width := h.logDensity(), (hi-lo)/cells
	for i := range grid {
		grid[i] = point{value: lo + (float64(i)+0.5)*width, width: width}
		logPrior[i] = logDensity(grid[i].value)
	}
	for _, c := range clues {
		peak := math.Inf(-1)
		for i := range grid {
			posterior[i] = logPrior[i] - c.precision*square(grid[i].value-c.value)/2
			if posterior[i] > peak {
				peak = posterior[i]
			}
		}
		var total float64
		for i, logP := range posterior {
			posterior[i] = relativeExp(logP, peak)
			total += posterior[i]
		}
		for i, p := range posterior {
			grid[i].weight += p * (c.weight / total)
		}
	}
	return append(s, grid[:]...)
}

// relativeExp is exp(x-peak), without the cost where that is negligible.
func relativeExp(x, peak float64) float64 {
	if x-peak < -12 {
		return 0
	}
	return math.Exp(x - peak)
}

// at returns the value that has the given share of the observations below it.
func (s shape) at(share float64) float64 {
	var total float64
	for _, p := range s {
		total += p.weight
	}
	wanted := share * total
	for i, p := range s {
		if wanted > p.weight {
			wanted -= p.weight
			continue
		}
		// Points may overlap; stopping halfway to each neighbour keeps the result monotone.
		x := p.value + p.width*(wanted/p.weight-0.5)
		if i > 0 {
			x = max(x, s[i-1].value/2+p.value/2)
		}
		if i+1 < len(s) {
			x = min(x, p.value/2+s[i+1].value/2)
		}
		return x
	}
	last := s[len(s)-1]
	return last.value + last.width/2
}
