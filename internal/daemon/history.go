package daemon

import (
	"encoding/json"
	"time"

	"cellmeter/delta"
)

// history is what an open cell's earlier calls mean for the next.
type history struct {
	markLabels map[string]string // by request id
	phases     map[string]bool
	markedAt   time.Duration // the start or the latest mark, on the cell's clock
	workOver   bool
	unfinished *note // a mark or an end that a stop of the daemon cut off
}

func newHistory() history {
	return history{markLabels: map[string]string{}, phases: map[string]bool{}}
}

func (h *history) marked(n note, at time.Duration) {
	if n.RequestID != "" {
		h.markLabels[n.RequestID] = n.Label
	}
	h.phases[n.Label], h.markedAt = true, at
}

// replay rebuilds a cell's history and receipt from its readings.
type replay struct {
	history
	receipt receipt
	begin   note
	// Ends that the daemon did not outlive for long enough to have read the results.
	fatalEnds int
}

func (p *replay) hear(r delta.Reading, text json.RawMessage) error {
	if r.Client != nil {
		p.fatalEnds = 0
	}
	if r.Mark == nil || text == nil {
		return nil
	}
	var n note
	if err := json.Unmarshal(text, &n); err != nil {
		return err
	}
	switch r.Mark.Kind {
	case delta.MarkStart:
		p.begin, p.receipt.BeginID, p.markedAt = n, n.RequestID, r.At
	case delta.MarkPause:
		p.unfinished = &n
	case delta.MarkPhase:
		p.marked(n, r.At)
		p.unfinished, p.receipt.Phase, p.receipt.Marks = nil, n.Label, p.receipt.Marks+1
	case delta.MarkStop:
		if p.workOver = true; !n.OnlyStop {
			p.unfinished, p.receipt.EndID, p.fatalEnds = &n, n.RequestID, p.fatalEnds+1
		}
	}
	return nil
}
