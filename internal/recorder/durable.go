package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// Often enough that a power cut costs under a second, with the time that the disk takes.
const commitEvery = 700 * time.Millisecond

// ErrSuspended is the cause of a context that makes a mark or an end give up settling and leave the cell for [Recover].
var ErrSuspended = errors.New("the recorder is stopping")

// Commit returns once every reading so far would survive a power cut. A full disk loses nothing unless the cell is then [Cell.Broken].
// It syncs the paths of also in the same wait.
func (c *Cell) Commit(also ...string) error {
	return c.commit(func() (evidence.Unsynced, error) {
		unsynced, err := c.writer.Flush()
		return append(unsynced, also...), err
	}, func() error { return nil })
}

// commit runs meanwhile as the disk works.
func (c *Cell) commit(flush func() (evidence.Unsynced, error), meanwhile func() error) error {
	c.committing.Lock()
	defer c.committing.Unlock()
	c.lock()
	var unsynced evidence.Unsynced
	err := c.writeErr
	if err == nil {
		if unsynced, err = flush(); !evidence.IsFull(err) {
			c.writeErr = err
		}
	}
	c.commitErr = err
	c.mu.Unlock()
	if err != nil {
		return err
	}
	synced := make(chan error, 1)
	go func() { synced <- unsynced.Sync() }()
	err = meanwhile()
	syncErr := <-synced
	c.lock()
	defer c.mu.Unlock()
	// After a failed sync the kernel may have dropped the pages, and a second would not say so.
	c.writeErr, c.commitErr = cmp.Or(c.writeErr, syncErr), cmp.Or(syncErr, err)
	return c.commitErr
}

// Broken reports whether readings were lost. Such a cell must be closed, and can then be recovered.
func (c *Cell) Broken() bool {
	c.lock()
	defer c.mu.Unlock()
	return c.writeErr != nil
}

// StorageError says why the latest readings are not on disk, or returns nil.
func (c *Cell) StorageError() error {
	c.lock()
	defer c.mu.Unlock()
	return cmp.Or(c.writeErr, c.commitErr)
}

// Sealed is a finished cell whose readings are durable.
type Sealed struct {
	Summary *delta.Summary
	Text    []byte // summary.json
	// Derived must be synced before the cell can do without [Recover].
	Derived evidence.Unsynced
}

// Seal stores the summary of a cell that has stopped, with one wait for the disk. It can be tried again.
func (c *Cell) Seal() (sealed Sealed, err error) {
	err = c.commit(c.writer.EndStreams, func() (err error) {
		c.lock()
		defer c.mu.Unlock()
		if err := c.storeTimeline(); err != nil {
			return err
		}
		sealed.Summary = new(c.accumulator.Summary())
		sealed.Text, err = c.writer.Seal(sealed.Summary)
		sealed.Derived = c.writer.Derived()
		return err
	})
	return sealed, err
}

// Adopt moves a received file into a folder of the cell, and returns its path there.
func (c *Cell) Adopt(received delta.EvidenceFile, folder, name string) (string, error) {
	c.lock()
	defer c.mu.Unlock()
	return c.writer.Adopt(received, folder, name)
}

// Overlap records that another cell is open on the same engine, unless this one has stopped.
func (c *Cell) Overlap(other string) {
	r := c.clock.stamp()
	r.Mark = &delta.Mark{Kind: delta.MarkOverlap, Label: other}
	c.record(r, nil)
}

// Stopped reports whether the after snapshot has been taken.
func (c *Cell) Stopped() bool {
	c.lock()
	defer c.mu.Unlock()
	return c.stopped
}

// Summary derives the summary of the readings so far. Any goroutine may call it.
func (c *Cell) Summary() delta.Summary {
	c.lock()
	defer c.mu.Unlock()
	return c.accumulator.Summary()
}

// Age is the time since the cell was asked for, through any restart.
func (c *Cell) Age() time.Duration { return c.clock.now() }

// StartedAt is when the before snapshot was complete.
func (c *Cell) StartedAt() time.Time { return c.startedAt }

func suspended(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), ErrSuspended) {
		return ErrSuspended
	}
	return nil
}

func noted(note json.RawMessage) evidence.Extra { return evidence.Extra{Note: note} }
