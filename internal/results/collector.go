package results

import (
	"fmt"
	"math"
	"slices"

	"cellmeter/delta"
)

// collector builds a reading from a file that lists requests and states no totals.
type collector struct {
	requests, warmup []delta.ClientRequest
	byWorker         map[string][]delta.ClientRequest
	gaps             gapCollector
	unplaced         error // about the first completed request that names no worker
}

func (c *collector) add(r delta.ClientRequest, gapsMS gapList, warmup bool) {
	if warmup {
		c.warmup = append(c.warmup, r)
	} else {
		c.requests = append(c.requests, r)
		c.gaps.add(r, gapsMS)
	}
}

// place notes which worker served a request. From and what locate it for an error.
func (c *collector) place(r delta.ClientRequest, worker string, from object, what string) {
	switch {
	case worker != "":
		if c.byWorker == nil {
			c.byWorker = map[string][]delta.ClientRequest{}
		}
		c.byWorker[worker] = append(c.byWorker[worker], r)
	case r.Outcome == delta.ClientCompleted && c.unplaced == nil:
		c.unplaced = from.errorf("%s completed but names no worker, while others do; the workers' totals would be too low", what)
	}
}

func (c *collector) reading(format string) (*delta.ClientReading, error) {
	reading := &delta.ClientReading{Format: format, Requests: c.requests, Totals: delta.TotalRequests(c.requests), DurationSeconds: span(c.requests)}
	reading.DurationIsPartial = slices.ContainsFunc(c.requests, func(r delta.ClientRequest) bool {
		return r.Outcome == delta.ClientUnexplained && (r.StartMS == nil || r.E2EMS == nil)
	})
	c.gaps.store(reading, 1)
	if len(c.warmup) > 0 {
		reading.Excluded = new(delta.TotalRequests(c.warmup))
		reading.Notes = []string{fmt.Sprintf("warm-up requests (%d) are reconciled with the engine but left out of the client's metrics", len(c.warmup))}
	}
	if c.byWorker == nil {
		return reading, nil
	}
	if c.unplaced != nil {
		return nil, c.unplaced
	}
	reading.Workers = map[string]delta.ClientTotals{}
	for worker, requests := range c.byWorker {
		reading.Workers[worker] = delta.TotalRequests(requests)
	}
	return reading, nil
}

// span returns the seconds from the first start to the last end, if every completed request has both.
func span(requests []delta.ClientRequest) *float64 {
	first, last := math.Inf(1), math.Inf(-1)
	for _, r := range requests {
		if r.StartMS != nil && r.E2EMS != nil {
			first, last = min(first, *r.StartMS), max(last, *r.StartMS+*r.E2EMS)
		} else if r.Outcome == delta.ClientCompleted {
			return nil
		}
	}
	if last <= first {
		return nil
	}
	return new((last - first) / 1000)
}
