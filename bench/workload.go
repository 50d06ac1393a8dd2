package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/testrig/cells"
)

// size describes the input of the commands. A stored cell has one scrape of each engine every second.
type size struct{ engines, series, seconds int }

// stored is a cell that was written without waiting.
type stored struct {
	dir  string
	heap int64 // what parsing, folding and writing held at its end
}

func (b *bench) store(out, arm string, s size) (cell stored) {
	pages, names := map[string]*endlessPage{}, []string{}
	for i := range s.engines {
		names = append(names, fmt.Sprint("engine", i))
		pages[names[i]] = newEndlessPage(s.series, i)
		pages[names[i]].next()
	}
	before := liveHeap()
	cell.dir = cells.Write(b, out, cells.Script{
		Name: arm, Labels: map[string]string{"arm": arm}, Engines: names, Steps: s.seconds, Interval: time.Second,
		Page: func(engine string, _ int) string {
			b.must(b.ctx.Err())
			return string(pages[engine].next())
		},
		Edit: func(_ int, r *delta.Reading) {
			if r.Mark != nil && r.Mark.Kind == delta.MarkStop {
				cell.heap = liveHeap() - before
			}
		},
	})
	return cell
}

func liveHeap() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // pools are emptied only by the second
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

// idleEngines serves still pages, and returns the flags that name them.
func (b *bench) idleEngines(s size) (flags []string) {
	for i := range s.engines {
		flags = append(flags, "--engine", fmt.Sprintf("engine%d=%s", i, b.serve(newEndlessPage(s.series, i).next()).URL))
	}
	return flags
}

// savedScrapes writes pages to files.
func (b *bench) savedScrapes(pages ...[]byte) (paths []string) {
	dir := b.TempDir()
	for i, page := range pages {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i, ".prom")))
		b.must(os.WriteFile(paths[i], page, 0o644))
	}
	return paths
}
