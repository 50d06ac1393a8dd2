// Package logtail reads an engine's log, line by line and without repeats, from
// a file, a unit's journal or a container runtime. It knows no patterns and keeps no text.
package logtail

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cellmeter/internal/discover/containers"
)

// ErrGap is wrapped by the error of a read that delivered what there is, but may have missed lines.
// The Follower can still be used.
var ErrGap = errors.New("log lines may have been lost")

func gap(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrGap, fmt.Sprintf(format, args...))
}

// Source names a log. File comes first, then Unit, then Container.
type Source struct {
	File      string `json:"file,omitempty"`
	Unit      string `json:"unit,omitempty"`
	UserUnit  bool   `json:"user_unit,omitempty"`
	UnitUID   int    `json:"unit_uid,omitempty"` // whose user unit it is; 0 for the reader's own
	Runtime   string `json:"runtime,omitempty"`  // docker, podman, containerd or cri
	Container string `json:"container,omitempty"`
}

// String describes the log for people.
func (s Source) String() string {
	switch {
	case s.File != "":
		return s.File
	case s.Unit != "" && s.UserUnit:
		return "the journal of the user unit " + s.Unit
	case s.Unit != "":
		return "the journal of " + s.Unit
	case containers.IsID(s.Container):
		return fmt.Sprintf("the log of %s container %.12s", s.Runtime, s.Container)
	case s.Container != "":
		return fmt.Sprintf("the log of %s container %s", s.Runtime, s.Container)
	}
	return "no log"
}

// Line is one line of a log. Empty lines are left out.
type Line struct {
	Text []byte    // valid during the callback; UTF-8 with no ANSI colour, CR or BOM; cut at MaxLine
	Time time.Time // from the journal or the runtime; zero for files
}

// Cursor is a place in a log, to be stored as JSON. It holds no log text.
type Cursor struct {
	File      *filePlace      `json:"file,omitempty"`
	Journal   *journalPlace   `json:"journal,omitempty"`
	Container *containerPlace `json:"container,omitempty"`
}

// reader is one kind of log.
type reader interface {
	read(ctx context.Context, deliver func(Line), last bool) error
	cursor() Cursor
}

// Follower reads one log. It is not safe for concurrent use.
type Follower struct{ log reader }

// Open checks that the log can be read. The first Read gives its history.
func Open(s Source) (*Follower, error) {
	var log reader
	var err error
	switch {
	case s.File != "":
		log, err = openFile(s.File)
	case s.Unit != "":
		log, err = openJournal(context.Background(), s)
	case s.Container != "":
		log, err = openContainer(context.Background(), s)
	default:
		err = errors.New("no file, unit or container was named as the log")
	}
	if err != nil {
		return nil, err
	}
	return &Follower{log}, nil
}

// Resume continues from a cursor, perhaps one of another process. What became of the log shows in the next Read.
func Resume(s Source, c Cursor) (*Follower, error) {
	switch {
	case s.File != "" && c.File != nil:
		return &Follower{resumeFile(*c.File)}, nil
	case s.Unit != "" && c.Journal != nil:
		return &Follower{&journal{s, *c.Journal}}, nil
	case s.Container != "" && c.Container != nil:
		return &Follower{&containerLog{s, *c.Container}}, nil
	}
	return nil, fmt.Errorf("the cursor is not a place in %s", s)
}

// Read gives the history on the first call, and what is new on later ones. The history is the whole
// file, the unit's latest invocation, or what the container wrote since it started.
func (f *Follower) Read(ctx context.Context, deliver func(Line)) error {
	return f.log.read(ctx, deliver, false)
}

// Finish is the last Read. It lets the journal catch up, gives a final line that has no newline, and closes the Follower.
func (f *Follower) Finish(ctx context.Context, deliver func(Line)) error {
	defer f.Close()
	return f.log.read(ctx, deliver, true)
}

// Cheap reports whether Read may be polled. If not, each Read runs a program.
func (f *Follower) Cheap() bool {
	_, isFile := f.log.(*fileLog)
	return isFile
}

// Cursor returns the place after the last line delivered.
func (f *Follower) Cursor() Cursor { return f.log.cursor() }

// Close releases the files that the Follower holds open. Cursor still works.
func (f *Follower) Close() error {
	if log, isFile := f.log.(*fileLog); isFile {
		log.current.close()
		log.previous.close()
	}
	return nil
}
