package delta

import (
	"cmp"
	"math"
	"time"
)

// Warm-ups are the first requests to finish, so only the start of a span is kept.
const maxCompletionLevels = 256

// completionLevel is a stretch of scrapes that showed the same number of completed requests.
type completionLevel struct {
	completed           float64
	firstSeen, lastSeen time.Duration // the level held at some time before the one, and after the other
	arrivalCount        float64       // the most requests that had surely reached the engine
	idleTokens          *tokenCounts  // if the engines were seen idle
}

// tokenCounts are since the start of the span.
type tokenCounts struct{ input, generated float64 }

// trackCompletions takes in the engines' latest scrapes, once all are from the round of r.
func (s *span) trackCompletions(r Reading) {
	if len(s.completions) > maxCompletionLevels {
		return
	}
	level := completionLevel{firstSeen: r.At + r.Took, lastSeen: r.At}
	tokens, isIdle := tokenCounts{}, true
	for _, e := range s.engines {
		if !e.showsLoad() {
			continue
		}
		completed, generated := e.roles[roleRequests].roughGain(), e.roles[roleGeneratedTokens].roughGain()
		if e.lost || e.round != r.Scrape.Round || completed == nil {
			return
		}
		level.completed += *completed
		level.lastSeen = min(level.lastSeen, e.sampling.last)
		// SGLang's gauges can show requests long after they finished.
		isIdle = isIdle && e.busy == "" && generated != nil
		if isIdle {
			tokens.generated += *generated
			tokens.input += *cmp.Or(e.roles[roleInputTokens].roughGain(), new(math.NaN()))
		}
	}
	if isIdle {
		level.idleTokens = &tokens
	}
	if len(s.completions) == 0 {
		s.completions = append(s.completions, completionLevel{})
	}
	last := &s.completions[len(s.completions)-1]
	// A page is not rendered at one instant, so its gauges are added to the previous page's counter.
	if e := s.engines[0]; len(s.engines) == 1 && e.dialect.LaggingGauges == "" {
		level.arrivalCount = last.completed + e.load.running + e.load.waiting
	}
	if level.completed != last.completed {
		s.completions = append(s.completions, level)
		return
	}
	last.lastSeen, last.arrivalCount = level.lastSeen, max(last.arrivalCount, level.arrivalCount)
	if isIdle {
		last.idleTokens = level.idleTokens
	}
}

// timingVerdict is what the scrapes say of the claim that some requests finished before the client's measured run.
type timingVerdict int

const (
	timingUnknown timingVerdict = iota
	timingRefuted
	timingConsistent
	timingProved
)

// spanTiming is the start of a span's work, on the clock of its load window.
type spanTiming struct {
	completions []completionLevel
	load        loadWindow
}

// judgeWarmups tests whether count requests preceded a run of runSeconds that ended with the load. With timingProved it gives their tokens.
func (t spanTiming) judgeWarmups(count float64, runSeconds *float64) (verdict timingVerdict, tokens tokenCounts) {
	if !t.load.isBracketed() || len(t.completions) == 0 {
		return timingUnknown, tokens
	}
	runStart, hasRunStart := t.findRunStart(runSeconds)
	verdict = timingConsistent
	for _, level := range t.completions {
		isTooLate := level.completed < count && (level.arrivalCount > count || hasRunStart && level.lastSeen > runStart.latest)
		isTooEarly := level.completed > count && hasRunStart && level.firstSeen < runStart.earliest
		if isTooLate || isTooEarly {
			return timingRefuted, tokens
		}
		// Without a pause, traffic after the run would make the run's own first requests look like warm-ups.
		if level.completed == count && hasRunStart && level.idleTokens != nil && level.firstSeen <= runStart.estimate {
			verdict, tokens = timingProved, *level.idleTokens
		}
	}
	return verdict, tokens
}

// findRunStart counts back from the end of the load. It fails for a run that is longer than the load.
func (t spanTiming) findRunStart(runSeconds *float64) (start edge, ok bool) {
	if runSeconds == nil {
		return start, false
	}
	run := toDuration(*runSeconds)
	clientLag := 250*time.Millisecond + run/100 // from the engine's last token to the client's end
	start = newEdge(t.load.end.earliest-run, t.load.end.estimate-run, t.load.end.latest-run+clientLag)
	return start, start.latest >= t.load.start.earliest
}
