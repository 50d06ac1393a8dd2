// Package daemon records cells for the callers of the API that package api describes.
//
// A reply is sent once the cell's readings are durable. Each call is noted in
// the line of its own mark, so the evidence is also the journal from which an
// open cell is recovered.
package daemon

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"cellmeter/internal/recorder"
)

// Daemon holds the open cells of one state folder.
type Daemon struct {
	config  atomic.Pointer[Config]
	store   store
	shared  *recorder.Shared
	log     *slog.Logger
	metrics *metrics

	life       context.Context // ends with recorder.ErrSuspended
	suspend    context.CancelCauseFunc
	background sync.WaitGroup

	mu   sync.Mutex
	open map[string]*cell
}

// New opens the state folder and carries on with the cells that were open in it.
func New(config Config, log *slog.Logger) (*Daemon, error) {
	store, err := openStore(config.State)
	if err != nil {
		return nil, err
	}
	d := &Daemon{store: store, shared: recorder.NewShared(), log: log, open: map[string]*cell{}}
	d.config.Store(&config)
	d.metrics = newMetrics(d)
	d.life, d.suspend = context.WithCancelCause(context.Background())
	if err := d.findOpenCells(); err != nil {
		d.Close()
		return nil, err
	}
	d.background.Go(d.keepTending)
	d.background.Go(d.keepSweeping)
	return d, nil
}

// Reload applies to the cells that begin after it.
func (d *Daemon) Reload(config Config) {
	config.Fixed = d.config.Load().Fixed
	d.config.Store(&config)
	d.shared.Forget()
}

// Close leaves the open cells for the next daemon.
func (d *Daemon) Close() {
	d.suspend(recorder.ErrSuspended)
	for _, c := range d.openCells() {
		c.turn <- struct{}{}
		if rec := c.rec; rec != nil {
			if err := rec.Commit(); err != nil {
				d.log.Error("the cell's latest readings could not be stored", "cell", c.name, "err", err)
			}
		}
		d.drop(c)
		c.release()
	}
	d.background.Wait()
	d.shared.Forget()
	d.store.lock.Close()
}

func (d *Daemon) openCells() []*cell {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.open))
}

func (d *Daemon) openCell(name string) *cell {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.open[name]
}

// drop takes a cell out of the daemon, and leaves its files as they are. The caller has its turn.
func (d *Daemon) drop(c *cell) {
	c.closeRecorder()
	c.dropped = true
	c.interrupt(nil)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open[c.name] == c {
		delete(d.open, c.name)
	}
}
