package report

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"cellmeter/internal/campaign"
)

// Save makes the file at path hold all that write gives it, or leaves that file as it was.
// It refuses to write in the folder of any cell, where every file is evidence.
func Save(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case err != nil:
	case old.IsDir():
		return fmt.Errorf("%s is a folder: give the report's file", path)
	case !old.Mode().IsRegular(): // a pipe or a device cannot be replaced
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	target, err := outsideCells(path)
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(target), ".report-"+rand.Text()+".draft"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	defer os.Remove(draft.Name())
	if old != nil {
		_ = draft.Chmod(old.Mode().Perm()) // not every filesystem has modes
	}
	if err := cmp.Or(write(draft), draft.Sync(), draft.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return os.Rename(draft.Name(), target)
}

// outsideCells returns where path really leads, unless that is in a cell.
func outsideCells(path string) (string, error) {
	target, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(target))
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, err)
	}
	target = filepath.Join(folder, filepath.Base(target))
	if linked, err := filepath.EvalSymlinks(target); err == nil {
		target = linked
	}
	for dir := filepath.Dir(target); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if campaign.IsCell(dir) {
			return "", fmt.Errorf("%s is inside the cell %s, whose files are evidence: write the report elsewhere", path, dir)
		}
	}
	if filepath.Base(target) == "cell.json" {
		return "", fmt.Errorf("with a file called cell.json, %s would pass for a cell: choose another name", filepath.Dir(target))
	}
	return target, nil
}
