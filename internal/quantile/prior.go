package quantile

import "math"

// Tuned on the simulated workloads of the tests, with other seeds than theirs.
const (
	emptySideCount = 0.01 // stands in for the observations beyond an empty neighbour
	emptySideRatio = 0.5  // an empty neighbour only limits the spread: assume half the limit

	// Doubt about a prior mean, as a share of the bucket's width.
	innerDoubt, outerDoubt = 0.1, 0.16

	// Deviation over mean in a first bucket that starts at zero. Nothing can
	// cross that edge, so only spilling over the other one hints at the spread.
	containedVariation, spillingVariation = 0.25, 0.8
)

// bucket is an occupied bucket's fitted distribution, and what the counts alone
// suggest about it.
type bucket struct {
	hump
	priorMean, priorMeanVariance float64
	loRatio, hiRatio             float64 // deviation over the mean's distance to that edge
}

func newBucket(e *Estimator, b int, driftShare float64) bucket {
	var k bucket
	k.lo, k.hi = finiteEdges(e, b)
	count, below, above := float64(e.counts[b]), countBeside(e, b, -1), countBeside(e, b, 1)

	position := meanPosition(below+emptySideCount, count, above+emptySideCount)
	k.priorMean = k.lo + position*(k.hi-k.lo)
	if k.lo > 0 {
		k.priorMean = k.lo * math.Pow(k.hi/k.lo, position)
	}
	doubt := outerDoubt
	if below > 0 && above > 0 {
		doubt = innerDoubt
	}
	// A mean that the counts push towards an edge has less room to be wrong.
	k.priorMeanVariance = square(doubt * (k.hi - k.lo) * square(4*position*(1-position)))

	k.loRatio, k.hiRatio = edgeRatio(count+above, below), edgeRatio(count+below, above)
	if b == 0 && k.lo == 0 {
		k.loRatio = containedVariation
		if above > 0 {
			k.loRatio = spillingVariation
		}
	}
	k.mean = k.priorMean
	k.within, k.drift = k.priorVariance()*(1-driftShare), k.priorVariance()*driftShare
	return k
}

// priorVariance is the variance that the counts suggest, given the mean.
func (k *bucket) priorVariance() float64 {
	uniform := (k.hi - k.lo) / math.Sqrt(12)
	return square(min((k.mean-k.lo)*k.loRatio, (k.hi-k.mean)*k.hiRatio, uniform))
}

// countBeside adds up the buckets on one side of b, as far as the first empty one.
func countBeside(e *Estimator, b, step int) (count float64) {
	for b += step; b >= 0 && b < len(e.counts) && e.counts[b] > 0; b += step {
		count += float64(e.counts[b])
	}
	return count
}

// meanPosition cuts a normal distribution into three parts of the given sizes,
// and returns where the middle part's mean lies between its edges, from 0 to 1.
func meanPosition(below, inside, above float64) float64 {
	total := below + inside + above
	from, to := probit(below/total), probit((below+inside)/total)
	if to-from < 1e-4 {
		return 0.5
	}
	mean := (normalDensity(from) - normalDensity(to)) * total / inside
	return min(max((mean-from)/(to-from), 0.02), 0.98)
}

// edgeRatio treats the observations on both sides of an edge as one normal
// distribution. The fewer that crossed, the more deviations lie between the
// edge and the mean of those inside.
func edgeRatio(inside, outside float64) float64 {
	share := max((inside+0.5)/(inside+outside+1), 1e-9)
	z := probit(share)
	shift := normalDensity(z) / share
	ratio := math.Sqrt(1-shift*(z+shift)) / (z + shift)
	if outside == 0 {
		ratio *= emptySideRatio
	}
	return ratio
}

func probit(share float64) float64 {
	return math.Sqrt2 * math.Erfinv(2*min(max(share, 1e-12), 1-1e-12)-1)
}

func normalDensity(z float64) float64 { return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) }

// finiteEdges closes an open end of bucket b well beyond what any sum asks for.
func finiteEdges(e *Estimator, b int) (lo, hi float64) {
	lo, hi = e.edges(b)
	if isFinite(lo) && isFinite(hi) {
		return lo, hi
	}
	anchor := centre(e, b)
	reach := max(math.Abs(anchor), 1e-9)
	for in, groups := range e.sample.all() {
		excess, count := in.sum, 0.0
		for _, g := range groups {
			excess -= float64(g.count) * centre(e, int(g.bucket))
			if int(g.bucket) == b {
				count = float64(g.count)
			}
		}
		if count > 0 && isFinite(float64(in.sumError)) {
			reach = max(reach, 4*math.Abs(excess)/count)
		}
	}
	return max(lo, anchor-reach), min(hi, anchor+reach)
}

// centre is the middle of bucket b, or its finite edge, or zero.
func centre(e *Estimator, b int) float64 {
	lo, hi := e.edges(b)
	for _, x := range [...]float64{lo/2 + hi/2, lo, hi} {
		if isFinite(x) {
			return x
		}
	}
	return 0
}
