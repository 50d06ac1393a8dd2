package quantile

import "math"

const (
	maxRounds = 12

	// How many degrees of freedom each prior variance is worth.
	withinStrength, driftStrength = 1, 0.2

	// Observations are taken to be all but independent until the sums say otherwise.
	leastDriftShare = 2.5e-4
	// Sums that scatter more than this many prior variances are put down to drift.
	maxWithinRatio = 12
)

// model explains each interval's sum as its counts times the buckets' means,
// give or take the buckets' variances.
type model struct {
	sample  *sample
	buckets []bucket // the occupied ones
	index   []int    // from a bucket's number to its place in buckets

	driftShare float64 // of each prior variance

	// covariance is that of the fitted means, row by row.
	covariance []float64
}

func fit(e *Estimator) *model {
	m := &model{sample: &e.sample, index: make([]int, len(e.counts))}
	m.driftShare = driftShare(m.sample, e.counts)
	occupied := 0
	for b, c := range e.counts {
		m.index[b] = occupied
		if c > 0 {
			occupied++
		}
	}
	m.buckets, m.covariance = make([]bucket, occupied), make([]float64, occupied*occupied)
	for b, c := range e.counts {
		if c > 0 {
			m.buckets[m.index[b]] = newBucket(e, b, m.driftShare)
		}
	}
	for range min(maxRounds, 3*len(e.sample.intervals)) {
		m.fitMeans()
		m.fitVariances()
	}
	return m
}

// residual returns how far an interval's sum is from the expected one, and the
// variance of that distance.
func (m *model) residual(in interval, groups []group) (distance, variance float64) {
	// The floor on the error keeps the regression well conditioned.
	distance, variance = in.sum, square(float64(in.sumError))/3+square(1e-6*in.sum)
	for _, g := range groups {
		k, count := &m.buckets[m.index[g.bucket]], float64(g.count)
		distance -= count * k.mean
		variance += k.sumVariance(count)
	}
	return distance, variance
}

// fitMeans regresses the sums on the counts, drawn towards the prior means.
func (m *model) fitMeans() {
	n := len(m.buckets)
	precision, pull := m.covariance, make([]float64, n)
	clear(precision)
	for i := range m.buckets {
		k := &m.buckets[i]
		precision[i*n+i] = 1 / k.priorMeanVariance
		pull[i] = (k.priorMean - k.mean) / k.priorMeanVariance
	}
	for in, groups := range m.sample.all() {
		distance, variance := m.residual(in, groups)
		for _, g := range groups {
			i, weight := m.index[g.bucket], float64(g.count)/variance
			pull[i] += weight * distance
			for _, h := range groups {
				precision[i*n+m.index[h.bucket]] += weight * float64(h.count)
			}
		}
	}
	invert(precision, n)
	for i := range m.buckets {
		k := &m.buckets[i]
		mean := k.mean
		for j, p := range pull {
			mean += m.covariance[i*n+j] * p
		}
		k.moveMean(mean)
	}
}

// evidence compares the squared residuals that one variance is answerable for
// with those it predicts. Both are counted in degrees of freedom.
type evidence struct{ seen, predicted float64 }

func (v *evidence) add(share, seen, predicted float64) {
	v.seen += share * seen
	v.predicted += share * predicted
}

// fitVariances takes one step towards the restricted maximum likelihood.
func (m *model) fitVariances() {
	n := len(m.buckets)
	found := make([]struct {
		within, drift evidence
		trend         trend
	}, n)
	for in, groups := range m.sample.all() {
		distance, variance := m.residual(in, groups)
		var fitted float64 // the part of the variance that fitting the means absorbed
		for _, g := range groups {
			row := m.covariance[m.index[g.bucket]*n:]
			for _, h := range groups {
				fitted += float64(g.count) * float64(h.count) * row[m.index[h.bucket]]
			}
		}
		seen, predicted := distance*distance/variance, max(0, 1-fitted/variance)
		for _, g := range groups {
			i, count := m.index[g.bucket], float64(g.count)
			share := count / variance
			if len(groups) == 1 && isFinite(variance) {
				found[i].trend.add(distance / count)
			}
			found[i].within.add(share*m.buckets[i].within, seen, predicted)
			found[i].drift.add(share*count*m.buckets[i].drift, seen, predicted)
		}
	}
	for i := range m.buckets {
		k := &m.buckets[i]
		prior := k.priorVariance()
		floor := k.leastVariance()
		k.within = max(floor, min(found[i].within.update(k.within, prior*(1-m.driftShare), withinStrength), prior*maxWithinRatio))
		drift := found[i].drift.update(k.drift, k.within*m.driftShare/(1-m.driftShare), driftStrength)
		k.drift = min(max(drift, found[i].trend.variance(), floor), square(k.hi-k.lo)/4)
	}
}

// update moves a variance towards the evidence. The prior pulls on a log scale,
// so a few intervals can show a bucket to be a thousand times narrower.
func (v evidence) update(variance, prior, strength float64) float64 {
	if v.seen+v.predicted < 0.05 { // as with a single interval
		return prior
	}
	gap := math.Log(prior / variance)
	return variance * (v.seen + strength*(1+max(gap, 0))) / (v.predicted + strength*(1+max(-gap, 0)))
}

// invert replaces a positive definite n×n matrix with its inverse (Gauss-Jordan).
func invert(matrix []float64, n int) {
	for p := range n {
		pivotRow := matrix[p*n:][:n]
		scale := 1 / pivotRow[p]
		pivotRow[p] = 1
		for j := range pivotRow {
			pivotRow[j] *= scale
		}
		for i := range n {
			row := matrix[i*n:][:n]
			factor := row[p]
			if i == p || factor == 0 {
				continue
			}
			row[p] = 0
			for j, x := range pivotRow {
				row[j] -= factor * x
			}
		}
	}
}
