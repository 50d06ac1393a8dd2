package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"cellmeter/delta"
)

// ErrNeverBegan is the error of a cell whose recorder was killed before it had stored one reading.
var ErrNeverBegan = errors.New("the cell has no readings")

// Recover takes over a cell whose recorder stopped at any moment, by a kill or a power cut. It gives visit
// the readings that are whole, with their scrapes, and cuts what follows them from the streams.
func Recover(dir string, visit func(Manifest, delta.Reading, Extra) error) (_ *Writer, m Manifest, err error) {
	if info, err := os.Stat(filepath.Join(dir, readingsFile)); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil, m, ErrNeverBegan
	}
	w, err := newWriter(dir)
	if err != nil {
		return nil, m, err
	}
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	if m, err = ReadManifest(dir); err != nil {
		return nil, m, err
	}
	whole, damage := w.readBack(m, func(line record) error { return visit(m, line.Reading, line.Extra) })
	if _, unreadable := errors.AsType[*fs.PathError](damage); unreadable || damage != nil && !whole.started {
		return nil, m, damage
	} else if !whole.started {
		return nil, m, fmt.Errorf("%s ends before the cell's start", filepath.Join(dir, readingsFile))
	}
	return w, m, w.carryOn(m, whole, damage != nil)
}

// readBack replays the cell for a Writer that goes on with it.
func (w *Writer) readBack(m Manifest, visit func(record) error) (wholePart, error) {
	whole := wholePart{sizes: map[string]int64{readingsFile: 0}, firsts: map[string][]byte{}}
	for _, engine := range m.Setup.Engines {
		w.engines[engine.Name], whole.sizes[scrapesFile(engine.Name)] = cmp.Or(w.engines[engine.Name], &engineWriter{}), 0
	}
	err := replay(w.dir, m, func(line record, body []byte, offset int64) error {
		if err := visit(line); err != nil {
			return err
		}
		if whole.add(line, body, offset); line.Scrape != nil && line.Bytes != nil {
			w.engines[line.Scrape.Engine].remember(body)
		}
		return nil
	})
	return whole, err
}

// wholePart is what the readings that were replayed take up.
type wholePart struct {
	sizes          map[string]int64 // decompressed, by stream
	firsts         map[string][]byte
	longest        int
	started, ended bool
}

func (p *wholePart) add(line record, body []byte, offset int64) {
	p.sizes[readingsFile] = offset + int64(len("\n"))
	if line.Mark != nil {
		p.started, p.ended = p.started || line.Mark.Kind == delta.MarkStart, p.ended || line.Mark.Kind == delta.MarkEnd
	}
	if line.Scrape == nil || line.Bytes == nil {
		return
	}
	p.sizes[scrapesFile(line.Scrape.Engine)] += int64(len(body))
	p.longest = max(p.longest, len(body))
	if _, seen := p.firsts[line.Scrape.Engine]; !seen {
		p.firsts[line.Scrape.Engine] = bytes.Clone(body)
	}
}

func (w *Writer) carryOn(m Manifest, whole wholePart, damaged bool) error {
	if !whole.ended {
		if err := os.RemoveAll(filepath.Join(w.dir, SummaryFile)); err != nil {
			return err
		}
	}
	all := map[string]int64{}
	for path, size := range whole.sizes {
		if err := trim(filepath.Join(w.dir, path), size, whole.longest, damaged); err != nil {
			return err
		}
		all[path] = everything
	}
	if err := w.openStreams(m, all); err != nil {
		return err
	}
	for _, s := range w.streams {
		if err := s.hashStart(); err != nil {
			return err
		}
	}
	for engine, first := range whole.firsts {
		if err := w.WriteDerived(engineFile(engine, "first.prom"), first); err != nil {
			return err
		}
	}
	return nil
}

// trim leaves a stream with size bytes in closed frames. It is the same up to there, so a kill between two streams does no harm.
// A stream that is damaged, and not only cut off, is also kept as it was.
func trim(path string, size int64, longestRecord int, damaged bool) error {
	source, err := openReader(path)
	if err != nil {
		return err
	}
	held, err := io.Copy(io.Discard, source.decoder)
	if source.close(); err == nil && held == size {
		return nil
	}
	defer os.Remove(draftOf(path))
	if err := redraft(path, size, longestRecord); err != nil {
		return err
	}
	if damaged {
		if err := os.Link(path, path+".damaged-"+strconv.FormatInt(time.Now().UnixNano(), 10)); err != nil {
			return err
		}
	}
	return os.Rename(draftOf(path), path)
}
