package daemon

import (
	"archive/tar"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
)

// openFinished opens a finished cell's folder, which no path or link can lead out of.
func (d *Daemon) openFinished(w http.ResponseWriter, r *http.Request, wanted recording) (*os.Root, error) {
	found, err := d.finishedCell(r.Context(), wanted)
	if err != nil {
		return nil, err
	}
	w.Header().Set(api.RecordingHeader, strconv.Itoa(found.number))
	return os.OpenRoot(d.store.folder(found))
}

func (d *Daemon) sendFile(w http.ResponseWriter, r *http.Request, wanted recording, path, contentType string) error {
	root, err := d.openFinished(w, r, wanted)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return api.Errorf(api.NotFound, "the cell has no file %.300q", path)
	}
	file, err := root.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", contentType)
	http.ServeContent(w, r, "", info.ModTime(), file)
	return nil
}

func (d *Daemon) sendArchive(w http.ResponseWriter, r *http.Request, wanted recording) error {
	root, err := d.openFinished(w, r, wanted)
	if err != nil {
		return err
	}
	defer root.Close()
	var paths []string
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && path != evidence.SummaryFile && evidence.CheckFileName(entry.Name()) == nil {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-tar")
	archive := tar.NewWriter(w)
	// The summary comes last, so that a copy which has it is whole.
	for _, path := range append(paths, evidence.SummaryFile) {
		if err := addFile(archive, root, path); err != nil {
			panic(http.ErrAbortHandler) // the status is sent, and only a broken connection can tell
		}
	}
	_ = archive.Close() // the caller may be gone
	return nil
}

func addFile(archive *tar.Writer, root *os.Root, path string) error {
	file, err := root.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: path, Size: info.Size(), Mode: 0o644, ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}
