package logtail

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// readRotated reads on after the file was renamed, replaced or truncated: the rest of the
// old content wherever it went, then any file that came and went meanwhile, then the new one.
func (l *fileLog) readRotated(ctx context.Context, deliver func(Line), last bool) error {
	fresh, err := hold(l.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the log: %w", err)
	}
	// Moving on cannot be undone, so it must not be cut short half way.
	lost := l.moveTo(context.WithoutCancel(ctx), fresh, deliver, last)
	if lost != nil {
		lost = gap("%s: %v", l.path, lost)
	}
	if fresh.file == nil {
		return lost
	}
	if err := l.current.advance(ctx, plain{fresh.file}, l.buf, deliver, last); err != nil && !errors.Is(err, errOtherContent) {
		return errors.Join(err, lost)
	}
	return lost
}

// moveTo delivers all that came before fresh, makes that the current file, and says what could not be found.
func (l *fileLog) moveTo(ctx context.Context, fresh held, deliver func(Line), last bool) (lost error) {
	old := l.current
	defer old.close()
	if old.Path == "" {
		old.Path = fresh.Path
	}
	renamed := old.Inode != fresh.Inode
	copies := openCopies(old.followed, fresh.Inode)
	defer copies.close()
	original, between := l.sortOut(copies, old.followed)
	ended := last || len(between) > 0 || fresh.file != nil && !isEmpty(fresh.file)
	switch {
	case original == nil && old.Offset > 0 && fresh.file != nil && old.continuesIn(plain{fresh.file}, l.buf):
		fresh.mark, between = old.mark, nil // replaced by a longer copy of itself, as rsync does
	case original == nil && old.Offset == 0 && len(between) > 0: // they hold all of it
	case renamed && old.file != nil && old.continuesIn(plain{old.file}, l.buf):
		lost = old.advance(ctx, plain{old.file}, l.buf, deliver, ended)
		if original == nil && len(between) > 0 {
			lost = errors.New("it was rotated more often than copies are kept")
		}
		l.retire(&old)
	case original != nil:
		itself := renamed && original.inode == old.Inode && !original.isPacked()
		lost = old.advance(ctx, original.content(), l.buf, deliver, ended || !itself)
		if old.close(); itself {
			l.retire(&old)
		}
	case renamed && old.Inode != 0 && (old.Offset > 0 || !copies.anyRecent()):
		lost = errors.New("it was removed or replaced, and no copy is beside it")
	case old.Offset > 0:
		lost = errors.New("it was truncated, and no copy of its end is beside it")
	}
	for _, c := range between {
		read := held{Path: old.Path, Inode: c.inode, Modified: c.modified}
		lost = errors.Join(lost, read.advance(ctx, c.content(), l.buf, deliver, true))
		if !c.isPacked() {
			l.retire(&read)
		}
	}
	if fresh.file == nil {
		fresh.Modified = old.Modified
	}
	l.current, l.seen = fresh, copies.remember(l.buf)
	return errors.Join(lost, copies.unreadable)
}

// sortOut returns the copy that old became, if any, and the later ones, oldest first.
func (l *fileLog) sortOut(copies *copies, old followed) (original *rotatedCopy, between []*rotatedCopy) {
	if original = copies.holding(old, l.buf); original != nil {
		copies.addNamedLike(original.name)
	}
	between = slices.DeleteFunc(copies.unseen(old, l.seen, l.buf), func(c *rotatedCopy) bool {
		mayBePrevious := c.inode == l.previous.Inode || c.isPacked() && l.previous.Offset > 0
		return mayBePrevious && l.previous.continuesIn(c.content(), l.buf)
	})
	if i := slices.Index(between, original); i > 0 && old.Offset == 0 {
		return nil, between // nothing of it was read, so it takes its turn with the others
	} else if i >= 0 {
		between = slices.Delete(between, i, i+1)
	}
	return original, between
}

// retire keeps following a renamed file. An empty one does not displace the one that the engine still writes.
func (l *fileLog) retire(old *held) {
	if old.Offset > 0 || l.previous.Path == "" {
		l.previous.close()
		l.previous, old.file = *old, nil
	}
}

func (m mark) continuesIn(c content, buf []byte) bool {
	_, _, err := m.seek(c, buf)
	return err == nil
}
