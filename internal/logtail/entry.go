package logtail

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"cellmeter/internal/discover/cli"
)

const journalFix = "add the user to the group systemd-journal, or pass --log FILE"

// Without --all, a field above 4096 bytes is printed as null.
var entryFormat = []string{
	"--no-pager", "--quiet", "--all", "--output=json",
	"--output-fields=MESSAGE,MESSAGE_ID,_SYSTEMD_INVOCATION_ID,INVOCATION_ID,USER_INVOCATION_ID,UNIT,USER_UNIT",
}

// entry is a journal entry as journalctl prints it.
type entry struct {
	Cursor     string `json:"__CURSOR"`
	Micros     int64  `json:"__REALTIME_TIMESTAMP,string"`
	Message    field  `json:"MESSAGE"`
	MessageID  field  `json:"MESSAGE_ID"`
	Invocation field  `json:"_SYSTEMD_INVOCATION_ID"` // of the sender

	// What a service manager's notice is about.
	AboutUnit           field `json:"UNIT"`
	AboutUserUnit       field `json:"USER_UNIT"`
	AboutInvocation     field `json:"INVOCATION_ID"`
	AboutUserInvocation field `json:"USER_INVOCATION_ID"`
}

func (e entry) fromManager() bool { return len(e.AboutUnit)+len(e.AboutUserUnit) > 0 }

// invocation returns the run of the unit that the entry belongs to, if it names one.
func (e entry) invocation() string {
	switch {
	case e.fromManager():
		return cmp.Or(string(e.AboutUserInvocation), string(e.AboutInvocation))
	case len(e.MessageID) > 0:
		return "" // a notice of journald or systemd-coredump, which have invocations of their own
	}
	return string(e.Invocation)
}

// field is a string, an array of bytes when it is not printable (as with colour), or an array of those when repeated.
type field []byte

func (f *field) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*f = field(text)
		return nil
	}
	var raw []byte
	if !bytes.ContainsRune(data, '"') && json.Unmarshal(data, &raw) == nil {
		*f = raw
		return nil
	}
	var repeated []field
	if !bytes.HasPrefix(data, []byte("[")) || json.Unmarshal(data, &repeated) != nil {
		return errors.New("a field is neither text nor bytes")
	}
	for _, value := range repeated {
		*f = append(append(*f, value...), '\n')
	}
	return nil
}

var errEnough = errors.New("no more entries are wanted")

// entries visits what journalctl prints for these arguments, until visit returns false.
func entries(ctx context.Context, args []string, visit func(entry) bool) error {
	err := cli.Stream(ctx, func(out io.Reader) error {
		for decoder := json.NewDecoder(out); ; {
			var e entry
			if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("journalctl printed no valid entry: %w", err)
			}
			if !visit(e) {
				return errEnough
			}
		}
	}, "journalctl", slices.Concat(entryFormat, args)...)
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err != nil && strings.Contains(err.Error(), "insufficient permissions"):
		return fmt.Errorf("%w (%s)", err, journalFix)
	}
	return err
}
