package recorder

import (
	"slices"
	"time"

	"cellmeter/delta"
)

const (
	fastestAuto = 100 * time.Millisecond
	slowestAuto = 2 * time.Second
)

// intervalRange is the automatic intervals of one engine.
type intervalRange struct {
	idle   time.Duration // before the first work, when a scrape delays no token
	early  time.Duration // for the samples that a short cell's peaks need
	steady time.Duration // 1% of the engine's time
	late   time.Duration
}

// computeIntervalRange goes by the median cost, because one scrape that waited behind a long prefill cost the engine nothing.
func computeIntervalRange(costs []time.Duration) intervalRange {
	var cost time.Duration
	if len(costs) > 0 {
		cost = slices.Sorted(slices.Values(costs))[(len(costs)-1)/2]
	}
	// Each factor is the inverse of the share of the engine's time that scrapes take.
	r := intervalRange{idle: roundInterval(5 * cost), steady: roundInterval(110 * cost), late: roundInterval(1000 * cost)}
	const maxEarly = 750 * time.Millisecond // ten samples fit in a load of 7 s
	r.early = max(min(roundInterval(220*cost), maxEarly), roundInterval(20*cost))
	return r
}

// roundInterval rounds up to a multiple of the host's interval, so that the samplers wake together.
func roundInterval(interval time.Duration) time.Duration {
	return min(max((interval+DefaultHostInterval-1).Truncate(DefaultHostInterval), fastestAuto), slowestAuto)
}

// choose returns the time to the next scrape.
func (r intervalRange) choose(load delta.LoadProgress) time.Duration {
	const (
		// After this long under load, the ten samples are not worth the tail latency.
		maxEarlyTime = 20 * time.Second
		// The load's end is known to one interval, so the interval is this share of the load so far.
		loadDivisor = 10
		// A client that has not started after a minute may never do so.
		idleDivisor = 600
	)
	switch {
	case !load.Visible:
		return r.steady
	case !load.Started:
		return min(max(r.idle, (load.Elapsed/idleDivisor).Truncate(DefaultHostInterval)), r.steady)
	case load.SampleCount < delta.SamplesForPeak && load.Elapsed < maxEarlyTime:
		return r.early
	}
	return min(max(r.early, r.steady, (load.Elapsed/loadDivisor).Truncate(DefaultHostInterval)), r.late)
}

// chooseAutoInterval folds the held samples only while the first work is awaited. Later their delay changes little.
func (c *Cell) chooseAutoInterval(e *engine) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	load := c.accumulator.LoadProgress()
	intervals := computeIntervalRange(e.costs)
	if load.Visible && !load.Started && intervals.idle < intervals.early {
		c.catchUp()
		load = c.accumulator.LoadProgress()
	}
	return intervals.choose(load)
}
