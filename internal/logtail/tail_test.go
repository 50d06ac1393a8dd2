package logtail

import (
	"encoding/json"
	"errors"
	"os"
	"testing"
)

func appendTo(t testing.TB, path, text string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = f.WriteString(text)
	must(t, errors.Join(err, f.Close()))
}

// tail drives a Follower. With resume, every read is that of a new process.
type tail struct {
	*testing.T
	source Source
	f      *Follower
	resume bool
	path   string
}

func follow(t *testing.T, s Source, resume bool) *tail {
	t.Helper()
	f, err := Open(s)
	must(t, err)
	l := &tail{t, s, f, resume, s.File}
	t.Cleanup(func() { l.f.Close() })
	return l
}

func (l *tail) next(last bool) (lines []string, err error) {
	if l.resume {
		stored, err := json.Marshal(l.f.Cursor())
		must(l, errors.Join(err, l.f.Close()))
		var c Cursor
		must(l, json.Unmarshal(stored, &c))
		l.f, err = Resume(l.source, c)
		must(l, err)
	}
	if last {
		err = l.f.Finish(l.Context(), collect(&lines))
		return lines, err
	}
	err = l.f.Read(l.Context(), collect(&lines))
	return lines, err
}

func (l *tail) expect(last bool, wantErr error, want []string) {
	l.Helper()
	got, err := l.next(last)
	if !errors.Is(err, wantErr) {
		l.Fatalf("got error %v, want %v", err, wantErr)
	}
	same(l.T, got, want...)
}

func (l *tail) reads(want ...string)        { l.Helper(); l.expect(false, nil, want) }
func (l *tail) readsWithGap(want ...string) { l.Helper(); l.expect(false, ErrGap, want) }
func (l *tail) finishes(want ...string)     { l.Helper(); l.expect(true, nil, want) }

func (l *tail) write(text string)      { appendTo(l, l.path, text) }
func (l *tail) rename(from, to string) { must(l, os.Rename(l.path+from, l.path+to)) }

func (l *tail) copyTruncate(to string) {
	text, err := os.ReadFile(l.path)
	must(l, errors.Join(err, os.WriteFile(l.path+to, text, 0o600), os.Truncate(l.path, 0)))
}

func (l *tail) compress(suffix string) {
	text, err := os.ReadFile(l.path + suffix)
	must(l, err)
	info, err := os.Stat(l.path + suffix)
	must(l, errors.Join(err, os.WriteFile(l.path+suffix+".gz", gzipped(text), 0o600), os.Remove(l.path+suffix)))
	must(l, os.Chtimes(l.path+suffix+".gz", info.ModTime(), info.ModTime()))
}

func bothWays(t *testing.T, test func(t *testing.T, resume bool)) {
	t.Run("live", func(t *testing.T) { test(t, false) })
	t.Run("resumed", func(t *testing.T) { test(t, true) })
}
