package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
)

// While a daemon has a cell, its folder is empty, which holds the name. A hidden
// folder beside it has the ticket and the copy under way, which then takes its place in one rename.
const ticketFile, incomingFolder = "ticket.json", "incoming"

func stateDir(dir string) string {
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".daemon")
}

// Reminders are what begin was given for end to act on.
type Reminders struct {
	FailOn  []string `json:"fail_on,omitempty"`
	Results string   `json:"results,omitempty"`
	Attach  []string `json:"attach,omitempty"`
}

// ticket is what begin leaves for mark and end. It holds no credential.
type ticket struct {
	Reminders
	ID      string     `json:"id"` // the stem of the request ids of begin and end
	BeganAt time.Time  `json:"began_at"`
	Claims  api.Claims `json:"claims"`
	Access  Access     `json:"access,omitzero"`
	Hosts   []*host    `json:"hosts"`
	// When and how the work ended, for when the end has to be tried again.
	WorkOverAt time.Time      `json:"work_over_at,omitzero"`
	Command    *delta.Command `json:"command,omitempty"`
	Signal     string         `json:"signal,omitempty"`
}

// host is one daemon's share of a cell.
type host struct {
	Address
	Recording  int      `json:"recording"`
	Engines    []string `json:"engines"`
	MissedMark string   `json:"missed_mark,omitempty"`

	daemon *daemon
}

// IsOpen reports whether a daemon holds the cell that is to be copied to dir.
func IsOpen(dir string) bool {
	_, err := os.Stat(filepath.Join(stateDir(dir), ticketFile))
	return err == nil
}

// CheckFree says why a new cell cannot be copied to dir, or returns nil.
func CheckFree(dir string) error {
	if IsOpen(dir) {
		return fmt.Errorf("%s was begun on a daemon and has not ended: use 'cellmeter end' or 'cellmeter abort', or choose another name", dir)
	}
	return evidence.CheckFree(dir)
}

// reserve takes the cell's name in the caller's folder.
func (c *Cell) reserve() error {
	if err := os.MkdirAll(filepath.Dir(c.dir), 0o777); err != nil {
		return err
	}
	if err := os.Mkdir(c.dir, 0o777); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s was taken just now by another cellmeter", c.dir)
	} else if err != nil {
		return err
	}
	c.reserved = true
	err := errors.Join(os.RemoveAll(stateDir(c.dir)), os.Mkdir(stateDir(c.dir), 0o777))
	if err == nil {
		err = c.save()
	}
	if err != nil {
		c.release()
	}
	return err
}

// release frees the name, unless the cell has been copied there.
func (c *Cell) release() {
	if c.reserved {
		_ = os.RemoveAll(stateDir(c.dir)) // at worst a hidden folder stays
		_ = unix.Rmdir(c.dir)             // which only takes an empty one
	}
}

func (c *Cell) save() error {
	return evidence.WriteJSON(filepath.Join(stateDir(c.dir), ticketFile), c.ticket)
}

func readTicket(dir string) (t ticket, err error) {
	path := filepath.Join(stateDir(dir), ticketFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return t, err
	}
	usable := json.Unmarshal(text, &t) == nil && len(t.Hosts) > 0
	for _, h := range t.Hosts {
		usable = usable && h != nil && (len(t.Hosts) == 1 || evidence.IsEngineName(h.Host))
	}
	if !usable {
		return t, fmt.Errorf("%s is damaged: remove its folder and %s, and end the cell with --daemon", path, dir)
	}
	return t, nil
}
