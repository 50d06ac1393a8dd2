package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// wait reports false if ctx ended first.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (d *Daemon) keepSweeping() {
	var swept time.Time
	for {
		if retention := d.config.Load().Retention; retention > 0 && time.Since(swept) >= min(retention/2, time.Hour) {
			if err := d.sweep(time.Now().Add(-retention)); err != nil {
				d.log.Error("expired cells could not be deleted", "err", err)
			}
			swept = time.Now()
		}
		if !wait(d.life, time.Second) {
			return
		}
	}
}

// sweep deletes the cells that finished before a time.
func (d *Daemon) sweep(before time.Time) error {
	names, failed := namesIn(d.store.cells())
	for _, name := range names {
		found, err := d.store.recordings(name)
		failed = errors.Join(failed, err)
		for _, r := range found {
			if d.life.Err() != nil {
				return failed
			}
			_, errMarker := os.Stat(d.store.marker(r))
			if info, err := os.Stat(d.store.receiptPath(r)); err == nil && errMarker != nil && info.ModTime().Before(before) {
				failed = errors.Join(failed, d.expire(r))
			}
		}
	}
	return failed
}

// expire moves a cell away first, so that no reader finds half of it.
func (d *Daemon) expire(r recording) error {
	gone := filepath.Join(d.store.scratch(), "expired")
	if err := os.RemoveAll(gone); err != nil {
		return err
	}
	if err := os.Rename(d.store.home(r), gone); err != nil {
		return err
	}
	d.mu.Lock()
	if d.open[r.name] == nil {
		_ = os.Remove(filepath.Dir(d.store.home(r))) // only if it was the last
	}
	d.mu.Unlock()
	d.log.Info("expired", "cell", r.name, "recording", r.number)
	return os.RemoveAll(gone)
}
