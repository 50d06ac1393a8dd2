package delta

import "time"

// edge is a moment that scrapes only bracket.
type edge struct{ earliest, estimate, latest time.Duration }

func newEdge(earliest, estimate, latest time.Duration) edge {
	latest = max(latest, earliest)
	return edge{earliest, min(max(estimate, earliest), latest), latest}
}

func (e edge) combine(other edge, choose func(a, b time.Duration) time.Duration) edge {
	return edge{choose(e.earliest, other.earliest), choose(e.estimate, other.estimate), choose(e.latest, other.latest)}
}

// activity follows when one engine was under load.
type activity struct {
	started    bool
	start, end edge
	backdated  bool          // start allows for the latency of the first requests
	loadedTime time.Duration // in intervals between scrapes that had work

	// The previous scrape.
	previousAt        time.Duration
	wasBusy, hadQueue bool
	decoded           decodeProgress
}

// decodeProgress is the gain of the engine's steps and of its inter-token latency histogram.
type decodeProgress struct{ steps, gapCount, gapSeconds float64 }

// trackActivity takes in the folded page. Moved says whether the work counters changed.
func (e *engineFold) trackActivity(r Reading, w *window, moved bool) {
	a, hasQueue := &e.activity, e.load.running+e.load.waiting > 0
	isBusy := e.busy != "" && !e.idleGaugesLag
	from, done := a.previousAt, r.At+r.Took
	arrivals := e.roles[roleArrivalLatency].roughGain()
	isFirstArrival := !a.backdated && arrivals != nil && *arrivals > 0
	isFirstScrape := e.table.scrapes == 1
	// Gauges that lag can be left above 0 by earlier work, so only their rise counts.
	showsWork := isBusy || !isFirstScrape && (moved || isFirstArrival || hasQueue && !a.hadQueue)

	if showsWork && !a.started {
		a.started, a.start = true, e.bracketStart(r, w)
		a.end = newEdge(a.start.earliest, done, done)
	}
	if isFirstArrival {
		a.backdated = true
		e.backdateStart(from, done)
	}
	decoded := e.readDecodeProgress()
	switch {
	case isBusy && (moved || r.At <= w.stop):
		a.end = newEdge(r.At, r.At, done)
	case isBusy: // a gauge that is stuck after the stop proves no work
		a.end.latest = done
	case moved && !isFirstScrape || a.wasBusy:
		a.end = a.bracketEnd(done, w, decoded)
	}
	if !isFirstScrape && (showsWork || a.wasBusy) {
		a.loadedTime += r.At - from
	}
	a.previousAt, a.wasBusy, a.hadQueue, a.decoded = r.At, isBusy, hasQueue, decoded
	e.underLoad = isBusy || hasQueue && (a.started || e.dialect.LaggingGauges == "") || moved && !e.showsRunningRequests()
}

// showsRunningRequests reports whether an idle page means that no request is running.
func (e *engineFold) showsRunningRequests() bool {
	return len(e.idle) > 0 && len(e.dialect.Roles[roleRunning]) > 0
}

// showsLoad reports whether the profile reads anything that work would move.
func (e *engineFold) showsLoad() bool {
	for _, role := range workRoles {
		if e.roles[role] != nil {
			return true
		}
	}
	return len(e.idle) > 0
}

func (e *engineFold) bracketStart(r Reading, w *window) edge {
	from, done := e.activity.previousAt, r.At+r.Took
	if e.table.scrapes == 1 || e.busyAtBegin != "" {
		return newEdge(0, 0, done)
	}
	start := newEdge(from, (from+done)/2, done)
	if !e.showsRunningRequests() || from >= w.stop { // after the stop it is a late count of earlier work
		start.earliest = 0
	}
	return start
}

// backdateStart allows for engines that show a request only after its first step, or its last.
// The latencies in the histogram ended between from and done, so their requests arrived that much earlier.
func (e *engineFold) backdateStart(from, done time.Duration) {
	var count, total, longest float64
	for _, group := range e.roles[roleArrivalLatency].groups {
		d := leader(group).family.distribution("")
		if d.sum == nil {
			return
		}
		count, total, longest = count+d.count().Float64(), total+d.sum.Float64(), max(longest, d.boundLargest())
	}
	if count == 0 {
		return
	}
	start, mean := e.activity.start, toDuration(total/count)
	e.activity.start = newEdge(min(start.earliest, from-toDuration(longest)), (from+done)/2-mean, min(start.latest, done-mean))
}

// bracketEnd gives the end of work that finished since the previous scrape.
func (a *activity) bracketEnd(done time.Duration, w *window, decoded decodeProgress) edge {
	from := a.previousAt
	if from >= w.stop { // it may be a late count of earlier work
		return newEdge(a.end.earliest, max(a.end.estimate, w.stop), done)
	}
	done = min(done, w.stop)
	steps, gapCount := decoded.steps-a.decoded.steps, decoded.gapCount-a.decoded.gapCount
	if steps <= 0 || gapCount <= 0 {
		return newEdge(from, (from+done)/2, done)
	}
	busyTime := toDuration(steps * (decoded.gapSeconds - a.decoded.gapSeconds) / gapCount)
	if a.wasBusy {
		return newEdge(from, from+busyTime, done)
	}
	return newEdge(from, (from+busyTime+done)/2, done)
}

func (e *engineFold) readDecodeProgress() (p decodeProgress) {
	steps, gaps := e.roles[roleSteps], e.roles[roleTokenGap]
	if steps == nil || gaps == nil || len(steps.groups) == 0 {
		return p
	}
	p.steps = *steps.roughGain() / float64(len(steps.groups)) // replicas step side by side
	for _, group := range gaps.groups {
		if f := leader(group).family; f.sum != nil {
			p.gapCount, p.gapSeconds = p.gapCount+f.count.roughGain(), p.gapSeconds+f.sum.roughGain()
		}
	}
	return p
}

func toDuration(seconds float64) time.Duration {
	const maxSeconds = 1e9 // a counter can hold anything, and a Duration cannot
	return time.Duration(min(max(seconds, 0), maxSeconds) * float64(time.Second))
}
