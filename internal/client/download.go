package client

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
)

// download copies a host's finished cell to the new folder into, which appears whole and checked or not at all.
func (c *Cell) download(ctx context.Context, h *host, listed []delta.EvidenceFile, into string) error {
	draft := filepath.Join(stateDir(c.dir), fmt.Sprint("draft-", slices.Index(c.Hosts, h)))
	defer os.RemoveAll(draft)
	err := h.daemon.do(ctx, request{route: api.RouteArchive, path: api.RouteArchive.Path(c.name, h.Recording, ""), read: func(archive io.Reader) error {
		if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o777)); err != nil {
			return err
		}
		return unpack(archive, listed, draft)
	}})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(into), 0o777); err != nil {
		return err
	}
	return os.Rename(draft, into)
}

// unpack writes the summary and the files that it lists into dir, and refuses anything else.
func unpack(archive io.Reader, listed []delta.EvidenceFile, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	awaited := map[string]delta.EvidenceFile{}
	for _, file := range listed {
		awaited[file.Path] = file
	}
	awaited[evidence.SummaryFile] = delta.EvidenceFile{Bytes: maxReplyBytes}
	for entries := tar.NewReader(archive); len(awaited) > 0; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("the copy lacks %d of the cell's files", len(awaited))
		} else if err != nil {
			return fmt.Errorf("the copy is damaged: %w", err)
		} else if entry.Typeflag == tar.TypeDir {
			continue
		}
		file, expected := awaited[entry.Name]
		if delete(awaited, entry.Name); !expected || entry.Typeflag != tar.TypeReg || !fs.ValidPath(entry.Name) || entry.Size > file.Bytes {
			return fmt.Errorf("the copy has %q, which is not a file of the cell as its summary lists them", entry.Name)
		}
		sum, err := store(root, entry.Name, entries)
		if err != nil {
			return err
		}
		if entry.Name != evidence.SummaryFile && (sum != file.SHA256 || entry.Size != file.Bytes) {
			return fmt.Errorf("the copy of %q does not have the hash that the summary lists", entry.Name)
		}
	}
	summary, err := readSummary(dir)
	if err == nil && !slices.Equal(summary.Evidence, listed) {
		return errors.New("the copy's summary lists other files than the daemon did")
	}
	return err
}

func store(root *os.Root, path string, content io.Reader) (sum string, err error) {
	if err := root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	file, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, file.Sync(), file.Close())
}

func readSummary(dir string) (*delta.Summary, error) {
	text, err := os.ReadFile(filepath.Join(dir, evidence.SummaryFile))
	if err != nil {
		return nil, err
	}
	var summary delta.Summary
	if evidence.DecodeJSON(text, &summary) != nil || summary.Schema != delta.Schema {
		return nil, fmt.Errorf("the copy's summary is not %s; the daemon may be of another release", delta.Schema)
	}
	return &summary, nil
}
