package delta

import (
	"math"
	"slices"
)

// A shorter overlap is rounding: a start plus a latency rarely equals the next start exactly.
const leastOverlapMS = 0.001

// concurrency returns the most requests that the client had in flight, and the limit that it was given.
// The basis is that of clientMax.
func (c *ClientReading) concurrency() (clientMax, requested *Number, basis Basis) {
	if reason := c.unusable(); reason != "" {
		return nil, nil, notCollected(reason)
	}
	t := c.Totals
	most := math.Inf(1)
	if !t.FailuresUnknown {
		most = float64(t.Completed + t.Refused + t.Failed + t.Unexplained)
	}
	if limit := asFloat(c.RequestedConcurrency); limit != nil {
		requested, most = new(Float(*limit)), min(most, *limit)
	}
	peak, timed := c.timedPeak()
	switch {
	case timed > 0 && (timed == len(c.Requests) || peak >= most):
		return new(Float(peak)), requested, c.measured()
	case timed > 0:
		reason := "may be too low: the results lack the start or end of " + plural(len(c.Requests)-timed, "request")
		return new(Float(peak)), requested, c.measured().weakened(Estimated, reason)
	case c.leastPeak() == most:
		return new(Float(most)), requested, c.measured()
	case c.BucketedPeak != nil:
		reason := "may be too high: the client counts all requests that were active within one second as concurrent"
		return new(Float(min(float64(*c.BucketedPeak), most))), requested, c.measured().weakened(Estimated, reason)
	}
	return nil, requested, notCollected("the results do not say when each request started")
}

// timedPeak returns the peak among the requests that have a start and an end, and how many do.
func (c *ClientReading) timedPeak() (peak float64, timed int) {
	var starts, ends []float64
	for _, r := range c.Requests {
		if r.StartMS != nil && r.E2EMS != nil {
			starts, ends = append(starts, *r.StartMS), append(ends, *r.StartMS+*r.E2EMS-leastOverlapMS)
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	ended := 0
	for i, start := range starts {
		for ended < i && ends[ended] <= start {
			ended++
		}
		peak = max(peak, float64(i+1-ended))
	}
	return peak, len(starts)
}

// leastPeak bounds the peak from below by the mean number in flight: the time in requests over the duration.
func (c *ClientReading) leastPeak() float64 {
	least, busyMS := float64(min(c.Totals.Completed, 1)), 0.0
	for _, r := range c.Requests {
		if r.E2EMS != nil {
			busyMS += *r.E2EMS
		}
	}
	if mean := c.Stated["e2e_ms"].Mean; mean != nil {
		busyMS = mean.Float64() * float64(c.Totals.Completed)
	}
	if c.DurationSeconds == nil || *c.DurationSeconds <= 0 {
		return least
	}
	const rounding = 1e-6
	return max(least, math.Ceil(busyMS/1000 / *c.DurationSeconds - rounding))
}
