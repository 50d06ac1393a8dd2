package host

import (
	"os"
	"path/filepath"
)

// recentPeak is a cgroup's peak since a chosen moment. From Linux 6.12, a write
// to memory.peak resets it for the writer's descriptor and for nobody else.
type recentPeak struct{ file *os.File }

// reset must only be given a folder on a cgroup2 filesystem.
func (p *recentPeak) reset(dir string) (err error) {
	if p.file == nil {
		if p.file, err = os.OpenFile(filepath.Join(dir, "memory.peak"), os.O_RDWR, 0); err != nil {
			return err
		}
	}
	// Older kernels let root open the file, and only refuse the write.
	if _, err = p.file.WriteAt([]byte("reset\n"), 0); err != nil {
		p.close()
	}
	return err
}

// read returns the peak since the last reset, or nil if there was none.
func (p *recentPeak) read() *int64 {
	if p.file == nil {
		return nil
	}
	var text [32]byte
	size, _ := p.file.ReadAt(text[:], 0)
	if n, ok := parseCount(text[:size]); ok {
		return &n
	}
	return nil
}

func (p *recentPeak) close() {
	if p.file != nil {
		p.file.Close()
		p.file = nil
	}
}
