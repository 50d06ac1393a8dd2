package delta

import "time"

// GaugeStats describes one gauge over a cell.
type GaugeStats struct {
	First Number  `json:"first"`
	Last  Number  `json:"last"`
	Min   Number  `json:"min"`
	Max   Number  `json:"max"`
	Mean  *Number `json:"mean"` // weighted by time, over the load window; nil with no clock
}

// gauge folds readings into GaugeStats. Between readings the value is taken to move in a line.
type gauge struct {
	stats   GaugeStats
	samples int
	at      time.Duration
	// The segment up to the latest reading is integrated one reading late, when every engine has shown whether the load went on.
	previous   float64
	previousAt time.Duration
	// idle is the time since the load last ended, which counts if it goes on. Without any load it is the whole span.
	loaded, idle integral
	hasLoad      bool
}

// integral is of the distance from First, so that a constant's mean is exact.
type integral struct {
	area    float64
	covered time.Duration
}

func (i *integral) add(other integral) {
	i.area, i.covered = i.area+other.area, i.covered+other.covered
}

func (g *gauge) add(at time.Duration, value Number, w *window) {
	if g.samples++; g.samples == 1 {
		g.stats, g.at, g.previousAt = GaugeStats{First: value, Last: value, Min: value, Max: value}, at, at
		return
	}
	g.foldSegment(w)
	g.previous, g.previousAt, g.at = g.stats.Last.Float64(), g.at, at
	if value == g.stats.Last {
		return
	}
	g.stats.Last, g.stats.Max, g.stats.Min = value, larger(g.stats.Max, value), smaller(g.stats.Min, value)
}

func (g *gauge) foldSegment(w *window) {
	if !w.load.started {
		g.idle.add(g.integrate(w.start, w.stop))
		return
	}
	start, end := w.load.start.estimate, w.load.end.estimate
	if !g.hasLoad {
		g.hasLoad, g.idle = true, integral{}
	}
	if end > g.previousAt {
		g.loaded.add(g.idle)
		g.idle = integral{}
	}
	g.loaded.add(g.integrate(start, end))
	g.idle.add(g.integrate(max(start, end), never))
}

// integrate covers the part of the latest segment that lies between from and to.
func (g *gauge) integrate(from, to time.Duration) integral {
	from, to = max(g.previousAt, from), min(g.at, to)
	if to <= from {
		return integral{}
	}
	middle := float64((from+to)/2-g.previousAt) / float64(g.at-g.previousAt)
	mean := g.previous + (g.stats.Last.Float64()-g.previous)*middle
	return integral{(mean - g.stats.First.Float64()) * float64(to-from), to - from}
}

// finish returns the gauge as it stands at the end of w.
func (g gauge) finish(w *window) gauge {
	g.foldSegment(w)
	return g
}

// summary describes a finished gauge.
func (g gauge) summary() GaugeStats {
	stats, over := g.stats, g.loaded
	if !g.hasLoad {
		over = g.idle
	}
	if over.covered > 0 {
		stats.Mean = new(Float(stats.First.Float64() + over.area/float64(over.covered)))
	}
	return stats
}

// then returns the statistics of two finished gauges together.
func (g gauge) then(next gauge) gauge {
	offset := next.stats.First.Float64() - g.stats.First.Float64()
	g.loaded.add(integral{next.loaded.area + offset*float64(next.loaded.covered), next.loaded.covered})
	g.idle.add(integral{next.idle.area + offset*float64(next.idle.covered), next.idle.covered})
	g.samples, g.hasLoad = g.samples+next.samples, g.hasLoad || next.hasLoad
	g.stats.Last, g.stats.Max, g.stats.Min = next.stats.Last, larger(g.stats.Max, next.stats.Max), smaller(g.stats.Min, next.stats.Min)
	return g
}
