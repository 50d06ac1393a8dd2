package delta

import (
	"fmt"
	"time"
)

// A figure over the load window is measured when its bounds are at most this share of it apart.
const measuredWidth = 0.02

// window is the time that a span covers, and the part of it under load.
type window struct {
	start, stop time.Duration
	load        loadWindow
}

// loadWindow runs from the first to the last work on any engine.
type loadWindow struct {
	visible    bool // some engine would show work
	started    bool
	start, end edge
}

func minDuration(a, b time.Duration) time.Duration { return min(a, b) }
func maxDuration(a, b time.Duration) time.Duration { return max(a, b) }

func (w *loadWindow) addLoad(start, end edge) {
	if w.started {
		start, end = start.combine(w.start, minDuration), end.combine(w.end, maxDuration)
	}
	w.started, w.start, w.end = true, start, end
}

// isBracketed reports whether some scrape fell inside the window. Otherwise its length has only an upper bound.
func (w loadWindow) isBracketed() bool { return w.started && w.end.earliest > w.start.latest }

// findLoadWindow joins the engines' activity so far. Only in the final one does a failed scrape count, since the engine may answer again.
func (s *span) findLoadWindow(isFinal bool) (w loadWindow) {
	stop := min(s.window.stop, s.latest)
	for _, e := range s.engines {
		if !e.showsLoad() {
			continue
		}
		w.visible = true
		a := &e.activity
		if a.started {
			w.addLoad(a.start, a.end)
		}
		// An engine may have worked while it did not answer.
		if isFinal && e.lost && a.previousAt < stop {
			w.addLoad(newEdge(a.previousAt, stop, stop), newEdge(0, a.previousAt, stop))
		}
		if (e.beganLost || e.headless) && w.started {
			w.start.earliest = 0
		}
	}
	if !w.started {
		return w
	}
	var first edge
	if start := s.window.start; start != never {
		first = edge{start, start, start}
	}
	w.start, w.end = w.start.combine(first, maxDuration), w.end.combine(first, maxDuration)
	if !w.isBracketed() {
		w.start.estimate, w.end.estimate = w.start.earliest, min(w.end.latest, max(w.end.estimate, stop))
	}
	return w
}

// loadTime is the length of the load window of a span, or the sum over several.
type loadTime struct {
	visible         bool
	min, value, max time.Duration
	// window is relative to the stop, which the hosts of a cell share. It is nil for a sum.
	window *loadWindow
}

func (w loadWindow) measure(stop time.Duration) loadTime {
	t := loadTime{visible: w.visible, window: &w}
	if !w.started {
		return t
	}
	t.min, t.max = max(w.end.earliest-w.start.latest, 0), max(w.end.latest-w.start.earliest, 0)
	t.value = min(max(w.end.estimate-w.start.estimate, t.min), t.max)
	subtract := func(a, b time.Duration) time.Duration { return a - b }
	w.start, w.end = w.start.combine(edge{stop, stop, stop}, subtract), w.end.combine(edge{stop, stop, stop}, subtract)
	return t
}

func (t loadTime) add(other loadTime) loadTime {
	return loadTime{visible: t.visible || other.visible, min: t.min + other.min, value: t.value + other.value, max: t.max + other.max}
}

// mergeHostLoads gives the load on any of several hosts, in a cell that took elapsed.
func mergeHostLoads(hosts []loadTime, elapsed time.Duration) loadTime {
	var union loadWindow
	var longest loadTime
	loadedCount, canAlign := 0, true
	for _, host := range hosts {
		longest.visible = longest.visible || host.visible
		if host.max == 0 {
			continue
		}
		loadedCount++
		longest.min, longest.value, longest.max = max(longest.min, host.min), max(longest.value, host.value), max(longest.max, host.max)
		if canAlign = canAlign && host.window != nil; canAlign {
			union.addLoad(host.window.start, host.window.end)
		}
	}
	if loadedCount <= 1 && canAlign {
		return longest
	}
	if !canAlign {
		longest.max = max(elapsed, longest.value)
		return longest
	}
	const stopSkew = 50 * time.Millisecond // the calls that stop the hosts are sent together
	union.visible = true
	merged := union.measure(0)
	merged.min = max(merged.min-stopSkew, longest.min)
	merged.max = max(min(merged.max+stopSkew, elapsed), merged.min)
	merged.value = min(max(merged.value, merged.min), merged.max)
	merged.window = nil
	return merged
}

const noClock = "saved scrapes have no clock; give --duration"

// figure gives load_seconds.
func (t loadTime) figure(hasClock bool) Figure {
	switch {
	case !t.visible:
		return unknownFigure("the engine's metrics do not show when it works (see --profile)")
	case !hasClock:
		return unknownFigure(noClock)
	}
	f := Figure{Status: Measured, Source: "the load window", Value: seconds(t.value), Min: seconds(t.min), Max: seconds(t.max)}
	if t.min == 0 && t.max > 0 {
		f.Basis = f.weakened(Estimated, "no scrape fell between the first and the last work, so the load's length has only an upper bound")
	} else if width := t.max - t.min; float64(width) > measuredWidth*float64(t.value) {
		f.Basis = f.weakened(Estimated, fmt.Sprintf("the scrapes give the load's length only to within %s", width.Round(time.Millisecond)))
	}
	return f
}

// divideByLoad gives a rate over the load window, with the bounds of both.
func divideByLoad(count, load Figure) Figure {
	switch {
	case count.Value == nil:
		return unknownFigure(count.Reason)
	case !load.Known():
		return unknownFigure(load.Reason)
	case count.provedZero():
		return count
	case load.Status == Estimated:
		load.Reason += "; --results with the client's duration makes the rate exact"
	}
	rate := ratio(count, load, "the load took no time")
	if rate.Value == nil {
		return rate
	}
	low, high := count.Bounds()
	rate.Min, rate.Max = nil, nil
	if low.positive() {
		rate.Min = new(Float(low.Float64() / load.Max.Float64()))
	}
	if high != nil && load.Min.positive() {
		rate.Max = new(Float(high.Float64() / load.Min.Float64()))
	}
	return rate
}

// LoadProgress is what the recorder needs to choose the time of the next scrape.
type LoadProgress struct {
	Visible     bool // some engine would show work
	Started     bool
	SampleCount int           // scrapes under load
	Elapsed     time.Duration // under load; until Started, since the start
}

// LoadProgress describes the current phase, or the whole cell when that phase keeps no rates or peaks.
func (a *Accumulator) LoadProgress() (p LoadProgress) {
	s := a.cell
	if current := a.phases.current; current != nil && current.detail == allSeries {
		s = a.phases.visit
	}
	for _, e := range s.engines {
		p.Visible, p.Started = p.Visible || e.showsLoad(), p.Started || e.activity.started
		p.SampleCount, p.Elapsed = max(p.SampleCount, e.loadSampleCount), max(p.Elapsed, e.activity.loadedTime)
	}
	if !p.Started {
		p.Elapsed = max(s.latest-s.window.start, 0)
	}
	return p
}
