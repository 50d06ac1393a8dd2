package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
)

const (
	tendEvery  = 250 * time.Millisecond
	retryEvery = 10 * time.Second // each try may read a whole cell
)

// findOpenCells leaves the reading of each to the background, since a long cell takes seconds.
func (d *Daemon) findOpenCells() error {
	found, err := d.store.unfinished()
	if err != nil {
		return err
	}
	for _, r := range found {
		if d.store.unconfirmed(r) {
			d.store.unreserve(r)
			continue
		}
		latest, err := d.store.latest(r.name)
		if err != nil {
			return err
		}
		c := d.newCell(r)
		if r.number >= latest.number && d.open[r.name] == nil {
			d.open[r.name] = c
			continue
		}
		// The name has been used again, so this one had ended, or could not be recovered then.
		if d.tend(c, "a restart of the daemon"); !c.dropped {
			d.drop(c)
		}
	}
	for _, c := range d.openCells() {
		d.background.Go(func() { d.tend(c, "") })
	}
	return nil
}

// ready recovers the cell if need be, and completes a call that was cut off. That may finish or drop it.
func (d *Daemon) ready(c *cell) (err error) {
	if c.dropped {
		return nil
	}
	if c.rec == nil || c.rec.Broken() {
		err = d.recover(c)
		if c.locked(func() { c.failure = err }); err != nil || c.dropped {
			return err
		}
	}
	n := c.unfinished
	switch c.unfinished = nil; {
	case c.rec.Stopped():
		_, err = d.seal(c)
	case n != nil && n.Label != "":
		err = c.mark(*n)
	case n != nil:
		_, err = d.stop(c, *n, time.Now())
	}
	c.locked(func() { c.failure = err })
	return err
}

func (d *Daemon) recover(c *cell) error {
	c.closeRecorder()
	r, replayed := c.recording(), replay{history: newHistory()}
	rec, err := recorder.Recover(d.store.folder(r), replayed.hear)
	if err == nil && !rec.Stopped() {
		if err = rec.Resume(d.options(c, replayed.begin)); err != nil {
			rec.Close()
		}
	}
	if err != nil {
		return d.giveUp(c, err)
	}
	held := replayed.receipt
	held.Name, held.Recording, held.State, held.StartedAt, held.Engines = r.name, r.number, api.Open, rec.StartedAt(), rec.Engines()
	// A file that takes more memory than the daemon may have would otherwise kill it at every start.
	if c.history = replayed.history; replayed.fatalEnds >= 2 && c.unfinished != nil && d.resultsOf(r) != "" {
		c.unfinished.ResultsError = "the daemon died twice while it read them, probably of its memory limit; the cell has the file"
	}
	c.locked(func() { c.rec, c.receipt, c.known = rec.Cell, held, !rec.Stopped() })
	if !rec.Stopped() {
		d.noteOverlaps(c)
		d.metrics.resumed.Inc()
		d.log.Info("resumed", "cell", r.name, "recording", r.number)
	}
	return nil
}

// giveUp drops a cell that could not be recovered, unless room on the disk would help.
func (d *Daemon) giveUp(c *cell, err error) error {
	switch r := c.recording(); {
	case evidence.IsFull(err):
		return err
	case errors.Is(err, evidence.ErrNeverBegan):
		d.store.unreserve(r)
	default:
		d.metrics.unrecoverable.Inc()
		d.log.Error("the cell cannot be recovered, and its files are left as they are", "cell", r.name, "recording", r.number, "err", err)
	}
	d.drop(c)
	return nil
}

// keepTending looks after the cells that no caller does.
func (d *Daemon) keepTending() {
	for wait(d.life, tendEvery) {
		for _, c := range d.openCells() {
			select {
			case c.turn <- struct{}{}:
			default:
				continue
			}
			if c.dropped || time.Now().Before(c.retryAt) || c.rec != nil && !c.rec.Broken() && !c.rec.Stopped() && d.overAge(c) == "" {
				c.release()
				continue
			}
			d.background.Go(func() { d.tend(c, "") })
		}
	}
}

// tend makes a cell ready, and closes it if there is a reason to. It gives back the cell's turn.
func (d *Daemon) tend(c *cell, reason string) {
	defer c.release()
	err := d.ready(c)
	if err == nil && !c.dropped {
		if reason = cmp.Or(reason, d.overAge(c)); reason != "" {
			_, err = d.stop(c, note{Signal: reason}, time.Now())
		}
	}
	if err != nil && d.life.Err() == nil {
		c.retryAt = time.Now().Add(retryEvery)
		d.log.Error("the cell cannot be stored yet", "cell", c.name, "err", err)
	}
}

func (d *Daemon) overAge(c *cell) string {
	if limit := d.config.Load().MaxCellAge; c.rec.Age() >= limit {
		return fmt.Sprintf("the daemon's max_cell_age of %s, as nobody ended it", limit)
	}
	return ""
}
