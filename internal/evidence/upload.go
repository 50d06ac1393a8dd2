package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"cellmeter/delta"
)

// The folders of a cell that hold its user's files.
const (
	AttachmentsFolder = "attachments"
	ResultsFolder     = "results"
)

// CheckFileName says why name cannot be that of a user's file in a cell, or returns nil.
func CheckFileName(name string) error {
	const longest = 240 // leaves room for the name of its draft
	if name == "" || name == "." || name == ".." || isDraft(name) || len(name) > longest ||
		strings.Contains(name, "/") || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.300q must be one file name of up to %d bytes, with no slash or control character", name, longest)
	}
	return nil
}

// Receive stores a stream durably as the new file path, for [Writer.Adopt].
func Receive(path string, content io.Reader) (delta.EvidenceFile, error) {
	file, err := os.Create(path)
	if err != nil {
		return delta.EvidenceFile{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), content)
	if err == nil {
		err = file.Sync()
	}
	return delta.EvidenceFile{Path: path, Bytes: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, cmp.Or(err, file.Close())
}

// Adopt moves a received file into a folder of the cell, and returns its path there. The next Flush covers it.
func (w *Writer) Adopt(received delta.EvidenceFile, folder, name string) (stored string, err error) {
	if err := os.MkdirAll(filepath.Join(w.dir, folder), 0o777); err != nil {
		return "", err
	}
	stored = filepath.Join(folder, name)
	if err := os.Rename(received.Path, filepath.Join(w.dir, stored)); err != nil {
		return "", err
	}
	received.Path, w.created = stored, append(w.created, w.dir, filepath.Join(w.dir, folder))
	w.know(received)
	return stored, nil
}
