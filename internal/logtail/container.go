package logtail

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"cellmeter/internal/discover/cli"
	"cellmeter/internal/discover/containers"
)

const (
	// Runtimes stamp stdout and stderr apart, and note a start after the first lines, so times are a little out of order.
	disorder = time.Second
	// A record runs to a newline, so it can hold a progress bar's many lines.
	maxRecord = 1 << 20
	// Docker stores a longer line in pieces, and prints the time before each.
	dockerPiece = 16 << 10
)

// containerPlace is a place in a log that can only be asked for by time. Times repeat and are not in order,
// so each read starts a little early and skips as many records as were already delivered.
type containerPlace struct {
	Since     time.Time `json:"since,omitzero"`      // a whole second
	Newest    time.Time `json:"newest,omitzero"`     // of the records delivered
	Delivered int       `json:"delivered,omitempty"` // records at or after Since
}

type containerLog struct {
	source Source
	place  containerPlace
}

func openContainer(ctx context.Context, s Source) (*containerLog, error) {
	info, err := containers.Inspect(ctx, s.Runtime, s.Container)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s, err)
	}
	c := &containerLog{source: s}
	if !info.Started.IsZero() {
		c.place.Since = secondBefore(info.Started)
	}
	return c, nil
}

func secondBefore(t time.Time) time.Time { return t.Add(-disorder).Truncate(time.Second).UTC() }

func (c *containerLog) cursor() Cursor { return Cursor{Container: new(c.place)} }

func (c *containerLog) read(ctx context.Context, deliver func(Line), last bool) error {
	tool, err := containers.Tool(c.source.Runtime)
	if err = errors.Join(err, containers.CheckName(c.source.Container)); err != nil {
		return err
	}
	args := []string{"logs", "--timestamps"}
	if since := c.place.Since; !since.IsZero() {
		// Earlier still, because runtimes differ on whether the moment itself is included.
		args = append(args, "--since="+secondBefore(since).Format(time.RFC3339))
	}
	pass := logPass{from: c.place, newest: c.place.Newest, perSecond: map[int64]int{}, lines: splitter{deliver: deliver}}
	err = cli.StreamBoth(ctx, func(out io.Reader) error { return pass.read(out, last) }, tool, append(args, c.source.Container)...)
	lost := c.place.Delivered > 0 && !pass.metNewest
	if err == nil || pass.delivered {
		c.place = pass.place()
	}
	switch {
	case err != nil && pass.complaint != "":
		return fmt.Errorf("reading %s: %s: %w", c.source, pass.complaint, err)
	case err != nil:
		return fmt.Errorf("reading %s: %w", c.source, err)
	case lost:
		return gap("%s no longer reaches back to the last line read; raise the runtime's log size limit", c.source)
	}
	return nil
}

// logPass is one run through a runtime's output.
type logPass struct {
	from      containerPlace
	lines     splitter
	newest    time.Time
	perSecond map[int64]int // records in the last few seconds before newest
	skipped   int
	metNewest bool
	delivered bool
	complaint string // the tool's own last line, which has no time
}

func (p *logPass) read(out io.Reader, last bool) error {
	records := bufio.NewReaderSize(out, maxRecord)
	for overlong := false; ; {
		record, err := records.ReadSlice('\n')
		full := errors.Is(err, bufio.ErrBufferFull)
		if !overlong && len(record) > 0 && (err == nil || full || last && errors.Is(err, io.EOF)) {
			p.take(record)
		}
		overlong = full
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !full {
			return err
		}
	}
}

func (p *logPass) take(record []byte) {
	stamp, text, _ := bytes.Cut(record, []byte(" "))
	var at time.Time
	if at.UnmarshalText(bytes.TrimSpace(stamp)) != nil {
		p.complaint = fmt.Sprintf("%.300s", bytes.TrimSpace(record))
		return
	}
	if at = at.UTC(); at.Before(p.from.Since) {
		return
	}
	p.count(at)
	p.metNewest = p.metNewest || at.Equal(p.from.Newest)
	if p.skipped < p.from.Delivered && !at.After(p.from.Newest) {
		p.skipped++
		return
	}
	if len(text) > dockerPiece {
		text = bytes.ReplaceAll(text, record[:len(stamp)+1], nil)
	}
	p.delivered = true
	p.lines.message(text, at)
}

func (p *logPass) count(at time.Time) {
	p.perSecond[at.Unix()]++
	if at.After(p.newest) {
		if at.Unix() > p.newest.Unix() {
			oldest := secondBefore(at).Unix()
			maps.DeleteFunc(p.perSecond, func(second int64, _ int) bool { return second < oldest })
		}
		p.newest = at
	}
}

func (p *logPass) place() containerPlace {
	place := containerPlace{Since: p.from.Since, Newest: p.newest}
	if since := secondBefore(p.newest); since.After(place.Since) {
		place.Since = since
	}
	for second, records := range p.perSecond {
		if second >= place.Since.Unix() {
			place.Delivered += records
		}
	}
	return place
}
