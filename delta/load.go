package delta

import "maps"

// load is the requests in an engine, or in several, at one moment; or the peak of each count.
type load struct {
	running, waiting float64
	byReason         map[string]float64
}

func (l *load) raise(to load) { l.combine(to, func(a, b float64) float64 { return max(a, b) }) }

func (l *load) add(other load) { l.combine(other, func(a, b float64) float64 { return a + b }) }

func (l *load) combine(other load, op func(a, b float64) float64) {
	l.running, l.waiting = op(l.running, other.running), op(l.waiting, other.waiting)
	if l.byReason == nil {
		l.byReason = maps.Clone(other.byReason)
		return
	}
	for reason, waiting := range other.byReason {
		l.byReason[reason] = op(l.byReason[reason], waiting)
	}
}

// jointLoad finds the peak of several engines' sum. It adds only scrapes of one
// round: a request that ends on one engine as the next starts on another is never counted twice.
type jointLoad struct {
	rounds [256]roundLoad // a ring, longer than any scrape is late
	peak   load
}

type roundLoad struct {
	round int
	load  load
}

func (j *jointLoad) add(round int, l load) {
	slot := &j.rounds[uint(round)%uint(len(j.rounds))]
	if slot.round != round {
		*slot = roundLoad{round: round}
	}
	slot.load.add(l)
	j.peak.raise(slot.load)
}
