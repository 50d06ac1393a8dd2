package logtail

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

// content is a log's text, which can be read from an offset.
type content interface {
	from(offset int64) (io.Reader, error)
}

// plain is a file as it is.
type plain struct{ *os.File }

func (p plain) from(offset int64) (io.Reader, error) {
	return io.NewSectionReader(p, offset, math.MaxInt64-offset), nil
}

// packed is a compressed file. Offsets count its unpacked bytes.
type packed struct{ *os.File }

func (p packed) from(offset int64) (io.Reader, error) {
	r, err := unpack(io.NewSectionReader(p, 0, math.MaxInt64))
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, r, offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return r, nil
}

// once is a stream, which is only read from its start.
type once struct{ io.Reader }

func (o once) from(int64) (io.Reader, error) { return o.Reader, nil }

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
	utf16LE   = []byte{0xff, 0xfe}
	utf16BE   = []byte{0xfe, 0xff}

	// These would read as nonsense, and so as a log without errors.
	unreadable = map[string]string{
		"\xfd7zXZ": "compressed with xz", "BZh": "compressed with bzip2", "\x04\x22\x4d\x18": "compressed with lz4",
		"PK\x03\x04": "a zip archive", "LPKSHHRH": "a binary journal",
	}
)

func checkReadable(r *bufio.Reader) error {
	for magic, what := range unreadable {
		if startsWith(r, []byte(magic)) {
			return fmt.Errorf("it is %s; give the log as text", what)
		}
	}
	return nil
}

func startsWith(r *bufio.Reader, magic []byte) bool {
	start, _ := r.Peek(len(magic))
	return bytes.Equal(start, magic)
}

func unpack(raw io.Reader) (io.Reader, error) {
	r := bufio.NewReader(raw)
	switch {
	case startsWith(r, gzipMagic):
		return gzip.NewReader(r)
	case startsWith(r, zstdMagic):
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // starts no goroutine, so needs no Close
	}
	return r, nil
}

// ReadFile reads a whole saved log, which may be compressed with gzip or zstd, be UTF-16 with a BOM, or be a pipe.
func ReadFile(path string, deliver func(Line)) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("reading the log: %w", err)
	}
	defer file.Close()
	if err := readSaved(file, deliver); err != nil {
		return fmt.Errorf("reading the log %s: %w", path, err)
	}
	return nil
}

func readSaved(file io.Reader, deliver func(Line)) error {
	text, err := unpack(file)
	if err != nil {
		return err
	}
	peeked := bufio.NewReader(text)
	if err := checkReadable(peeked); err != nil {
		return err
	}
	if text = peeked; startsWith(peeked, utf16LE) || startsWith(peeked, utf16BE) {
		text = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(peeked)
	}
	empty := true
	err = new(mark).advance(context.Background(), once{text}, make([]byte, bufferSize), func(line Line) {
		empty = false
		deliver(line)
	}, true)
	if err == nil && empty {
		return errors.New("it is empty, so it proves nothing; engines log to stderr, which needs 2>&1")
	}
	return err
}

// checkFollowable refuses what would read as nonsense, and so as a log without errors.
func checkFollowable(file *os.File) error {
	const longestMagic = 8
	r := bufio.NewReader(io.NewSectionReader(file, 0, longestMagic))
	if err := checkReadable(r); err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	for _, magic := range [][]byte{gzipMagic, zstdMagic, utf16LE, utf16BE} {
		if startsWith(r, magic) {
			return fmt.Errorf("%s is compressed or UTF-16, which only a saved log may be; name the file that the engine writes", file.Name())
		}
	}
	return nil
}

// openRegular looks before it opens: opening a FIFO would block, or disturb its writer.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, &fs.PathError{Op: "open", Path: path, Err: errors.Unwrap(err)}
	case info.IsDir():
		return nil, nil, fmt.Errorf("%s is a directory; name the log file in it", path)
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is a pipe, socket or device; send the engine's output to a file and name that", path)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err = file.Stat(); err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
