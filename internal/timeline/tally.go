package timeline

import "time"

// mostEvents bounds the events of one kind and source.
const mostEvents = 200

// tally turns the rises of a count into events.
type tally struct {
	kind    EventKind
	engines []string

	total  float64
	events []Event
	width  int64 // events that begin within one span of this many ms are merged
}

// reach notes the count so far, if it is known.
func (t *tally) reach(at time.Duration, total *float64) {
	if total != nil && *total > t.total {
		t.add(at, *total-t.total)
		t.total = *total
	}
}

func (t *tally) add(at time.Duration, count float64) {
	ms := at.Milliseconds()
	t.merge(Event{Kind: t.kind, Engines: t.engines, From: ms, To: ms, Count: count})
	for len(t.events) > mostEvents {
		all := t.events
		t.events, t.width = all[:0], max(2*t.width, 1)
		for _, e := range all {
			t.merge(e)
		}
	}
}

func (t *tally) merge(e Event) {
	if n := len(t.events); n > 0 && t.width > 0 && t.events[n-1].From/t.width == e.From/t.width {
		last := &t.events[n-1]
		last.From, last.To, last.Count = min(last.From, e.From), max(last.To, e.To), last.Count+e.Count
		return
	}
	t.events = append(t.events, e)
}
