// Package evidence stores a cell's raw readings and plays them back.
// docs/evidence.md describes the format.
//
// Everything is JSON, plain text or zstd, so that standard tools can read it.
// Scrapes go byte for byte into one zstd stream for each engine, where the
// previous scrape is the dictionary for the next.
package evidence

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// The files of a cell.
const (
	SummaryFile  = "summary.json"
	manifestFile = "cell.json"
	readingsFile = "readings.jsonl.zst"
	pauseFile    = "open.json" // only between begin and end
)

func engineFile(engine, name string) string { return filepath.Join("engines", engine, name) }

func scrapesFile(engine string) string { return engineFile(engine, "scrapes.prom.zst") }

// CheckCellName says why name cannot be the folder of a cell, or returns nil.
func CheckCellName(name string) error {
	const longest = 200
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("the cell's name is empty")
	case len(name) > longest:
		return fmt.Errorf("the cell's name is longer than %d bytes", longest)
	case name[0] == '.' || strings.Contains(name, "/") || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the cell name %q must be one folder name: no slash, control character or leading dot", name)
	}
	return nil
}

var engineName = regexp.MustCompile(`^\w[\w.-]*$`)

// IsEngineName reports whether name can name an engine and its folder.
func IsEngineName(name string) bool { return len(name) <= 64 && engineName.MatchString(name) }

// CheckFree says why a new cell cannot be made at dir, or returns nil.
func CheckFree(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errTaken(dir)
}

func errTaken(dir string) error {
	return fmt.Errorf("%s already exists, and a cell is never overwritten: choose another name or --out", dir)
}

// lock keeps other processes out of a cell until the returned file is closed.
func lock(dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// Other errors mean that the filesystem has no locks, which is no reason to lose a cell.
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		folder.Close()
		return nil, fmt.Errorf("%s is being recorded by another cellmeter", dir)
	}
	return folder, nil
}

// writeWhole writes a file that no reader can see half done.
func writeWhole(path string, write func(io.Writer) error) error {
	draft := draftOf(path)
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	// A failed write fails the flush with the same error, which is told once.
	buffered := bufio.NewWriterSize(file, 64<<10)
	err = write(buffered)
	if err = errors.Join(cmp.Or(buffered.Flush(), err), file.Sync(), file.Close()); err != nil {
		os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}

// WriteUnsynced is writeWhole without the wait for the disk. It leaves a file that is already right alone, and so needs no room for it.
func WriteUnsynced(path string, content []byte) error {
	if held, err := os.ReadFile(path); err == nil && bytes.Equal(held, content) {
		return nil
	}
	draft := draftOf(path)
	if err := os.WriteFile(draft, content, 0o666); err != nil {
		os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}

func isDraft(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".draft")
}

func draftOf(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".draft")
}
