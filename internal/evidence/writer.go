package evidence

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/logtail"
)

// Flushing each reading would cost more bytes and time than the reading.
const flushEvery = 500 * time.Millisecond

// record is one line of the readings file.
type record struct {
	delta.Reading
	// Bytes is the length of a successful scrape in its engine's stream.
	Bytes *int `json:"bytes,omitempty"`
	Extra
}

// Extra is what a recorder needs to carry on after a kill. It is in a reading's own line, so that both are kept or neither.
type Extra struct {
	Note   json.RawMessage `json:"note,omitempty"`   // with a mark: the call that asked for it
	Cursor *logtail.Cursor `json:"cursor,omitempty"` // with a log reading: the place after it
}

// Writer stores one cell. It is not safe for concurrent use.
type Writer struct {
	dir       string
	lock      *os.File
	streams   map[string]*stream // by path within dir
	engines   map[string]*engineWriter
	reopened  bool
	flushedAt time.Duration
	line      bytes.Buffer
	encoder   *json.Encoder

	created, derived Unsynced
	known            map[string]delta.EvidenceFile // hashed as they were written, by path
}

type engineWriter struct {
	stream *stream
	last   []byte // nil before the first scrape
}

// Create makes a new cell in dir, which must not exist.
func Create(dir string, m Manifest) (*Writer, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return nil, errTaken(dir)
	} else if err != nil {
		return nil, err
	}
	m.Format, m.Derivation = FormatVersion, delta.Derivation
	w, err := newWriter(dir)
	if err != nil {
		return nil, err
	}
	w.created = Unsynced{filepath.Dir(dir), filepath.Join(dir, "engines"), filepath.Join(dir, manifestFile)}
	text, err := EncodeJSON(m)
	if err == nil {
		w.know(describeContent(manifestFile, text))
		err = WriteUnsynced(filepath.Join(dir, manifestFile), text)
	}
	if err == nil {
		err = w.openStreams(m, nil)
	}
	if err != nil {
		w.Discard()
		return nil, err
	}
	return w, nil
}

func newWriter(dir string) (*Writer, error) {
	held, err := lock(dir)
	w := &Writer{dir: dir, lock: held, streams: map[string]*stream{}, engines: map[string]*engineWriter{}}
	w.encoder = json.NewEncoder(&w.line)
	w.encoder.SetEscapeHTML(false)
	return w, err
}

func (w *Writer) openStreams(m Manifest, sizes map[string]int64) error {
	open := func(path string) (s *stream, err error) {
		full := filepath.Join(w.dir, path)
		if err := os.MkdirAll(filepath.Dir(full), 0o777); err != nil {
			return nil, err
		}
		if s, err = openStream(full, sizes[path]); err == nil {
			w.streams[path], w.created = s, append(w.created, filepath.Dir(full))
		}
		return s, err
	}
	for _, engine := range m.Setup.Engines {
		s, err := open(scrapesFile(engine.Name))
		if err != nil {
			return err
		}
		w.engines[engine.Name] = cmp.Or(w.engines[engine.Name], &engineWriter{})
		w.engines[engine.Name].stream = s
	}
	_, err := open(readingsFile)
	return err
}

// Write stores a reading, with the raw body of a successful scrape.
func (w *Writer) Write(r delta.Reading, body []byte) error { return w.WriteWith(r, body, Extra{}) }

// WriteWith is Write with more in the reading's line.
func (w *Writer) WriteWith(r delta.Reading, body []byte, extra Extra) error {
	line := record{Reading: r, Extra: extra}
	if r.Scrape != nil && r.Scrape.Error == "" {
		line.Bytes = new(len(body))
		if err := w.writeScrape(r.Scrape.Engine, body); err != nil {
			return err
		}
	}
	w.line.Reset()
	if err := w.encoder.Encode(line); err != nil {
		return err
	}
	readings := w.streams[readingsFile]
	if err := readings.write(w.line.Bytes()); err != nil {
		return err
	}
	if !w.FlushesAt(r) {
		return nil
	}
	w.flushedAt = r.At
	// Scrapes go first, so that a flushed reading always has its scrape.
	for _, e := range w.engines {
		if err := e.stream.flush(); err != nil {
			return err
		}
	}
	return readings.flush()
}

// FlushesAt reports whether writing r next would hand it, and all before it, to the system.
func (w *Writer) FlushesAt(r delta.Reading) bool {
	return r.Mark != nil || r.At-w.flushedAt >= flushEvery
}

func (w *Writer) writeScrape(engine string, body []byte) error {
	e := w.engines[engine]
	if e.last == nil && !w.reopened {
		if err := w.WriteDerived(engineFile(engine, "first.prom"), body); err != nil {
			return err
		}
	}
	e.remember(body)
	return e.stream.write(body)
}

func (e *engineWriter) remember(body []byte) {
	if e.last == nil {
		e.last = []byte{}
	}
	e.last = append(e.last[:0], body...)
}

func (w *Writer) closeStreams() (err error) {
	for _, s := range w.streams {
		err = errors.Join(err, s.close())
	}
	clear(w.streams)
	return err
}

// Close lets go of the cell as it is.
func (w *Writer) Close() {
	_ = w.closeStreams() // Pause and Finish have reported on any that matter
	w.lock.Close()
}

// Discard removes a cell that never started, so that its name stays free.
func (w *Writer) Discard() {
	w.Close()
	_ = os.RemoveAll(w.dir)
}
