package logtail

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// rotatedCopy is a file beside the log that holds, or may hold, earlier lines of it.
type rotatedCopy struct {
	name     string
	file     *os.File
	inode    uint64
	modified int64
}

// seenCopy identifies a rotated copy after it is renamed or compressed.
type seenCopy struct {
	Inode uint64 `json:"inode,string"`
	Head  string `json:"head"`
}

// copies holds a log's rotated copies open, so that further renames do not matter.
type copies struct {
	dir, base  string
	others     []fs.FileInfo // the other files of dir, not opened
	opened     []*rotatedCopy
	since      int64 // older copies hold nothing new
	unreadable error
}

var (
	packedSuffix = regexp.MustCompile(`\.(gz|zst|xz|bz2|lz4|zip)$`)
	// What logrotate, Python's handlers and people add to a name: .1, -20260131, .2026-01-31_10, .old.
	rotationSuffix = regexp.MustCompile(`^[._-](\d[\dTZ._:-]*|old|bak|prev)$`)
	digits         = regexp.MustCompile(`\d+`)
)

// keptCopies bounds what a cursor remembers. Older copies are told by their times.
const keptCopies = 8

// openCopies opens the files beside f that have its inode or a rotated form of its name, except the inode skip.
func openCopies(f followed, skip uint64) *copies {
	c := &copies{dir: filepath.Dir(f.Path), base: filepath.Base(f.Path), since: f.Modified}
	entries, _ := os.ReadDir(c.dir) // with no listing there are no copies, and the caller reports the gap
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && inode(info) != skip {
			c.others = append(c.others, info)
		}
	}
	c.add(func(info fs.FileInfo) bool {
		suffix, ok := strings.CutPrefix(unpackedName(info.Name()), c.base)
		named := ok && (rotationSuffix.MatchString(suffix) || suffix == "" && info.Name() != c.base)
		// Another file may have been given the inode of an empty log, and no hash would tell.
		return named || inode(info) == f.Inode && (f.Offset > 0 || strings.HasPrefix(info.Name(), c.stem()))
	})
	return c
}

func unpackedName(name string) string { return packedSuffix.ReplaceAllString(name, "") }

func (c *copies) stem() string { return strings.TrimSuffix(c.base, filepath.Ext(c.base)) }

// addNamedLike adds the files that differ from a known copy only in a number or date, such as engine.2.log.
// Without that example, such a name could as well be another engine's log.
func (c *copies) addNamedLike(example string) {
	shape := func(name string) string {
		rest, ok := strings.CutPrefix(unpackedName(name), c.stem())
		if !ok || name == c.base {
			return ""
		}
		return digits.ReplaceAllString(rest, "0")
	}
	if want := shape(example); want != "" {
		c.add(func(info fs.FileInfo) bool { return shape(info.Name()) == want })
	}
}

func (c *copies) add(wanted func(fs.FileInfo) bool) {
	c.others = slices.DeleteFunc(c.others, func(listed fs.FileInfo) bool {
		if !wanted(listed) {
			return false
		}
		name := listed.Name()
		file, info, err := openRegular(filepath.Join(c.dir, name))
		if err == nil && !slices.Contains([]string{"", ".gz", ".zst"}, packedSuffix.FindString(name)) {
			file.Close()
			err = errors.New(name + " is compressed with neither gzip nor zstd")
		}
		if err == nil {
			c.opened = append(c.opened, &rotatedCopy{name, file, inode(info), info.ModTime().UnixNano()})
		} else if listed.ModTime().UnixNano() >= c.since {
			c.unreadable = err
		}
		return true
	})
	slices.SortFunc(c.opened, func(a, b *rotatedCopy) int {
		return cmp.Or(cmp.Compare(a.modified, b.modified), olderName(unpackedName(a.name), unpackedName(b.name)))
	})
}

// olderName orders copies of the same clock tick: a higher count is older, and so is a lower date.
func olderName(a, b string) int {
	const longestCount = 4
	if count := filepath.Ext(a); len(count) <= longestCount && digits.MatchString(count) {
		return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(b, a))
	}
	return strings.Compare(a, b)
}

func (c *copies) close() {
	for _, r := range c.opened {
		r.file.Close()
	}
}

// holding returns the file that f became: itself under another name, or else the newest copy of it.
func (c *copies) holding(f followed, buf []byte) *rotatedCopy {
	for _, r := range c.opened {
		if r.inode == f.Inode && !r.isPacked() && f.continuesIn(r.content(), buf) {
			return r
		}
	}
	for _, r := range slices.Backward(c.opened) {
		if f.Offset > 0 && r.modified >= c.since && !c.beingPacked(r) && f.continuesIn(r.content(), buf) {
			return r
		}
	}
	return nil
}

// unseen returns the copies, oldest first, that hold neither what was seen nor what f held.
func (c *copies) unseen(f followed, seen []seenCopy, buf []byte) []*rotatedCopy {
	return slices.DeleteFunc(slices.Clone(c.opened), func(r *rotatedCopy) bool {
		if r.modified < c.since || c.beingPacked(r) {
			return true
		}
		head := r.head(buf)
		return slices.ContainsFunc(seen, func(s seenCopy) bool { return s.Head == head && (s.Inode == r.inode || r.isPacked()) }) ||
			r.isEarlyCopyOf(f.mark, buf)
	})
}

func (c *copies) anyRecent() bool {
	return slices.ContainsFunc(c.opened, func(r *rotatedCopy) bool { return r.modified >= c.since })
}

// beingPacked reports whether r is a compressed file whose original is still there.
func (c *copies) beingPacked(r *rotatedCopy) bool {
	return r.isPacked() && slices.ContainsFunc(c.opened, func(o *rotatedCopy) bool { return o.name == unpackedName(r.name) })
}

func (c *copies) remember(buf []byte) []seenCopy {
	var seen []seenCopy
	for _, r := range c.opened[max(len(c.opened)-keptCopies, 0):] {
		seen = append(seen, seenCopy{r.inode, r.head(buf)})
	}
	return seen
}

func (r *rotatedCopy) isPacked() bool { return packedSuffix.MatchString(r.name) }

func (r *rotatedCopy) content() content {
	if r.isPacked() {
		return packed{r.file}
	}
	return plain{r.file}
}

func (r *rotatedCopy) head(buf []byte) string {
	text, err := r.content().from(0)
	if err != nil {
		return ""
	}
	n, _ := io.ReadFull(text, buf[:tailBytes])
	return digest(buf[:n])
}

// isEarlyCopyOf reports whether r starts as the marked content did but ends before the mark:
// it was copied, and more was written and read before the truncation.
func (r *rotatedCopy) isEarlyCopyOf(m mark, buf []byte) bool {
	start, err := r.content().from(0)
	if m.Offset == 0 || err != nil || m.checkHead(start, buf) != nil {
		return false
	}
	end, err := r.content().from(m.Offset - 1)
	if err == nil {
		_, err = io.ReadFull(end, buf[:1])
	}
	return err != nil
}

func isEmpty(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Size() == 0
}
