package recorder

import (
	"context"
	"slices"
	"sync"
	"time"

	"cellmeter/gpu"
	"cellmeter/host"
)

const (
	detailEvery = time.Second
	logEvery    = 250 * time.Millisecond
)

// samplers is a group of goroutines that read sources until they are stopped.
type samplers struct {
	running, reading context.Context // the second ends later, and abandons reads in flight
	finish, abandon  context.CancelFunc
	group            sync.WaitGroup
}

func newSamplers() *samplers {
	s := &samplers{}
	s.reading, s.abandon = context.WithCancel(context.Background())
	s.running, s.finish = context.WithCancel(s.reading)
	return s
}

// stop gives reads in flight some time to finish.
func (s *samplers) stop(grace time.Duration) {
	if s == nil {
		return
	}
	s.finish()
	defer time.AfterFunc(grace, s.abandon).Stop()
	s.group.Wait()
	s.abandon()
}

// every calls read at multiples of interval, so that sources wake the process
// together. Ticks that a slow read overran are skipped.
func (s *samplers) every(c clock, interval time.Duration, read func(detail bool)) {
	s.group.Go(func() {
		alarm, closeAlarm := newAlarm(s.running)
		defer closeAlarm()
		lastDetail := c.now()
		for alarm.sleep(interval - c.now()%interval) {
			now := c.now()
			detail := now/detailEvery != lastDetail/detailEvery
			if read(detail); detail {
				lastDetail = now
			}
		}
	})
}

func (c *Cell) startSampling() {
	c.startScraping()
	c.sampling = newSamplers()
	o, grid := c.options, c.grid()
	if c.shared != nil {
		// The next call reports a failure.
		c.committer = newSamplers()
		c.committer.every(grid, commitEvery, func(bool) { _ = c.Commit() })
	}
	if o.HostInterval > 0 {
		if devices := c.gpu.Setup().Devices; len(devices) > 0 {
			latest := c.shared.gpuSample(devices)
			c.sampling.every(grid, o.HostInterval, func(detail bool) {
				if detail {
					c.recordGPU(gpu.Detail) // each cell drains its own XID errors
				} else {
					c.sampleGPU(latest)
				}
			})
		}
		c.sampling.every(grid, o.HostInterval, func(detail bool) { c.recordHost(pick(detail, host.Detail, host.Memory)) })
	}
	polled := slices.ContainsFunc(c.engines, func(e *engine) bool { return e.log.polled() })
	if polled && (o.Interval != IntervalOff || o.HostInterval > 0) {
		c.sampling.every(grid, logEvery, func(bool) { c.recordLogs(context.Background(), false) })
	}
}

// grid is the clock on whose multiples the cell samples.
func (c *Cell) grid() clock {
	if c.shared != nil {
		return c.shared.grid
	}
	return c.clock
}

func (c *Cell) startScraping() {
	c.rounds.aligned = c.shared != nil
	c.scraping = newSamplers()
	if c.options.Interval != IntervalOff {
		for _, e := range c.engines {
			c.scraping.group.Go(func() { c.keepScraping(e) })
		}
	}
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// keepScraping has one scrape in flight at most, and misses the rounds that a slow one overruns.
func (c *Cell) keepScraping(e *engine) {
	alarm, closeAlarm := newAlarm(c.scraping.running)
	defer closeAlarm()
	for {
		interval := c.options.Interval
		if interval == IntervalAuto {
			interval = c.chooseAutoInterval(e)
		}
		round, wait := c.rounds.next(c.grid().now(), e.name, interval)
		if !alarm.sleep(wait) {
			return
		}
		if e.scrape(c.scraping.reading, c.clock, round, interval/2); c.scraping.reading.Err() != nil {
			return
		}
		c.recordSample(e.reading, e.Body)
	}
}

// rounds keeps the engines' scrapes in step, so that their loads can be added up.
type rounds struct {
	mu      sync.Mutex
	number  int
	due     time.Duration
	wanted  map[string]time.Duration // each engine's interval; the longest sets the pace
	pace    time.Duration            // of the latest round
	aligned bool                     // rounds fall on multiples of the pace, as those of other cells do
}

// next returns the coming round and the time until it is due.
func (r *rounds) next(now time.Duration, engine string, interval time.Duration) (round int, wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.wanted == nil {
		r.wanted, r.due = map[string]time.Duration{}, now.Truncate(min(interval, DefaultHostInterval))
	}
	if r.wanted[engine] = interval; now >= r.due {
		for _, wanted := range r.wanted {
			interval = max(interval, wanted)
		}
		// Aligning to a pace that keeps changing would halve it.
		if r.number++; r.aligned && (r.pace == 0 || r.pace == interval) {
			r.due = now.Truncate(interval)
		}
		r.pace = interval
		r.due += ((now-r.due)/interval + 1) * interval
	}
	return r.number, r.due - now
}

// extraRound returns a round outside the schedule. Its time tells it from those of other processes.
func extraRound(now time.Duration) int { return -int(now.Microseconds()) }
