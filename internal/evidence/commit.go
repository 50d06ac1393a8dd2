package evidence

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// Unsynced lists files and folders whose changes a power cut could still undo.
type Unsynced []string

// Sync makes them durable. It syncs them side by side, so that a journalling filesystem commits once for all.
func (u Unsynced) Sync() error {
	paths := slices.Compact(slices.Sorted(slices.Values(u)))
	failures := make([]error, len(paths))
	var syncs sync.WaitGroup
	for i, path := range paths {
		syncs.Go(func() { failures[i] = syncPath(path) })
	}
	syncs.Wait()
	return cmp.Or(failures...)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	err = file.Sync()
	if info, _ := file.Stat(); err != nil && info != nil && info.IsDir() && refusesFolderSync(err) {
		return nil
	}
	return err
}

// Flush hands every reading so far to the system, and returns what must be synced to keep them. The Writer
// may be used during that. After an error for which [IsFull] holds, nothing is lost and Flush can be tried again.
func (w *Writer) Flush() (Unsynced, error) {
	for _, s := range w.streams {
		if err := cmp.Or(s.flush(), s.drain()); err != nil {
			return nil, err
		}
	}
	unsynced := w.created
	w.created = nil
	for _, s := range w.streams {
		if s.dirty {
			s.dirty, unsynced = false, append(unsynced, s.file.Name())
		}
	}
	return unsynced, nil
}

// EndStreams is the last [Writer.Flush].
func (w *Writer) EndStreams() (Unsynced, error) {
	for _, s := range w.streams {
		if err := s.endFrame(); err != nil {
			return nil, err
		}
	}
	return w.Flush()
}

// Derived lists the files that [Recover] can make again from the readings, which a reply need not wait for.
func (w *Writer) Derived() Unsynced { return w.derived }

// WriteDerived stores a file that follows from the readings, at a path within the cell.
func (w *Writer) WriteDerived(path string, content []byte) error {
	full := filepath.Join(w.dir, path)
	w.derived = append(w.derived, full, filepath.Dir(full))
	w.know(describeContent(path, content))
	return WriteUnsynced(full, content)
}

// syncAll ends the streams and makes all that was written durable.
func (w *Writer) syncAll() error {
	unsynced, err := w.EndStreams()
	if err != nil {
		return err
	}
	unsynced, w.derived = append(unsynced, w.derived...), nil
	return unsynced.Sync()
}

// Some network and FUSE filesystems cannot sync a folder, which is no reason to lose a cell.
func refusesFolderSync(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}
