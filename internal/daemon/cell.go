package daemon

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/recorder"
)

// cell is an open cell, or one that is beginning or waits to be recovered.
type cell struct {
	name      string
	life      context.Context // an abort or the daemon's stop ends it
	interrupt context.CancelCauseFunc
	uploading sync.Mutex

	// The turn is held by the one call that may change the cell. It guards these.
	turn    chan struct{}
	dropped bool
	history
	retryAt time.Time // when to try the disk again without being asked

	// These change with both the turn and mu, so either is enough to read them.
	mu      sync.Mutex
	rec     *recorder.Cell // nil until it has begun, and while it is to be recovered
	receipt receipt
	known   bool  // the receipt has the begin's request id
	failure error // why it could not be recovered yet

	waiting string // guarded by mu alone
}

// note is a call as the evidence keeps it.
type note struct {
	RequestID     string         `json:"request_id,omitempty"`
	SettleTimeout *time.Duration `json:"settle_timeout_ns,omitempty"`

	Interval     time.Duration `json:"interval_ns,omitempty"` // of a begin
	HostInterval time.Duration `json:"host_interval_ns,omitempty"`

	Label string `json:"label,omitempty"` // of a mark

	api.Claims                  // of an end
	Command      *delta.Command `json:"command,omitempty"`
	Signal       string         `json:"signal,omitempty"`
	ResultsError string         `json:"results_error,omitempty"`

	OnlyStop bool `json:"only_stop,omitempty"` // the end is still to come
}

func (n note) call() recorder.Call {
	text, _ := json.Marshal(n) // all of its types can be encoded
	return recorder.Call{SettleTimeout: n.SettleTimeout, Note: text}
}

// newCell returns a cell whose turn the caller has.
func (d *Daemon) newCell(r recording) *cell {
	c := &cell{name: r.name, turn: make(chan struct{}, 1), history: newHistory()}
	c.receipt.Cell = api.Cell{Name: r.name, Recording: r.number, State: api.Open}
	c.life, c.interrupt = context.WithCancelCause(d.life)
	c.turn <- struct{}{}
	return c
}

func (c *cell) release() { <-c.turn }

func (c *cell) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *cell) onWait(what string) { c.locked(func() { c.waiting = what }) }

// view may be called without the turn.
func (c *cell) view() (held receipt, rec *recorder.Cell) {
	c.locked(func() { held, rec = c.receipt, c.rec })
	return held, rec
}

func (c *cell) recording() recording {
	held, _ := c.view()
	return recording{c.name, held.Recording}
}

func (c *cell) closeRecorder() {
	if rec := c.rec; rec != nil {
		c.locked(func() { c.rec = nil })
		rec.Close()
	}
}

func (c *cell) marked(n note) {
	c.history.marked(n, c.rec.Age())
	c.locked(func() { c.receipt.Phase, c.receipt.Marks = n.Label, c.receipt.Marks+1 })
}

// acquire waits for the turn of the open cell that wanted names, and makes it ready. It returns nil if there is none.
func (d *Daemon) acquire(ctx context.Context, wanted recording) (*cell, error) {
	for {
		if d.life.Err() != nil {
			return nil, context.Cause(d.life)
		}
		c := d.openAs(wanted)
		if c == nil {
			return nil, nil
		}
		select {
		case c.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		err := d.ready(c)
		if err == nil && !c.dropped && d.openAs(wanted) == c {
			return c, nil
		}
		if c.release(); err != nil {
			return nil, err
		}
	}
}

// openAs returns the open cell that wanted names, or nil. The number 0 is the latest.
func (d *Daemon) openAs(wanted recording) *cell {
	c := d.openCell(wanted.name)
	if c == nil || wanted.number != 0 && wanted.number != c.recording().number {
		return nil
	}
	return c
}

// finished returns the receipt of a cell that is not open.
func (d *Daemon) finished(wanted recording) (_ recording, _ receipt, err error) {
	if wanted.number == 0 {
		if wanted, err = d.store.latest(wanted.name); err != nil {
			return wanted, receipt{}, err
		}
	}
	held, err := d.store.readReceipt(wanted)
	if err != nil && d.life.Err() != nil {
		err = context.Cause(d.life)
	} else if err != nil && d.openAs(wanted) != nil {
		err = errStillOpen(wanted.name) // it began just now
	}
	return wanted, held, err
}

// errNotOpen explains why acquire found no cell.
func (d *Daemon) errNotOpen(wanted recording) error {
	if _, _, err := d.finished(wanted); err != nil {
		return err
	}
	return errEnded(wanted.name)
}

func errEnded(name string) error { return api.Errorf(api.Ended, "%s has already ended", name) }

func errStillOpen(name string) error {
	return api.Errorf(api.StillOpen, "%s is still open: end it first, or ask for its live view", name)
}
