package host

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"cellmeter/delta"
)

// folder reads the small files of one cgroup, or of /proc.
//
// The kernel's files are kept open, since a read shows their present value and
// fails once the cgroup is removed. A plain file can be replaced or deleted
// without its descriptor noticing, so it is opened for every read.
type folder struct {
	dir  string
	id   delta.CgroupID
	kept map[string]int // nil for a plain folder
	fd   int            // -1 while closed
	text [512]byte
}

func newFolder(dir string, kernel bool) *folder {
	f := &folder{dir: dir, fd: -1}
	if kernel {
		f.kept = map[string]int{}
	}
	return f
}

// attach turns to the cgroup that is in the folder now, unless a kept one is still open.
func (f *folder) attach() error {
	if f.kept != nil && f.fd >= 0 {
		return nil
	}
	// The old folder is held until the new one is open, so that its inode is not reused.
	fd, err := unix.Open(f.dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: f.dir, Err: err}
	}
	f.close()
	f.fd = fd
	var stat unix.Statx_t
	if err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &stat); err != nil {
		f.close()
		return &fs.PathError{Op: "stat", Path: f.dir, Err: err}
	}
	f.id = delta.CgroupID{Inode: stat.Ino}
	if f.kept == nil && stat.Mask&unix.STATX_BTIME != 0 {
		f.id.Born = stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
	}
	return nil
}

func (f *folder) close() {
	for _, fd := range f.kept {
		_ = unix.Close(fd)
	}
	clear(f.kept)
	if f.fd >= 0 {
		_ = unix.Close(f.fd)
		f.fd = -1
	}
}

// read returns a file's text, which is valid until the next read.
func (f *folder) read(name string) ([]byte, error) {
	fd, open := f.kept[name]
	if !open {
		var err error
		if fd, err = unix.Openat(f.fd, name, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err != nil {
			return nil, &fs.PathError{Op: "open", Path: filepath.Join(f.dir, name), Err: err}
		}
		if f.kept == nil {
			defer unix.Close(fd)
		} else {
			f.kept[name] = fd
		}
	}
	n, err := unix.Pread(fd, f.text[:], 0)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: filepath.Join(f.dir, name), Err: err}
	}
	return f.text[:n], nil
}

// number reads a file that holds one count.
func (f *folder) number(name string) (int64, error) {
	text, err := f.read(name)
	if err != nil {
		return 0, err
	}
	n, ok := parseCount(text)
	if !ok {
		return 0, fmt.Errorf("%s holds %.40q, not a number", filepath.Join(f.dir, name), bytes.TrimSpace(text))
	}
	return n, nil
}

// optional is number for a file that may be absent.
func (f *folder) optional(name string) *int64 {
	n, err := f.number(name)
	if err != nil {
		return nil
	}
	return &n
}

// kills reads the OOM kill count from a file of events, or nil.
func (f *folder) kills(name string) *int64 {
	text, _ := f.read(name)
	return lookup(text, "oom_kill")
}

// lookup finds one count among lines of "key count".
func lookup(text []byte, key string) *int64 {
	for line := range bytes.Lines(text) {
		if name, value, _ := bytes.Cut(line, []byte(" ")); string(name) == key {
			if n, ok := parseCount(value); ok {
				return &n
			}
		}
	}
	return nil
}

func parseCount(text []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
	return n, err == nil && n >= 0
}

// removed reports whether err means that a cgroup no longer exists.
func removed(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENODEV) || errors.Is(err, unix.ENOTDIR)
}
