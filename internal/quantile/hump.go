package quantile

import "math"

// hump is a distribution with one mode, inside one bucket.
type hump struct {
	lo, hi float64 // finite, also for an open-ended bucket
	mean   float64
	within float64 // variance among the observations of one interval
	drift  float64 // variance of the mean from one interval to the next
}

func (h *hump) variance() float64 { return h.within + h.drift }

// sumVariance is that of the sum of count observations from one interval.
func (h *hump) sumVariance(count float64) float64 { return count * (h.within + count*h.drift) }

// leastVariance keeps identical observations from dividing by zero.
func (h *hump) leastVariance() float64 { return square(1e-7 * (h.hi - h.lo)) }

// moveMean sets the mean, or approaches the edge that it would overshoot.
func (h *hump) moveMean(mean float64) {
	margin := 1e-9 * (h.hi - h.lo)
	switch {
	case mean <= h.lo:
		mean = h.lo + (h.mean-h.lo)/10
	case mean >= h.hi:
		mean = h.hi - (h.hi-h.mean)/10
	}
	h.mean = min(max(mean, h.lo+margin), h.hi-margin)
}

// logDensity is that of a distribution with h's range, mean and variance, up to
// a constant.
func (h *hump) logDensity() func(x float64) float64 {
	lo, hi := h.lo, h.hi
	// Far below the first bound, latencies can span decades: lognormal. Else beta.
	lognormal := lo == 0 && h.mean+3*math.Sqrt(h.variance()) < hi
	logVariance := math.Log1p(h.variance() / square(h.mean))
	logMean := math.Log(h.mean) - logVariance/2
	size := max((h.mean-lo)*(hi-h.mean)/h.variance()-1, 0.5)
	alpha := size * (h.mean - lo) / (hi - lo)
	return func(x float64) float64 {
		logX := math.Log(x - lo)
		if lognormal {
			return -logX - square(logX-logMean)/(2*logVariance)
		}
		return (alpha-1)*logX + (size-alpha-1)*math.Log(hi-x)
	}
}
