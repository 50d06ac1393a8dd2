package recorder

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/results"
)

// ResultsFile is the load generator's result file of a cell that is ending.
type ResultsFile struct {
	Path  string    // a file, a directory or a glob
	Cell  string    // the cell's name
	Dir   string    // the cell's folder
	Began time.Time // on the clock of the file's time
}

// Store copies the file into the cell and reads the copy. It also reports whether the file is
// older than the cell. Trouble with it is the reading's Error, and costs nothing else.
func (f ResultsFile) Store(w *evidence.Writer, ending Ending) (reading *delta.ClientReading, predates bool) {
	path, err := results.Find(f.Path, f.Cell, f.Began)
	if err != nil {
		return &delta.ClientReading{Error: strings.ToValidUTF8(err.Error(), "?")}, false
	}
	f.Path = path
	info, err := os.Stat(f.Path)
	// File times come from a coarser clock, or from a file server's.
	const slack = 2 * time.Second
	predates = err == nil && info.Mode().IsRegular() && info.ModTime().Before(f.Began.Add(-slack))
	var stored string
	switch {
	case predates && !ending.completed():
		err = fmt.Errorf("%s is from before the cell, and the command failed", f.Path)
	case err == nil:
		stored, err = w.StoreResults(f.Path, results.MaxBytes)
	}
	within := filepath.Join(evidence.ResultsFolder, filepath.Base(f.Path))
	copied, shown := filepath.Join(f.Dir, within), f.Path
	if err == nil {
		reading, err = results.Read(copied, f.Cell)
	}
	if copied == f.Path { // it was uploaded, and the daemon's folders mean nothing to its caller
		shown = within
	}
	if err != nil {
		reading = &delta.ClientReading{Error: strings.ToValidUTF8(strings.ReplaceAll(err.Error(), copied, shown), "?")}
	}
	reading.File = stored
	return reading, predates
}

func (c *Cell) recordResults(ending Ending) {
	if cmp.Or(c.options.Results, ending.ResultsError) == "" {
		return
	}
	r := c.clock.stamp()
	if ending.ResultsError != "" {
		r.Client = &delta.ClientReading{Error: ending.ResultsError}
	} else {
		file := ResultsFile{Path: c.options.Results, Cell: filepath.Base(c.options.Dir), Dir: c.options.Dir, Began: c.began}
		c.shared.oneAtATime(func() { r.Client, r.Predates = file.Store(c.writer, ending) })
	}
	c.record(r, nil)
	if c.shared != nil {
		_ = c.Commit() // so that a recovery knows that reading them did no harm; the seal reports a failure
	}
}
