package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"cellmeter/delta"
)

// everything is a limit that no file reaches.
const everything = math.MaxInt64 - 1

// Attach copies files into the cell, under their base names. One that fails costs none of the others.
func (w *Writer) Attach(paths ...string) (missing error) {
	for _, path := range paths {
		if _, err := w.copyIn(path, AttachmentsFolder, everything); err != nil {
			missing = errors.Join(missing, MissingAttachment(err))
		}
	}
	return missing
}

// MissingAttachment is the error of a cell that lacks an attachment for the given cause.
func MissingAttachment(cause error) error {
	return fmt.Errorf("the cell is stored without an attachment: %w", cause)
}

// StoreResults copies the client's result file into the cell, and returns its path there.
func (w *Writer) StoreResults(path string, limit int64) (string, error) {
	return w.copyIn(path, ResultsFolder, limit)
}

func (w *Writer) copyIn(path, folder string, limit int64) (stored string, err error) {
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	tooLarge := fmt.Errorf("%s is over the limit of %d MiB", path, limit>>20)
	if info, err := source.Stat(); err == nil && info.Size() > limit {
		return "", tooLarge
	}
	if err := os.MkdirAll(filepath.Join(w.dir, folder), 0o777); err != nil {
		return "", err
	}
	if stored = filepath.Join(folder, filepath.Base(path)); path == filepath.Join(w.dir, stored) {
		return stored, nil // it was uploaded
	}
	draft, err := os.Create(draftOf(filepath.Join(w.dir, stored)))
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	size, err := io.Copy(draft, io.LimitReader(source, limit+1))
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", fmt.Errorf("cannot copy %s: %w", path, err)
	} else if size > limit {
		return "", tooLarge
	}
	return stored, os.Rename(draft.Name(), filepath.Join(w.dir, stored))
}

// Finish completes the evidence, lists it in the summary and stores that.
func (w *Writer) Finish(summary *delta.Summary) error {
	if err := cmp.Or(w.writeLastScrapes(), w.syncAll()); err != nil {
		return err
	}
	if err := w.list(summary); err != nil {
		return err
	}
	if err := WriteJSON(filepath.Join(w.dir, SummaryFile), summary); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(w.dir, pauseFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Seal is Finish without the wait for the disk, and returns the summary as stored. It follows [Writer.EndStreams], and can be tried again.
func (w *Writer) Seal(summary *delta.Summary) ([]byte, error) {
	if err := cmp.Or(w.writeLastScrapes(), w.list(summary)); err != nil {
		return nil, err
	}
	text, err := EncodeJSON(summary)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(w.dir, SummaryFile)
	w.derived = append(w.derived, path, w.dir)
	return text, WriteUnsynced(path, text)
}

func (w *Writer) writeLastScrapes() error {
	for name, e := range w.engines {
		if e.last == nil {
			continue
		}
		if err := w.WriteDerived(engineFile(name, "last.prom"), e.last); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) list(summary *delta.Summary) (err error) {
	for path, s := range w.streams {
		if s.hash != nil {
			w.know(delta.EvidenceFile{Path: path, Bytes: s.size, SHA256: hex.EncodeToString(s.hash.Sum(nil))})
		}
	}
	files, err := list(w.dir, w.known)
	if err == nil {
		summary.Evidence = files
	}
	return err
}

func (w *Writer) know(file delta.EvidenceFile) {
	if w.known == nil {
		w.known = map[string]delta.EvidenceFile{}
	}
	w.known[file.Path] = file
}

// List hashes every file of a cell but the summary.
func List(dir string) ([]delta.EvidenceFile, error) { return list(dir, nil) }

func list(dir string, known map[string]delta.EvidenceFile) (files []delta.EvidenceFile, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path == SummaryFile || path == pauseFile || isDraft(entry.Name()) {
			return err
		}
		file, hashed := known[path]
		if !hashed {
			file, err = Describe(filepath.Join(dir, path))
			file.Path = path
		}
		files = append(files, file)
		return err
	})
	return files, err
}

func describeContent(path string, content []byte) delta.EvidenceFile {
	sum := sha256.Sum256(content)
	return delta.EvidenceFile{Path: path, Bytes: int64(len(content)), SHA256: hex.EncodeToString(sum[:])}
}

// Describe measures and hashes a file.
func Describe(path string) (delta.EvidenceFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return delta.EvidenceFile{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return delta.EvidenceFile{Path: path, Bytes: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, err
}
