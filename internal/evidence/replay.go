package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/zstd"

	"cellmeter/delta"
	"cellmeter/scrape"
)

// Replay gives each stored reading to visit, in order, with the raw body of a
// scrape. Streams that were cut off, as a killed recorder leaves them, are read as far as they go.
func Replay(dir string, m Manifest, visit func(r delta.Reading, body []byte) error) error {
	return replay(dir, m, func(line record, body []byte, _ int64) error { return visit(line.Reading, body) })
}

// replay also tells how far into the decompressed readings each line ends.
func replay(dir string, m Manifest, visit func(line record, body []byte, offset int64) error) error {
	readings, err := openReader(filepath.Join(dir, readingsFile))
	if err != nil {
		return err
	}
	defer readings.close()
	engines := map[string]*scrapeReader{}
	for _, engine := range m.Setup.Engines {
		stream, err := openReader(filepath.Join(dir, scrapesFile(engine.Name)))
		if err != nil {
			return err
		}
		defer stream.close()
		engines[engine.Name] = &scrapeReader{stream: stream}
	}
	for decoder := json.NewDecoder(readings.decoder); ; {
		var line record
		var body []byte
		from := readings
		err := decoder.Decode(&line)
		if err == nil && line.Scrape != nil && line.Bytes != nil {
			engine := engines[line.Scrape.Engine]
			if engine == nil || *line.Bytes < 0 || *line.Bytes > scrape.MaxBodyBytes {
				return fmt.Errorf("%s: a scrape has an unknown engine or an impossible length", from.file.Name())
			}
			from = engine.stream
			body, line.Scrape.Page, err = engine.next(*line.Bytes)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", from.file.Name(), err)
		}
		line.Client = upgradeClient(dir, m, line.Client)
		if err := visit(line, body, decoder.InputOffset()); err != nil {
			return err
		}
	}
}

// Derive replays the cell in dir into its summary, which lists no evidence. It writes nothing.
func Derive(dir string) (*delta.Summary, error) {
	m, err := ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	if m.Fleet != nil {
		return deriveFleet(dir, m)
	}
	accumulator, err := fold(dir, m)
	if err != nil {
		return nil, err
	}
	return new(accumulator.Summary()), nil
}

func fold(dir string, m Manifest) (*delta.Accumulator, error) {
	accumulator := delta.NewAccumulator(m.Setup)
	return accumulator, Replay(dir, m, func(r delta.Reading, _ []byte) error { return accumulator.Add(r) })
}

type reader struct {
	file    *os.File
	decoder *zstd.Decoder
}

func openReader(path string) (*reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		file.Close()
		return nil, err
	}
	return &reader{file, decoder}, nil
}

func (r *reader) close() {
	r.decoder.Close()
	r.file.Close()
}

type scrapeReader struct {
	stream *reader
	parser scrape.Parser
	body   []byte
}

func (s *scrapeReader) next(size int) ([]byte, *delta.Page, error) {
	s.body = slices.Grow(s.body[:0], size)[:size]
	if _, err := io.ReadFull(s.stream.decoder, s.body); err != nil {
		return nil, nil, err
	}
	page, err := s.parser.Parse(s.body)
	return s.body, page, err
}
