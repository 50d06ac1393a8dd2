package delta

import (
	"cmp"
	"fmt"
	"time"
)

// findings lists what weakens the engine's figures. The marks say whether its counters were moving.
func (e *engineFold) findings(movingAtStart, movingAtEnd bool) (found []Finding) {
	add := func(code Code, format string, args ...any) { found = append(found, finding(code, format, args...)) }
	orWait := ", or raise --settle-timeout"
	if e.offline {
		orWait = ", and save the scrape when it is idle"
	}
	if e.restarts > 0 {
		add(Restart, "the engine restarted during the cell (%s), so every delta is a lower bound. Its log should say why.", e.firstRestart)
	}
	if sign := unsettledSign(e.busyAtBegin, movingAtStart); sign != "" {
		add(BusyAtBegin, "the engine was not idle at the start (%s), so the deltas include other work. Stop other clients%s.", sign, orWait)
	}
	if sign := unsettledSign(e.busy, movingAtEnd); sign != "" && !e.lost {
		add(Unsettled, "the engine was not idle at the end (%s), so the deltas may miss work. Look for stuck requests or other clients%s.", sign, orWait)
	}
	switch {
	case e.lost && e.log.crashCause != "":
		add(EngineLost, "the engine did not answer at the end, so every delta is a lower bound. Its log says %q. The last scrape: %s", e.log.crashCause, e.lastError)
	case e.lost:
		add(EngineLost, "the engine did not answer at the end, so every delta is a lower bound. It may have crashed or hung: %s", e.lastError)
	case e.restarts == 0 && e.replaced():
		add(EngineLost, "the last scrape has none of the engine's work counters, so every delta is a lower bound. It may have restarted, or the page is another server's.")
	case e.sampling.failures > 0:
		add(Gap, "%s failed, so peaks may be too low. The last error: %s", plural(e.sampling.failures, "scrape"), e.lastError)
	case e.sampling.stalled(e.interval):
		add(Gap, "%s passed between two scrapes, so peaks may be too low. The engine was slow to answer, or cellmeter was stopped.", e.sampling.largestGap.Round(100*time.Millisecond))
	}
	if first := e.table.churn.first; first != "" {
		add(Gap, "over %d series came and went, so newer ones are left out, starting with one of %s. Look for a label that keeps changing; the stored scrapes hold them all.", MaxVanished, first)
	}
	if e.badScrapes > 0 {
		add(BadLines, "%s had lines that could not be read; the first is %s. Deltas that this affects are listed as inexact.", plural(e.badScrapes, "scrape"), e.firstBad)
	}
	if which := e.seriesWith(DoubtReset); which != "" {
		add(Reset, "%s fell while the engine kept running; the delta is a lower bound.", which)
	}
	if which := e.seriesWith(DoubtVanished); which != "" {
		add(Reset, "%s vanished from a scrape; the delta is a lower bound.", which)
	}
	if which := e.seriesWith(DoubtRounded); which != "" {
		add(Rounded, "the engine prints %d digits, which blurs %s. Restart it between cells to keep its counters small.", e.dialect.SignificantDigits, which)
	}
	return append(found, e.log.findings()...)
}

// seriesWith names the series that have a doubt, or returns "".
func (e *engineFold) seriesWith(doubt Doubt) string {
	var first string
	others, ofEngine := 0, e.doubt()
	for _, t := range e.table.tracks {
		mayHave := t.counter.lost == doubt || doubt == DoubtRounded && t.counter.rounding.digits > 0
		if !mayHave || !t.everRead || !t.kind.cumulative() {
			continue
		}
		if _, inexact := t.gain(ofEngine); inexact == nil || inexact.Why != doubt {
			continue
		}
		if first == "" {
			first = t.series.Name
		} else {
			others++
		}
	}
	if others > 0 {
		return fmt.Sprintf("%s (and %d more series)", first, others)
	}
	return first
}

func unsettledSign(busy string, moving bool) string {
	if moving {
		return cmp.Or(busy, "its counters were still moving")
	}
	return busy
}
