package evidence

import (
	"cmp"
	"errors"
	"io"
	"math/bits"
	"os"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// encoders holds idle encoders by the binary logarithm of their window. Making one costs more than a scrape.
var encoders [bits.UintSize]sync.Pool

// stream appends to a zstd file. What has been flushed can be read even if the stream is never closed.
type stream struct {
	*sink
	encoder   *zstd.Encoder // nil between frames
	windowLog int
}

func openStream(path string, size int64) (*stream, error) {
	sink, err := openSink(path, size)
	return &stream{sink: sink}, err
}

func (s *stream) write(record []byte) error {
	// A record is cheap only while the window still holds the one before it.
	if needed := len(record) + len(record)/4; s.encoder == nil || needed > 1<<s.windowLog {
		// Room for several finds more matches, and halves the size of a typical scrape.
		const smallest, ample = 17, 8<<20 - 1
		if err := s.startFrame(max(bits.Len(uint(max(needed, min(8*len(record), ample)))), smallest)); err != nil {
			return err
		}
	}
	_, err := s.encoder.Write(record)
	return err
}

func (s *stream) startFrame(windowLog int) (err error) {
	if err := s.endFrame(); err != nil {
		return err
	}
	s.windowLog = windowLog
	if s.encoder, _ = encoders[windowLog].Get().(*zstd.Encoder); s.encoder != nil {
		s.encoder.Reset(s.sink)
		return nil
	}
	s.encoder, err = zstd.NewWriter(s.sink, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<windowLog))
	return err
}

func (s *stream) flush() error {
	if s.encoder == nil {
		return nil
	}
	return s.encoder.Flush()
}

func (s *stream) endFrame() error {
	if s.encoder == nil {
		return nil
	}
	if err := s.encoder.Close(); err != nil {
		return err
	}
	s.encoder.Reset(nil)
	encoders[s.windowLog].Put(s.encoder)
	s.encoder = nil
	return nil
}

func (s *stream) close() error { return errors.Join(s.endFrame(), s.drain(), s.file.Close()) }

// redraft encodes the first size bytes of a stream again, or all if it has fewer, into its draft.
func redraft(path string, size int64, longestRecord int) error {
	source, err := openReader(path)
	if err != nil {
		return err
	}
	defer source.close()
	draft, err := openStream(draftOf(path), 0)
	if err != nil {
		return err
	}
	kept := io.LimitReader(source.decoder, size)
	for piece := make([]byte, max(longestRecord, 64<<10)); err == nil; {
		var n int
		n, err = io.ReadFull(kept, piece)
		err = cmp.Or(draft.write(piece[:n]), err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	if err = cmp.Or(err, draft.close()); err != nil {
		return err
	}
	return syncPath(draftOf(path))
}

// compact joins a stream's frames. Each process that appends starts one, and pays for a whole scrape again.
func compact(path string, longestRecord int) error {
	defer os.Remove(draftOf(path))
	if err := redraft(path, everything, longestRecord); err != nil {
		return err
	}
	before, errBefore := os.Stat(path)
	after, errAfter := os.Stat(draftOf(path))
	if err := errors.Join(errBefore, errAfter); err != nil || after.Size() >= before.Size() {
		return err
	}
	return os.Rename(draftOf(path), path)
}
