package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/logtail"
)

// Handover is what begin leaves for end. It holds no credential, and goes when the cell is finished.
type Handover struct {
	Access        Access                    `json:"access,omitzero"`
	SettleTimeout time.Duration             `json:"settle_timeout_ns"`
	ScrapeTimeout time.Duration             `json:"scrape_timeout_ns"`
	FailOn        []string                  `json:"fail_on"`
	Results       string                    `json:"results,omitempty"`
	Phase         string                    `json:"phase,omitempty"` // the current one
	Attach        []string                  `json:"attach,omitempty"`
	Logs          map[string]logtail.Cursor `json:"logs,omitempty"` // by engine
}

// Access says where the credentials for the engines are.
type Access struct {
	BearerTokenFile string `json:"bearer_token_file,omitempty"`
	BasicAuthFile   string `json:"basic_auth_file,omitempty"`
	CAFile          string `json:"ca_file,omitempty"`
	CertFile        string `json:"cert_file,omitempty"`
	KeyFile         string `json:"key_file,omitempty"`
	Insecure        bool   `json:"insecure,omitempty"`
}

// With returns a with what other gives in place of its own.
func (a Access) With(other Access) Access {
	if other.BearerTokenFile != "" || other.BasicAuthFile != "" {
		a.BearerTokenFile, a.BasicAuthFile = other.BearerTokenFile, other.BasicAuthFile
	}
	a.CAFile, a.CertFile, a.KeyFile = cmp.Or(other.CAFile, a.CAFile), cmp.Or(other.CertFile, a.CertFile), cmp.Or(other.KeyFile, a.KeyFile)
	a.Insecure = a.Insecure || other.Insecure
	return a
}

type pause struct {
	Handover
	// Sizes lets an end that failed halfway be tried again from the same point.
	Sizes map[string]int64 `json:"stream_sizes"`
}

// Pause leaves the cell open for another process to finish.
func (w *Writer) Pause(handover Handover) error {
	state := pause{handover, map[string]int64{}}
	for path := range w.streams {
		state.Sizes[path] = 0
	}
	if err := cmp.Or(w.syncAll(), w.closeStreams()); err != nil {
		return err
	}
	for path := range state.Sizes {
		info, err := os.Stat(filepath.Join(w.dir, path))
		if err != nil {
			return err
		}
		state.Sizes[path] = info.Size()
	}
	return WriteJSON(filepath.Join(w.dir, pauseFile), state)
}

// Reopened is an unfinished cell.
type Reopened struct {
	Writer   *Writer
	Manifest Manifest
	// Handover is nil when the cell's recorder was killed. Then it can only be finished as it is.
	Handover *Handover
}

// Reopen takes over the unfinished cell in dir.
func Reopen(dir string) (cell Reopened, err error) {
	w, err := newWriter(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return cell, fmt.Errorf("there is no cell at %s: begin it first, with the same --out", dir)
	} else if err != nil {
		return cell, err
	}
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	if _, err := os.Stat(filepath.Join(dir, SummaryFile)); err == nil {
		return cell, fmt.Errorf("%s has already ended; its summary is %s", dir, filepath.Join(dir, SummaryFile))
	}
	cell.Writer, w.reopened = w, true
	if cell.Manifest, err = ReadManifest(dir); err != nil {
		return cell, err
	}
	var state pause
	if err = readJSON(filepath.Join(dir, pauseFile), &state); err == nil {
		cell.Handover, err = &state.Handover, w.openStreams(cell.Manifest, state.Sizes)
	}
	if err != nil && (cell.Handover != nil || !errors.Is(err, fs.ErrNotExist)) {
		return cell, err
	}
	return cell, nil
}

// Restore folds the stored readings, to go on from them to the cell's end.
func (cell Reopened) Restore() (*delta.Accumulator, error) {
	w, accumulator := cell.Writer, delta.NewAccumulator(cell.Manifest.Setup)
	whole, err := w.readBack(cell.Manifest, func(line record) error { return accumulator.Add(line.Reading) })
	switch {
	case err != nil:
		return nil, err
	case cell.Handover == nil:
		return accumulator, w.carryOn(cell.Manifest, whole, false)
	case cell.Handover.Phase == "":
		return accumulator, nil
	}
	for path := range w.streams {
		if err := compact(filepath.Join(w.dir, path), whole.longest); err != nil {
			return nil, err
		}
	}
	if err := w.Pause(*cell.Handover); err != nil {
		return nil, err
	}
	var state pause
	if err := readJSON(filepath.Join(w.dir, pauseFile), &state); err != nil {
		return nil, err
	}
	return accumulator, w.openStreams(cell.Manifest, state.Sizes)
}
