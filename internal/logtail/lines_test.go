package logtail

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

func collect(lines *[]string) func(Line) {
	return func(l Line) { *lines = append(*lines, string(l.Text)) }
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("lines (-want +got):\n%.2000s", diff)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func gzipped(text []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(text)
	w.Close()
	return b.Bytes()
}

func TestLinesAreCleaned(t *testing.T) {
	long := strings.Repeat("x", MaxLine)
	for name, c := range map[string]struct {
		in   string
		want []string
	}{
		"endings":        {"a\r\nb\rc\n\n\nd", []string{"a", "b", "c", "d"}},
		"colour":         {"\x1b[1;36m(Engine pid=1)\x1b[0;0m ok\x1b[K\n\x1b[A\n", []string{"(Engine pid=1) ok"}},
		"title and link": {"\x1b]0;t\aa \x1b]8;;http://x\x1b\\b\x1b(B\n", []string{"a b"}},
		"cut escape":     {"a\x1b[1;\nb\x1b\n", []string{"a", "b"}},
		"BOM":            {"\uFEFFa\n", []string{"a"}},
		"NUL hole":       {"a" + strings.Repeat("\x00", 3*MaxLine) + "b\n", []string{"a", "b"}},
		"invalid UTF-8":  {"a\xff\xfeb é\n", []string{"a?b é"}},
		"longest line":   {long + "\nb\n", []string{long, "b"}},
		"overlong line":  {"a\n" + strings.Repeat(long, 9) + "tail\nb\n", []string{"a", long, "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			var whole, pieces []string
			must(t, readSaved(strings.NewReader(c.in), collect(&whole)))
			same(t, whole, c.want...)
			if len(c.in) < MaxLine {
				must(t, readSaved(iotest.OneByteReader(strings.NewReader(c.in)), collect(&pieces)))
				same(t, pieces, c.want...)
			}
		})
	}
}

func TestSavedLogInAnyEncoding(t *testing.T) {
	text := []byte("première\r\nlast")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	for name, data := range map[string][]byte{
		"gzip": gzipped(text), "zstd": zstd.EncodeTo(nil, text), "little": little, "big": big, "both": gzipped(little),
	} {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(path, data, 0o600))
		var got []string
		must(t, ReadFile(path, collect(&got)))
		same(t, got, "première", "last")
		_, err := Open(Source{File: path})
		failsWith(t, err, "compressed or UTF-16")
	}
}

func TestSavedLogThatCannotBeRead(t *testing.T) {
	dir := t.TempDir()
	whole := gzipped([]byte("a\nb\n"))
	must(t, os.WriteFile(dir+"/cut.gz", whole[:len(whole)-6], 0o600))
	failsWith(t, ReadFile(dir+"/cut.gz", func(Line) {}), "cut.gz: unexpected EOF")
	for content, cause := range map[string]string{"": "it is empty", "\ufeff\r\n": "it is empty", "\xfd7zXZ\x00": "xz", "LPKSHHRH": "journal"} {
		must(t, os.WriteFile(dir+"/log", []byte(content), 0o600))
		failsWith(t, ReadFile(dir+"/log", func(Line) {}), cause)
	}
	failsWith(t, ReadFile(dir, func(Line) {}), "is a directory")
	failsWith(t, ReadFile(dir+"/absent", func(Line) {}), "no such file")
}

func BenchmarkHistory(b *testing.B) {
	const line = "INFO 01-31 10:00:00 [loggers.py:123] Engine 000: Avg prompt throughput: 1024.0 tokens/s, Running: 4 reqs\n"
	for name, line := range map[string]string{"plain": line, "coloured": "\x1b[1;36m(APIServer pid=1)\x1b[0;0m " + line} {
		b.Run(name, func(b *testing.B) {
			path, block := filepath.Join(b.TempDir(), "log"), strings.Repeat(line, 10_000)
			const blocks = 200
			for range blocks {
				appendTo(b, path, block)
			}
			b.SetBytes(int64(blocks * len(block)))
			b.ReportAllocs()
			for b.Loop() {
				f, err := Open(Source{File: path})
				must(b, err)
				must(b, f.Finish(b.Context(), func(Line) {}))
			}
		})
	}
}

func BenchmarkIdlePoll(b *testing.B) {
	path := filepath.Join(b.TempDir(), "log")
	appendTo(b, path, strings.Repeat("a line\n", 1000))
	f, err := Open(Source{File: path})
	must(b, err)
	defer f.Close()
	for b.Loop() {
		must(b, f.Read(b.Context(), func(Line) {}))
	}
}
