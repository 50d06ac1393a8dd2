package logtail

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
)

const (
	headBytes  = 256
	tailBytes  = 4 << 10
	bufferSize = 256 << 10 // room for the tail, an unfinished line and new bytes
)

// mark is how far some content was read, with hashes by which to know it again under any name.
// Size and inode are not enough: a truncated file regrows, and inodes are reused.
type mark struct {
	Offset   int64  `json:"offset"`
	Head     string `json:"head,omitempty"` // of the first headBytes, or of all before Offset
	Tail     string `json:"tail,omitempty"` // of the tailBytes before Offset
	Overlong bool   `json:"overlong,omitempty"`
}

func digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:8])
}

// errOtherContent says that a file does not hold what was read up to a mark.
var errOtherContent = errors.New("the content has changed")

// expect reads len(into) bytes and checks their hash.
func expect(r io.Reader, into []byte, hash string) error {
	_, err := io.ReadFull(r, into)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && digest(into) != hash {
		return errOtherContent
	}
	return err
}

func (m mark) checkHead(r io.Reader, buf []byte) error {
	return expect(r, buf[:min(m.Offset, headBytes)], m.Head)
}

// seek opens the content at the mark. It leaves the bytes before the mark at the start of buf, and returns their number.
func (m mark) seek(c content, buf []byte) (io.Reader, int, error) {
	r, err := c.from(0)
	if err != nil || m.Offset <= 0 {
		return r, 0, err
	}
	if err := m.checkHead(r, buf); err != nil {
		return nil, 0, err
	}
	kept := min(m.Offset, tailBytes)
	if r, err = c.from(m.Offset - kept); err != nil {
		return nil, 0, err
	}
	return r, int(kept), expect(r, buf[:kept], m.Tail)
}

// advance delivers the lines after the mark and moves it past them. With flush, an unfinished last line counts.
// The hashes come from the bytes delivered, so a truncation meanwhile cannot spoil them.
func (m *mark) advance(ctx context.Context, c content, buf []byte, deliver func(Line), flush bool) error {
	r, start, err := m.seek(c, buf)
	if err != nil {
		return err
	}
	lines := splitter{deliver: deliver, overlong: m.Overlong}
	for end := start; ctx.Err() == nil; {
		n, err := r.Read(buf[end:])
		end += n
		if used := lines.split(buf[start:end], flush && err != nil); used > 0 {
			start += used
			if m.Offset < headBytes {
				m.Head = digest(buf[:min(start, headBytes)])
			}
			drop := max(start-tailBytes, 0)
			m.Offset, m.Tail, m.Overlong = m.Offset+int64(used), digest(buf[drop:start]), lines.overlong
			start, end = start-drop, copy(buf, buf[drop:end])
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}
