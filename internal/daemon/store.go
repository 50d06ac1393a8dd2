package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
)

// store is the state folder. Nothing about a finished cell is kept in memory.
//
//	cells/NAME/N/NAME/         the cell's folder, as run makes it
//	cells/NAME/N/.receipt.json written when it has finished
//	open/N-NAME                the marker, until all of it is durable; empty once the cell has begun
//	.scratch/                  uploads on their way in, and expired cells on their way out
type store struct {
	dir  string
	lock *os.File
}

// recording is one use of a name.
type recording struct {
	name   string
	number int
}

// receipt is what the calls about a finished cell need.
type receipt struct {
	api.Cell
	BeginID string `json:"begin_request_id,omitempty"`
	EndID   string `json:"end_request_id,omitempty"`
}

func openStore(dir string) (s store, err error) {
	if dir == "" {
		return s, errors.New("name the folder for the cells, with --state DIR")
	}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return s, err
	}
	if err := cmp.Or(os.MkdirAll(s.cells(), 0o750), os.MkdirAll(s.markers(), 0o750), os.MkdirAll(s.scratch(), 0o750)); err != nil {
		return s, err
	}
	if s.lock, err = os.Open(s.dir); err != nil {
		return s, err
	}
	if err = unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		s.lock.Close()
		return s, fmt.Errorf("another daemon is using %s", s.dir)
	}
	left, _ := os.ReadDir(s.scratch())
	for _, entry := range left {
		_ = os.RemoveAll(filepath.Join(s.scratch(), entry.Name())) // the next start tries again
	}
	return s, evidence.Unsynced{s.dir}.Sync()
}

func (s store) cells() string   { return filepath.Join(s.dir, "cells") }
func (s store) markers() string { return filepath.Join(s.dir, "open") }
func (s store) scratch() string { return filepath.Join(s.dir, ".scratch") }

func (s store) home(r recording) string {
	return filepath.Join(s.cells(), r.name, strconv.Itoa(r.number))
}
func (s store) folder(r recording) string      { return filepath.Join(s.home(r), r.name) }
func (s store) receiptPath(r recording) string { return filepath.Join(s.home(r), ".receipt.json") }
func (s store) marker(r recording) string {
	return filepath.Join(s.markers(), strconv.Itoa(r.number)+"-"+r.name)
}

func namesIn(dir string) ([]string, error) {
	folder, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	if errors.Is(err, unix.ENOTDIR) {
		return nil, nil
	}
	return names, err
}

// recordings lists those of a name, oldest first.
func (s store) recordings(name string) (found []recording, err error) {
	entries, err := namesIn(filepath.Join(s.cells(), name))
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry); err == nil && number > 0 {
			found = append(found, recording{name, number})
		}
	}
	slices.SortFunc(found, byNumber)
	return found, err
}

func byNumber(a, b recording) int { return a.number - b.number }

// latest has the number 0 for a name that was never recorded.
func (s store) latest(name string) (recording, error) {
	found, err := s.recordings(name)
	if len(found) == 0 {
		return recording{name: name}, err
	}
	return found[len(found)-1], err
}

// unfinished lists the recordings that have a marker, oldest first.
func (s store) unfinished() (found []recording, err error) {
	entries, err := namesIn(s.markers())
	for _, entry := range entries {
		digits, name, _ := strings.Cut(entry, "-")
		if number, err := strconv.Atoi(digits); err == nil && evidence.CheckCellName(name) == nil {
			found = append(found, recording{name, number})
		}
	}
	slices.SortFunc(found, byNumber)
	return found, err
}

// reserve makes room for a recording, and returns what must be synced to find it again.
func (s store) reserve(r recording) (evidence.Unsynced, error) {
	if err := os.WriteFile(s.marker(r), []byte("beginning\n"), 0o640); err != nil {
		return nil, err
	}
	return evidence.Unsynced{s.marker(r), s.markers(), s.cells(), filepath.Dir(s.home(r))}, os.MkdirAll(s.home(r), 0o750)
}

// confirm comes before the sync that a begin's reply waits for.
func (s store) confirm(r recording) error { return os.Truncate(s.marker(r), 0) }

// unconfirmed reports whether a recording's begin is sure to have had no reply.
func (s store) unconfirmed(r recording) bool {
	info, err := os.Stat(s.marker(r))
	return err == nil && info.Size() > 0
}

// unreserve removes a recording whose begin was never acknowledged.
func (s store) unreserve(r recording) {
	if os.RemoveAll(s.home(r)) == nil {
		_ = os.Remove(filepath.Dir(s.home(r))) // only if it was the only one
		_ = os.Remove(s.marker(r))
	}
}

func (s store) readReceipt(r recording) (held receipt, err error) {
	text, err := os.ReadFile(s.receiptPath(r))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(s.home(r)); err == nil {
			return held, api.Errorf(api.Lost, "recording %d of %s could not be recovered; the daemon's log says why", r.number, r.name)
		}
		return held, errNoCell(r)
	} else if err != nil {
		return held, err
	}
	return held, json.Unmarshal(text, &held)
}

func (s store) writeReceipt(r recording, held receipt) (evidence.Unsynced, error) {
	text, err := evidence.EncodeJSON(held)
	if err != nil {
		return nil, err
	}
	return evidence.Unsynced{s.receiptPath(r), s.home(r)}, evidence.WriteUnsynced(s.receiptPath(r), text)
}

func errNoCell(r recording) error {
	if r.number > 0 {
		return api.Errorf(api.NotFound, "the daemon has no recording %d of %s", r.number, r.name)
	}
	return api.Errorf(api.NotFound, "the daemon has no cell named %s: begin it first", r.name)
}
