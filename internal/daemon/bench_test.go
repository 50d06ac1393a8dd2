package daemon

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"cellmeter/internal/testrig/scripted"
)

var soakCells = flag.Int("cells", 300, "how many cells TestManyCellsLeaveNothingBehind records")

type footprint struct{ heap, goroutines, descriptors int }

func (r *rig) footprint() footprint {
	scripted.Await(r.tb, "the last syncs", func() bool {
		open, _ := r.daemon.store.unfinished()
		return len(open) == 0
	})
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, _ := namesIn("/proc/self/fd")
	return footprint{int(memory.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
}

func TestManyCellsLeaveNothingBehind(t *testing.T) {
	r, write := rigWithLog(t, startupLines(1))
	record := func(from, to int) {
		for i := from; i < to; i++ {
			name := fmt.Sprint("cell-", i)
			r.post(name+"/begin", `{"request_id": "b"}`).ok()
			r.post(name+"/mark", `{"request_id": "m", "label": "measured"}`).ok()
			r.engine.Set(idleEngine(i))
			write("a request was served\n")
			r.post(name+[]string{"/end", "/abort"}[i%2], `{"request_id": "e"}`).ok()
		}
	}
	const warmup = 30
	record(0, warmup)
	before := r.footprint()
	record(warmup, warmup+*soakCells)
	after := r.footprint()
	t.Logf("before %+v, after %d cells %+v", before, *soakCells, after)
	// The runtime keeps a little for each thread that a sync has blocked.
	if after.heap > before.heap+256<<10 || after.goroutines > before.goroutines+3 || after.descriptors > before.descriptors+1 {
		t.Errorf("the daemon grew from %+v to %+v", before, after)
	}
}

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2]) / float64(time.Millisecond)
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// BenchmarkCalls gives the median time that each call adds to a bare scrape, and that of one
// small append and fsync. TMPDIR chooses the disk.
func BenchmarkCalls(b *testing.B) {
	for _, page := range []string{idleEngine(0), string(scripted.LargePages(1)[0])} {
		b.Run(fmt.Sprint(len(page)/1000, "kB"), func(b *testing.B) {
			r, times, i := newRig(b), map[string][]time.Duration{}, 0
			r.engine.Set(page)
			probe, err := os.Create(b.TempDir() + "/probe")
			r.must(err)
			defer probe.Close()
			measure := func(what string, f func()) { times[what] = append(times[what], timed(f)) }
			for b.Loop() {
				i++
				measure("scrape", func() {
					response, err := http.Get(r.engine.URL + "/metrics")
					r.must(err)
					_, _ = io.Copy(io.Discard, response.Body)
					response.Body.Close()
				})
				for _, call := range [][2]string{{"begin", `{"request_id": "b"}`}, {"mark", `{"request_id": "m", "label": "x"}`}, {"end", `{"request_id": "e"}`}} {
					measure(call[0], func() { r.post(fmt.Sprint("cell-", i, "/", call[0]), call[1]).ok() })
				}
				measure("fsync", func() {
					_, _ = probe.WriteString("a reading\n")
					r.must(probe.Sync())
				})
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(times["scrape"]), "scrape-ms")
			b.ReportMetric(median(times["fsync"]), "fsync-ms")
			for _, call := range []string{"begin", "mark", "end"} {
				b.ReportMetric(median(times[call])-median(times["scrape"]), call+"-added-ms")
			}
		})
	}
}
