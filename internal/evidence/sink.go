package evidence

import (
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"
	"syscall"
)

// Hours of a typical stream.
const longestBacklog = 16 << 20

// IsFull reports whether err is that of a disk, a quota or a file size limit with no room left.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// sink appends to a file, and hashes what it writes so that ending a long cell reads nothing back.
// What a full disk refuses waits in memory for room.
type sink struct {
	file    *os.File
	size    int64
	hash    hash.Hash // nil when the start of the file was not seen
	backlog []byte
	dirty   bool // written since the last commit
}

// openSink opens a file for appending after its first size bytes, or all if it has fewer.
func openSink(path string, size int64) (*sink, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() > size {
		err = file.Truncate(size)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	s := &sink{file: file, size: min(size, info.Size()), dirty: true}
	if s.size == 0 {
		s.hash = sha256.New()
	}
	return s, nil
}

// hashStart reads what was in the file when it was opened.
func (s *sink) hashStart() error {
	s.hash = sha256.New()
	_, err := io.Copy(s.hash, io.NewSectionReader(s.file, 0, s.size))
	return err
}

func (s *sink) Write(data []byte) (int, error) {
	s.backlog = append(s.backlog, data...)
	if err := s.drain(); err != nil && (!IsFull(err) || len(s.backlog) > longestBacklog) {
		return 0, err
	}
	return len(data), nil
}

func (s *sink) drain() error {
	if len(s.backlog) == 0 {
		return nil
	}
	n, err := s.file.Write(s.backlog)
	if n > 0 {
		if s.hash != nil {
			s.hash.Write(s.backlog[:n])
		}
		s.size, s.dirty = s.size+int64(n), true
		s.backlog = s.backlog[:copy(s.backlog, s.backlog[n:])]
	}
	return err
}
