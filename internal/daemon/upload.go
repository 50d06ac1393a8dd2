package daemon

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
)

const longestUpload = 15 * time.Minute

// upload stores the request's body in a folder of an open cell. A body that is cut off leaves nothing.
func (d *Daemon) upload(w http.ResponseWriter, r *http.Request, wanted recording, folder string) (api.Upload, error) {
	name := r.PathValue("file")
	modified, err := momentOf(r)
	if err = cmp.Or(err, badRequest("the file's name", evidence.CheckFileName(name))); err != nil {
		return api.Upload{}, err
	}
	c, err := d.acquireRunning(r.Context(), wanted)
	if err != nil {
		return api.Upload{}, err
	}
	// Marks need not wait for the body, but the next upload does, so that the limits hold.
	c.release()
	c.uploading.Lock()
	defer c.uploading.Unlock()
	wanted = c.recording()
	room, replaced, err := d.roomFor(wanted, folder, name)
	if err != nil {
		return api.Upload{}, err
	}
	limits := d.config.Load().Limits
	tooLarge := api.Errorf(api.TooLarge, "%s would take the cell's uploads over the limit of %s", name, humanize.IBytes(uint64(limits.UploadBytes)))
	if folder == evidence.ResultsFolder && limits.ResultsBytes < room {
		room = limits.ResultsBytes
		tooLarge = api.Errorf(api.TooLarge, "%s is over the daemon's results_bytes of %s: raise that, or write the results with less detail", name, humanize.IBytes(uint64(room)))
	}
	if r.ContentLength > room {
		return api.Upload{}, tooLarge
	}
	draft := filepath.Join(d.store.scratch(), rand.Text())
	defer os.Remove(draft)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(longestUpload)) // only a test's recorder has none
	received, err := evidence.Receive(draft, http.MaxBytesReader(w, r.Body, room))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return api.Upload{}, tooLarge
	} else if _, stored := errors.AsType[*os.PathError](err); err != nil && !stored {
		return api.Upload{}, badRequest("the body", err)
	} else if err != nil {
		return api.Upload{}, err
	}
	if err := os.Chtimes(draft, modified, modified); err != nil {
		return api.Upload{}, err
	}
	if c, err = d.acquireRunning(r.Context(), wanted); err != nil {
		return api.Upload{}, err
	}
	defer c.release()
	stored, err := c.rec.Adopt(received, folder, name)
	for _, path := range replaced {
		if err == nil && filepath.Base(path) != name {
			err = os.Remove(path)
		}
	}
	if err == nil {
		err = c.rec.Commit()
	}
	return api.Upload{Path: stored, Bytes: received.Bytes}, err
}

// roomFor returns how large a file may be, and the files that it takes the place of.
func (d *Daemon) roomFor(r recording, folder, name string) (room int64, replaced []string, err error) {
	limits := d.config.Load().Limits
	room, files := limits.UploadBytes, 0
	for _, in := range []string{evidence.ResultsFolder, evidence.AttachmentsFolder} {
		dir := filepath.Join(d.store.folder(r), in)
		names, err := namesIn(dir)
		if err != nil {
			return 0, nil, err
		}
		for _, held := range names {
			path := filepath.Join(dir, held)
			if in == folder && (held == name || in == evidence.ResultsFolder) {
				replaced = append(replaced, path)
			} else if info, err := os.Stat(path); err == nil {
				room, files = room-info.Size(), files+1
			}
		}
	}
	if files >= limits.Uploads {
		return 0, nil, api.Errorf(api.OverLimit, "%s is at the limit of %d uploaded files", r.name, limits.Uploads)
	}
	return max(room, 0), replaced, nil
}
