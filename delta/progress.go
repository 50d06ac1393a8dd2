package delta

import "fmt"

// Progress is the state of a cell that is still being recorded.
type Progress struct {
	Running, Waiting float64  // in the latest scrapes
	Busy             []string // what shows that an engine is not idle
	Restless         []string // engines whose counters have not been still for their quiet time
	Moving           []string // those of them whose counters were seen to move in that time
	Lost             []string // engines whose latest scrape failed
}

// Progress is cheap enough to call after every scrape.
func (a *Accumulator) Progress() (p Progress) {
	for _, e := range a.cell.engines {
		if e.lost {
			p.Lost = append(p.Lost, e.setup.Name)
			continue
		}
		p.Running, p.Waiting = p.Running+e.load.running, p.Waiting+e.load.waiting
		if e.busy != "" {
			p.Busy = append(p.Busy, e.busy)
		}
		if e.restless(a.pausedAt) {
			p.Restless = append(p.Restless, e.setup.Name)
			if e.workDone > 0 && e.restless(0) {
				p.Moving = append(p.Moving, e.setup.Name)
			}
		}
	}
	return p
}

// Awaited describes an expected total that the engines have yet to reach, or returns "".
func (a *Accumulator) Awaited() string {
	if a.expected() == (Expect{}) {
		return ""
	}
	o := a.cell.outcome(noSeries)
	if a.setup.Phase != "" {
		current := a.phases.current
		if current == nil || current.label != a.setup.Phase {
			return "" // nothing that is counted now can add to it
		}
		o = a.phases.outcome(current)
	}
	allCounted := false
	for _, e := range a.reconcile(o, a.total(o, a.twins())).expectations {
		// A client that counts tokens with its own tokenizer can be ahead for good.
		if e.Metric == metricRequests && e.Engine == "" && a.setup.Expect == (Expect{}) {
			allCounted = e.Outcome == Matched || e.Outcome == TooMany
		}
		// A refusal is counted before the client hears of it, so it is never late.
		if e.Outcome == TooFew && e.Metric != metricRefused && e.Engine == "" && !allCounted {
			return fmt.Sprintf("%s of %d %s counted", e.Counted, e.Expected+e.Warmup, Role(e.Metric).describe())
		}
	}
	return ""
}

// Levels is the state of one engine at its latest scrape. Nil is unknown.
type Levels struct {
	Running, Waiting, KVUsage *float64
	// These count from the start of the cell.
	GeneratedTokens, Preemptions, GPUOOMs *float64
}

// Levels is cheap enough to call after every reading. All is unknown while the engine does not answer, but GPUOOMs.
func (a *Accumulator) Levels(engine string) (l Levels) {
	i, ok := a.index[engine]
	if !ok {
		return l
	}
	e := a.cell.engines[i]
	if e.log.setup.Source != "" {
		l.GPUOOMs = new(float64(e.log.incidents.count))
	}
	if e.lost {
		return l
	}
	level := func(role Role) *float64 {
		if g := e.levels[role]; g != nil && g.at == e.sampling.last {
			return new(g.stats.Last.Float64())
		}
		return nil
	}
	l.Running, l.Waiting, l.KVUsage = level(roleRunning), level(roleWaiting), level(roleKVUsage)
	l.GeneratedTokens, l.Preemptions = e.roles[roleGeneratedTokens].roughGain(), e.roles[rolePreemptions].roughGain()
	return l
}

// CrashCause returns the text in an engine's log that would explain its death, or "".
func (a *Accumulator) CrashCause(engine string) string {
	if i, ok := a.index[engine]; ok {
		return a.cell.engines[i].log.crashCause
	}
	return ""
}
