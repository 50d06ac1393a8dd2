package logtail

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

func TestFile(t *testing.T) {
	for name, story := range map[string]func(*tail){
		"an unfinished line waits": func(l *tail) {
			l.write("a\nha")
			l.reads("a")
			l.write("lf\r")
			l.reads("half")
			l.write("\nend")
			l.finishes("end")
		},
		"an endless line is given once": func(l *tail) {
			long := strings.Repeat("x", MaxLine)
			l.write(long + "y")
			l.reads(long)
			l.write("z\nb\n")
			l.reads("b")
		},
		"renamed twice": func(l *tail) {
			l.write("a")
			l.rename("", ".1")
			l.write("b\n")
			l.rename(".1", ".2")
			l.rename("", ".1")
			l.write("c\n")
			l.reads("a", "b", "c")
		},
		"renamed to anything": func(l *tail) {
			l.write("a\n")
			must(l, os.Rename(l.path, filepath.Dir(l.path)+"/kept"))
			l.write("b\n")
			l.reads("a", "b")
		},
		"dated before the extension, beside another engine's log": func(l *tail) {
			stem := strings.TrimSuffix(l.path, ".log")
			for i, line := range []string{"a\n", "b\n"} {
				l.write(line)
				must(l, os.Rename(l.path, fmt.Sprintf("%s-2026-01-0%d.log", stem, i+1)))
			}
			appendTo(l, stem+"-2.log", "other\n")
			appendTo(l, stem+"2.log.1", "other\n")
			l.write("c\n")
			l.reads("a", "b", "c")
		},
		"the engine keeps writing to the renamed file": func(l *tail) {
			l.rename("", ".1")
			l.reads()
			appendTo(l, l.path+".1", "a\n")
			l.write("")
			l.reads("a")
			appendTo(l, l.path+".1", "b\n")
			l.write("c\n")
			l.reads("b", "c")
		},
		"the engine's first lines go to a renamed file": func(l *tail) {
			l.rename("", ".2")
			l.write("")
			l.reads()
			l.rename("", ".1")
			l.write("")
			l.reads()
			if l.resume { // a live Follower stays with the last file that had lines
				for _, line := range []string{"a", "b"} {
					appendTo(l, l.path+".1", line+"\n")
					l.reads(line)
				}
			}
		},
		"compressed after the rename": func(l *tail) {
			l.write("a\n")
			l.rename("", ".1")
			l.compress(".1")
			l.write("b\n")
			l.reads("a", "b")
		},
		"the next start prints the same": func(l *tail) {
			l.rename("", ".1")
			l.write("history\n")
			l.reads("history")
		},
		"copied, truncated and regrown": func(l *tail) {
			l.write("a\n")
			l.copyTruncate(".1")
			l.write("longer than what was there\n")
			l.reads("a", "longer than what was there")
		},
		"truncated under a writer that does not append": func(l *tail) {
			l.copyTruncate(".1")
			l.write(strings.Repeat("\x00", 8) + "a\n")
			l.reads("a")
		},
		"copied before the last read": func(l *tail) {
			l.write(strings.Repeat("\n", headBytes))
			text, err := os.ReadFile(l.path)
			l.write("a\n")
			l.reads("a")
			must(l, errors.Join(err, os.WriteFile(l.path+".1", text, 0o600), os.WriteFile(l.path, []byte("b\n"), 0o600)))
			l.readsWithGap("b")
		},
		"overwritten by a restart": func(l *tail) {
			must(l, os.WriteFile(l.path, []byte("longer than what was there\n"), 0o600))
			l.readsWithGap("longer than what was there")
		},
		"overwritten with the same beginning": func(l *tail) {
			banner := strings.Repeat("=", 2*tailBytes)
			l.write(banner + "\n1\n")
			l.reads(banner, "1")
			must(l, os.WriteFile(l.path, []byte("history\n"+banner+"\n2\n3\n"), 0o600))
			l.readsWithGap("history", banner, "2", "3")
		},
		"replaced by a longer copy": func(l *tail) {
			appendTo(l, l.path+".new", "history\na\n")
			l.rename(".new", "")
			l.reads("a")
		},
		"deleted": func(l *tail) {
			l.write("a\n")
			must(l, os.Remove(l.path))
			l.write("b\n")
			if l.resume {
				l.readsWithGap("b")
			} else {
				l.reads("a", "b")
			}
		},
		"a copy that cannot be unpacked": func(l *tail) {
			l.rename("", ".2")
			appendTo(l, l.path+".1.xz", "packed")
			l.write("a\n")
			l.readsWithGap("a")
		},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, resume bool) {
				path := filepath.Join(t.TempDir(), "engine.log")
				appendTo(t, path+".7", "rotated long ago\n")
				appendTo(t, path, "history\n")
				l := follow(t, Source{File: path}, resume)
				l.reads("history")
				story(l)
				l.finishes()
			})
		})
	}
}

func TestAnyRotationsGiveEachLineOnce(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		path := filepath.Join(t.TempDir(), "engine.log")
		appendTo(t, path, "")
		l := follow(t, Source{File: path}, rapid.Bool().Draw(r, "resume"))
		defer func() { l.f.Close() }()
		var written, got []string
		rotations := 0
		shift := func() {
			for n := rotations; n > 0; n-- {
				for _, ext := range []string{"", ".gz"} {
					_ = os.Rename(fmt.Sprintf("%s.%d%s", path, n, ext), fmt.Sprintf("%s.%d%s", path, n+1, ext))
				}
			}
			rotations++
		}
		steps := rapid.SampledFrom([]string{"write", "write", "write", "read", "rename", "copytruncate", "compress"})
		for _, step := range append(rapid.SliceOfN(steps, 0, 30).Draw(r, "steps"), "read") {
			switch step {
			case "write":
				line := fmt.Sprint(len(written), strings.Repeat(".", rapid.SampledFrom([]int{0, 300, 5000}).Draw(r, "length")))
				written = append(written, line)
				l.write(line + "\n")
			case "rename":
				shift()
				l.rename("", ".1")
				l.write("")
			case "copytruncate":
				shift()
				l.copyTruncate(".1")
			case "compress":
				if _, err := os.Stat(path + ".1"); err == nil {
					l.compress(".1")
				}
			case "read":
				lines, err := l.next(false)
				got = append(got, lines...)
				if err != nil || !slices.Equal(got, written) {
					r.Fatalf("got %.3q and error %v, want %.3q", got, err, written)
				}
			}
		}
	})
}

func TestLinkToTheLatestLog(t *testing.T) {
	bothWays(t, func(t *testing.T, resume bool) {
		first, second, link := t.TempDir()+"/log", t.TempDir()+"/log", t.TempDir()+"/latest"
		appendTo(t, first, "a\n")
		must(t, os.Symlink(first, link))
		l := follow(t, Source{File: link}, resume)
		l.reads("a")
		appendTo(t, first, "b\n")
		appendTo(t, second, "c\n")
		must(t, errors.Join(os.Remove(link), os.Symlink(second, link)))
		l.finishes("b", "c")
	})
}

func TestCursorHoldsNoTextAndWorksElsewhere(t *testing.T) {
	t.Chdir(t.TempDir())
	appendTo(t, "log", "secret prompt\nsecret rest")
	l := follow(t, Source{File: "log"}, true)
	l.reads("secret prompt")
	if stored, _ := json.Marshal(l.f.Cursor()); strings.Contains(string(stored), "secret") || !l.f.Cheap() {
		t.Errorf("cursor %s, cheap %v", stored, l.f.Cheap())
	}
	_, err := Resume(Source{Unit: "a.service"}, l.f.Cursor())
	failsWith(t, err, "not a place in the journal of a.service")
	t.Chdir(t.TempDir())
	l.finishes("secret rest")
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	must(t, errors.Join(syscall.Mkfifo(dir+"/fifo", 0o600), os.WriteFile(dir+"/private", nil, 0)))
	cases := map[string]string{dir: "is a directory", dir + "/fifo": "is a pipe", dir + "/absent": "absent: no such file", "": "no file, unit or container"}
	if os.Geteuid() != 0 {
		cases[dir+"/private"] = "permission denied"
	}
	for path, want := range cases {
		_, err := Open(Source{File: path})
		failsWith(t, err, want)
	}
}
