package quantile

import "math"

const (
	// In larger portions, sums are normal whatever the shape behind them.
	maxSplitCount = 32
	// maxSplitWork limits the splits that one step of the fit weighs.
	maxSplitWork = 600
	modeSteps    = 10

	// Two modes must gain this much log likelihood, and lie this many times the
	// sum of their deviations apart.
	minGain, minSeparation = 5, 3

	// A mode's deviation over its mean: where the fit starts, and its prior.
	startVariation, priorVariation = 0.125, 0.075
)

// twoModes describes a bucket that holds a fast and a slow kind of request,
// such as those that did not queue and those that did.
type twoModes struct {
	modes     [2]hump
	slowShare float64
}

// findModes fits two modes by expectation-maximisation from a few starts, and
// reports whether they explain the sums clearly better than k alone.
func findModes(k bucket, all []portion) (best twoModes, ok bool) {
	portions := tellingPortions(k, all)
	if len(portions) < 3 {
		return best, false
	}
	bestScore := oneModeScore(k.hump, portions) + minGain
	for _, share := range [...]float64{0.07, 0.2, 0.45} {
		two := twoModes{slowShare: share}
		// Start where the gap explains most of k's variance and the fast mode is in range.
		gap := min(math.Sqrt(0.9*k.variance()/(share*(1-share))), 0.8*(k.mean-k.lo)/share)
		for i, mean := range [...]float64{k.mean - share*gap, k.mean + (1-share)*gap} {
			deviation := min(gap/4, math.Abs(mean)*startVariation)
			two.modes[i] = hump{lo: k.lo, hi: k.hi, mean: k.mean, within: square(deviation) + k.leastVariance()}
			two.modes[i].moveMean(mean)
		}
		var score float64
		for range modeSteps {
			score = two.step(portions)
		}
		fast, slow := two.modes[0], two.modes[1]
		apart := slow.mean-fast.mean > minSeparation*(math.Sqrt(fast.within)+math.Sqrt(slow.within))
		if apart && score > bestScore {
			best, bestScore, ok = two, score, true
		}
	}
	return best, ok
}

// tellingPortions picks, evenly over time, small portions that the other
// buckets do not drown.
func tellingPortions(k bucket, all []portion) []portion {
	var telling []portion
	var work float64
	for _, p := range all {
		if p.count <= maxSplitCount && p.noise < 4*k.variance() {
			telling = append(telling, p)
			work += p.count + 1
		}
	}
	stride, kept := int(work/maxSplitWork)+1, 0
	for i := 0; i < len(telling); i += stride {
		telling[kept] = telling[i]
		kept++
	}
	return telling[:kept]
}

// oneModeScore is the log likelihood of the sums under one mode, symmetric or
// skewed, so that a long tail does not pass for a second mode.
func oneModeScore(h hump, portions []portion) float64 {
	var symmetric, skewed float64
	for _, p := range portions {
		sum, mean, variance := p.sum-p.count*h.lo, p.count*(h.mean-h.lo), h.sumVariance(p.count)+p.noise
		score := logNormal(sum-mean, variance)
		symmetric += score
		if sum > 3*math.Sqrt(p.noise) {
			logVariance := math.Log1p(variance / square(mean))
			score = logNormal(math.Log(sum/mean)+logVariance/2, logVariance) - math.Log(sum)
		}
		skewed += score
	}
	return max(symmetric, skewed)
}

// logNormal is the log of a normal density, up to a constant.
func logNormal(distance, variance float64) float64 {
	return -(distance*distance/variance + math.Log(variance)) / 2
}

// split is one way to divide a portion between the modes.
type split struct {
	counts             [2]float64
	distance, variance float64 // of the portion's sum from the expected one
	chance             float64
}

// splits appends the plausible splits of p, and returns p's log likelihood.
func (t *twoModes) splits(splits []split, p portion) ([]split, float64) {
	fast, slow := &t.modes[0], &t.modes[1]
	odds := t.slowShare / (1 - t.slowShare)
	binomial := math.Pow(1-t.slowShare, p.count)
	total := 0.0
	for j := 0.0; j <= p.count; j++ {
		s := split{counts: [2]float64{p.count - j, j}}
		s.distance = p.sum - s.counts[0]*fast.mean - j*slow.mean
		s.variance = s.counts[0]*fast.within + j*slow.within + p.noise
		if z2 := s.distance * s.distance / s.variance; z2 < 40 {
			s.chance = binomial * math.Exp(-z2/2) / math.Sqrt(s.variance)
			total += s.chance
			splits = append(splits, s)
		}
		binomial *= odds * (p.count - j) / (j + 1)
	}
	for i := range splits {
		splits[i].chance /= total
	}
	// The added density keeps one outlier from ruling a fit out.
	return splits, math.Log(total + 1e-9/(slow.mean-slow.lo))
}

// step improves the fit, and returns the log likelihood of the one before.
func (t *twoModes) step(portions []portion) (score float64) {
	var (
		buffer       [maxSplitCount + 1]split
		counts, pull [2]float64
		precision    [4]float64
		found        [2]evidence
	)
	for _, p := range portions {
		splits, likelihood := t.splits(buffer[:0], p)
		score += likelihood
		for _, s := range splits {
			seen := s.distance * s.distance / s.variance
			for i, count := range s.counts {
				weight := s.chance * count / s.variance
				counts[i] += s.chance * count
				pull[i] += weight * s.distance
				precision[2*i] += weight * s.counts[0]
				precision[2*i+1] += weight * s.counts[1]
				found[i].add(weight*t.modes[i].within, seen, 1)
			}
		}
	}
	t.slowShare = (counts[1] + 0.5) / (counts[0] + counts[1] + 1)
	// Damping, for when every portion splits alike.
	precision[0] += 0.1 / t.modes[0].within
	precision[3] += 0.1 / t.modes[1].within
	invert(precision[:], 2)
	for i := range t.modes {
		h := &t.modes[i]
		h.moveMean(h.mean + precision[2*i]*pull[0] + precision[2*i+1]*pull[1])
		h.within = max(h.leastVariance(), found[i].update(h.within, square(priorVariation*h.mean)+h.leastVariance(), withinStrength))
	}
	return score
}

// clues shares each portion between the modes. The likeliest split places the
// observations within them.
func (t *twoModes) clues(portions []portion) (clues [2][]clue) {
	var buffer [maxSplitCount + 1]split
	for _, p := range portions {
		var splits []split
		if p.count <= maxSplitCount && isFinite(p.noise) {
			splits, _ = t.splits(buffer[:0], p)
		}
		if len(splits) == 0 {
			counts := [2]float64{p.count * (1 - t.slowShare), p.count * t.slowShare}
			splits = append(buffer[:0], split{counts: counts, variance: math.Inf(1), chance: 1})
		}
		var counts [2]float64
		likeliest := splits[0]
		for _, s := range splits {
			counts[0] += s.chance * s.counts[0]
			counts[1] += s.chance * s.counts[1]
			if s.chance > likeliest.chance {
				likeliest = s
			}
		}
		for i, h := range t.modes {
			c := clue{value: h.mean, weight: counts[i] * p.weight}
			if likeliest.counts[i] > 0 {
				c.value += likeliest.distance
				c.precision = 1 / max(likeliest.variance-h.within, p.noise)
			}
			clues[i] = append(clues[i], c)
		}
	}
	return clues
}
