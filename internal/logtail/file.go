package logtail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// filePlace is a place in a file and its rotated copies.
type filePlace struct {
	Path     string     `json:"path"` // absolute, since another process may have another working directory
	Current  followed   `json:"current"`
	Previous followed   `json:"previous,omitzero"` // a renamed file, which the engine writes until it reopens its log
	Seen     []seenCopy `json:"seen,omitempty"`    // rotated copies that hold nothing new
}

// followed is one file and how far it was read.
type followed struct {
	mark
	Path     string `json:"path,omitempty"` // where it was, without symbolic links; empty when there is no file
	Inode    uint64 `json:"inode,string"`
	Modified int64  `json:"modified_ns,string"` // before the last read
}

// held is a followed file that stays open between reads, so that deleting it loses nothing.
type held struct {
	followed
	file *os.File // nil after Resume, until it is found again
}

func (h *held) close() {
	if h.file != nil {
		h.file.Close()
		h.file = nil
	}
}

type fileLog struct {
	path              string
	current, previous held
	seen              []seenCopy
	buf               []byte
}

func openFile(path string) (*fileLog, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	l := resumeFile(filePlace{Path: path})
	if l.current, err = hold(path); err == nil {
		err = checkFollowable(l.current.file)
	}
	if err != nil {
		l.current.close()
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	copies := openCopies(l.current.followed, l.current.Inode)
	defer copies.close()
	l.seen = copies.remember(l.buf)
	return l, nil
}

func resumeFile(p filePlace) *fileLog {
	return &fileLog{p.Path, held{followed: p.Current}, held{followed: p.Previous}, p.Seen, make([]byte, bufferSize)}
}

func hold(path string) (held, error) {
	file, info, err := openRegular(path)
	if err != nil {
		return held{}, err
	}
	resolved, _ := filepath.EvalSymlinks(path) // fails only if it was renamed just now
	return held{followed{Path: cmp.Or(resolved, path), Inode: inode(info), Modified: info.ModTime().UnixNano()}, file}, nil
}

func (l *fileLog) cursor() Cursor {
	return Cursor{File: &filePlace{l.path, l.current.followed, l.previous.followed, slices.Clone(l.seen)}}
}

func (l *fileLog) read(ctx context.Context, deliver func(Line), last bool) error {
	if err := l.readPrevious(ctx, deliver, last); err != nil {
		return err
	}
	err := l.readCurrent(ctx, deliver, last)
	if errors.Is(err, errOtherContent) {
		return l.readRotated(ctx, deliver, last)
	}
	return err
}

// readCurrent is the usual read, of a file that has at most grown.
func (l *fileLog) readCurrent(ctx context.Context, deliver func(Line), last bool) error {
	info, err := os.Stat(l.path)
	if errors.Is(err, fs.ErrNotExist) && l.current.Path == "" {
		return nil // rotated away, and not yet created again
	}
	if err != nil || inode(info) != l.current.Inode {
		return errOtherContent
	}
	modified := info.ModTime().UnixNano()
	if l.current.Offset == 0 && (modified != l.current.Modified || l.current.file == nil) {
		return errOtherContent // with nothing to hash, only the rotated copies can show a truncation
	}
	if l.current.file == nil {
		if l.current.file, _, err = openRegular(l.path); err != nil {
			return errOtherContent
		}
	}
	if err := l.current.advance(ctx, plain{l.current.file}, l.buf, deliver, last); err != nil {
		return err
	}
	l.current.Modified = modified
	return nil
}

func (l *fileLog) readPrevious(ctx context.Context, deliver func(Line), last bool) error {
	if l.previous.Path == "" || l.previous.file == nil && l.previous.Offset == 0 {
		l.previous = held{} // with no hash, its inode may by now be another file's
		return nil
	}
	text := content(plain{l.previous.file})
	if l.previous.file == nil {
		copies := openCopies(l.previous.followed, 0)
		defer copies.close()
		original := copies.holding(l.previous.followed, l.buf)
		if original == nil {
			l.previous = held{}
			return nil
		}
		text = original.content()
	}
	// Once the new file has lines, the old one's last line will not be finished.
	err := l.previous.advance(ctx, text, l.buf, deliver, last || l.current.Offset > 0)
	if errors.Is(err, errOtherContent) {
		l.previous.close()
		l.previous = held{}
		return nil
	}
	return err
}
