package daemon

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
)

// interruption completes "the cell was cut short by".
type interruption string

func (i interruption) Error() string { return string(i) }

// summary is a finished cell's summary.json.
type summary struct {
	recording
	text []byte
}

// stopClock leaves the cell open for its uploads and its end.
func (d *Daemon) stopClock(ctx context.Context, wanted recording, request api.Stop, over time.Time) (api.Cell, error) {
	if err := checkText("request_id", request.RequestID); err != nil {
		return api.Cell{}, err
	}
	c, err := d.acquireRunning(ctx, wanted)
	if err != nil {
		return api.Cell{}, err
	}
	defer c.release()
	if !c.workOver {
		c.rec.StopClock(c.since(over), note{RequestID: request.RequestID, OnlyStop: true}.call())
		c.workOver = true
	}
	return c.receipt.Cell, c.rec.Commit()
}

// since returns how long ago the work was over. That cannot be before the latest mark.
func (c *cell) since(over time.Time) time.Duration {
	if ago := time.Since(over); ago <= c.rec.Age()-c.markedAt {
		return ago
	}
	return 0
}

func (d *Daemon) end(ctx context.Context, wanted recording, request api.End, over time.Time) (summary, error) {
	n, err := d.config.Load().noteOfEnd(request)
	if err != nil {
		return summary{}, err
	}
	return d.conclude(ctx, wanted, n, over, nil)
}

func (d *Daemon) abort(ctx context.Context, wanted recording, request api.Abort) (summary, error) {
	n := note{RequestID: request.RequestID, Signal: cmp.Or(request.Reason, "an abort")}
	if err := cmp.Or(checkText("request_id", n.RequestID), checkText("reason", n.Signal)); err != nil {
		return summary{}, err
	}
	// Once it has interrupted the cell, it must see that through.
	return d.conclude(context.WithoutCancel(ctx), wanted, n, time.Now(), interruption(n.Signal))
}

func (d *Daemon) conclude(ctx context.Context, wanted recording, n note, over time.Time, interrupt error) (summary, error) {
	target := d.openAs(wanted)
	if target != nil && wanted.number == 0 && n.RequestID != "" {
		// A late retry must not end the next cell of the same name.
		earlier := recording{wanted.name, target.recording().number - 1}
		if held, err := d.store.readReceipt(earlier); err == nil && held.EndID == n.RequestID {
			return d.storedSummary(earlier)
		}
	}
	if target != nil && interrupt != nil {
		target.interrupt(interrupt)
	}
	wasSealing := target != nil && target.sealing()
	c, err := d.acquire(ctx, wanted)
	if err != nil {
		return summary{}, err
	} else if c != nil {
		defer c.release()
		return d.stop(c, n, over)
	}
	found, held, err := d.finished(wanted)
	if err != nil {
		return summary{}, err
	}
	retried := n.RequestID != "" && n.RequestID == held.EndID
	if retried || target != nil && found == target.recording() && (interrupt != nil || wasSealing) {
		return d.storedSummary(found)
	}
	return summary{}, errEnded(wanted.name)
}

// sealing reports whether an earlier end could not be stored, so that any later one is its retry.
func (c *cell) sealing() bool {
	_, rec := c.view()
	return rec == nil || rec.Stopped()
}

// stop goes on if its caller leaves.
func (d *Daemon) stop(c *cell, n note, over time.Time) (summary, error) {
	ending := recorder.Ending{
		Command: n.Command, Signal: n.Signal, Expect: n.Expect, Labels: n.Labels, Phase: n.Phase,
		Results: d.resultsOf(c.recording()), ResultsError: n.ResultsError, Call: n.call(),
	}
	c.locked(func() { c.receipt.EndID = n.RequestID })
	if err := c.rec.Stop(c.life, c.since(over), ending); err != nil {
		return summary{}, err
	}
	return d.seal(c)
}

// resultsOf returns the path of the result file that was uploaded, or "".
func (d *Daemon) resultsOf(r recording) string {
	folder := filepath.Join(d.store.folder(r), evidence.ResultsFolder)
	if names, _ := namesIn(folder); len(names) > 0 {
		return filepath.Join(folder, names[0])
	}
	return ""
}

// seal stores a cell that has stopped. After an error the cell stays, to be sealed again.
func (d *Daemon) seal(c *cell) (summary, error) {
	r, held := c.recording(), c.receipt
	sealed, err := c.rec.Seal()
	if err != nil {
		return summary{}, err
	}
	held.State, held.Phase = api.Finished, ""
	unsynced, err := d.store.writeReceipt(r, held)
	if err != nil {
		return summary{}, err
	}
	d.metrics.finished(sealed.Summary)
	d.log.Info("ended", "cell", r.name, "recording", r.number, "valid", sealed.Summary.Valid)
	// Until the marker goes, a restart derives these files again from the readings.
	d.background.Go(func() {
		err := append(unsynced, sealed.Derived...).Sync()
		if err == nil {
			err = os.Remove(d.store.marker(r))
		}
		if err != nil {
			d.log.Error("the summary could not be synced, and the next start will derive it again", "cell", r.name, "err", err)
		}
	})
	d.drop(c)
	return summary{r, sealed.Text}, nil
}

func (d *Daemon) storedSummary(r recording) (summary, error) {
	text, err := os.ReadFile(filepath.Join(d.store.folder(r), evidence.SummaryFile))
	return summary{r, text}, err
}
