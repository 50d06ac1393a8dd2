package timeline

import (
	"cmp"
	"math"
	"time"

	"cellmeter/delta"
)

// Over a shorter time than this, a rate shows the engine's steps and not its speed.
const shortestRateWindow = 250 * time.Millisecond

// engineFold follows the load and the counts of one engine.
type engineFold struct {
	running, waiting, kvUsage, rate *track
	preemptions, gpuOOMs            *tally

	// The starts of the rate's previous and current windows, and the latest scrape. Nil when there is none to go by.
	previous, opened, latest *tokenCount
}

type tokenCount struct {
	at     time.Duration
	tokens float64
}

func (f *Fold) newEngine(name string, interval time.Duration) *engineFold {
	engines, patience := []string{name}, patienceFor(interval)
	ratePatience := patience + shortestRateWindow
	if interval == 0 {
		ratePatience = math.MaxInt64 // the mean between two snapshots is known, though the levels are not
	}
	return &engineFold{
		running:     f.newTrack(Running, name, engines, patience),
		waiting:     f.newTrack(Waiting, name, engines, patience),
		kvUsage:     f.newTrack(KVUsage, name, engines, patience),
		rate:        f.newTrack(TokenRate, name, engines, ratePatience),
		preemptions: f.newTally(Preemption, engines),
		gpuOOMs:     f.newTally(GPUOOM, engines),
	}
}

func (e *engineFold) addScrape(r delta.Reading, levels delta.Levels) {
	if r.Scrape.Page == nil {
		levels = delta.Levels{}
	}
	e.running.note(r.At, levels.Running)
	e.waiting.note(r.At, levels.Waiting)
	e.kvUsage.note(r.At, levels.KVUsage)
	e.addTokens(r.At, levels.GeneratedTokens)
	e.addCounts(r.At, levels)
}

func (e *engineFold) addCounts(at time.Duration, levels delta.Levels) {
	e.preemptions.reach(at, levels.Preemptions)
	e.gpuOOMs.reach(at, levels.GPUOOMs)
}

func (e *engineFold) addTokens(at time.Duration, tokens *float64) {
	last := e.latest
	if e.latest = nil; tokens != nil {
		e.latest = &tokenCount{at, *tokens}
	}
	switch {
	case last == nil || tokens == nil || *tokens < last.tokens || at-e.opened.at > e.rate.patience:
		e.rate.miss()
		e.previous, e.opened = nil, e.latest
	case at-e.opened.at >= shortestRateWindow:
		e.closeWindow(e.opened)
	}
}

// end draws the rate up to the last scrape. That stretch is too short alone, so it shares the window before it.
func (e *engineFold) end() {
	if e.latest != nil && e.latest.at > e.opened.at {
		e.closeWindow(cmp.Or(e.previous, e.opened))
	}
}

func (e *engineFold) closeWindow(from *tokenCount) {
	rate := math.Round((e.latest.tokens-from.tokens)/(e.latest.at-from.at).Seconds()*100) / 100
	if e.previous == nil {
		e.rate.add(from.at, rate) // so that the line covers its first window
	}
	e.rate.add(e.latest.at, rate)
	e.previous, e.opened = e.opened, e.latest
}
