package results

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Find resolves a directory or a glob to the one result file that was written at or after since.
// Any other path is returned as it is. The cell's name is as for [Read].
func Find(path, cell string, since time.Time) (string, error) {
	directory, pattern := path, "*.json*"
	info, err := os.Stat(path)
	if err != nil {
		directory, pattern = splitGlob(path)
	}
	if err == nil && !info.IsDir() || !strings.ContainsAny(pattern, "*?[") {
		return path, nil
	}
	names, err := fs.Glob(os.DirFS(directory), pattern)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	var written []string
	for _, name := range names {
		match := filepath.Join(directory, name)
		if info, err := os.Stat(match); err == nil && info.Mode().IsRegular() && !info.ModTime().Before(since) {
			written = append(written, match)
		}
	}
	if len(written) == 0 {
		return "", fmt.Errorf("no file that matches %s was written during the cell", filepath.Join(directory, pattern))
	}
	if len(written) == 1 {
		return written[0], nil
	}
	// A load generator writes other files beside its results.
	readable := slices.DeleteFunc(slices.Clone(written), func(match string) bool {
		_, err := Read(match, cell)
		return err != nil
	})
	switch len(readable) {
	case 0:
		return "", fmt.Errorf("none of the %d new files in %s is a result file; name one, such as %s, to see why", len(written), path, written[0])
	case 1:
		return readable[0], nil
	}
	return "", fmt.Errorf("%s is ambiguous: it has %d new result files, such as %s and %s; give a narrower pattern", path, len(readable), readable[0], readable[1])
}

// splitGlob takes the part of path that exists literally, so that a bracket in a directory's name is not a pattern.
func splitGlob(path string) (directory, pattern string) {
	directory, pattern = filepath.Dir(path), filepath.Base(path)
	for directory != filepath.Dir(directory) {
		if _, err := os.Stat(directory); err == nil {
			break
		}
		pattern = filepath.Join(filepath.Base(directory), pattern)
		directory = filepath.Dir(directory)
	}
	return directory, pattern
}
