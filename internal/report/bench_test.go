package report

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig/cells"
)

type byteCount int64

func (n *byteCount) Write(text []byte) (int, error) {
	*n += byteCount(len(text))
	return len(text), nil
}

// cpuTime says more than the wall clock on a machine that is doing other work.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// benchmark loads and reports copies of one cell.
func benchmark(b *testing.B, s cells.Script, copies int, formats ...string) {
	s.Name, s.Results, s.Histograms = "cell", true, 20
	dir, root := cells.Write(b, b.TempDir(), s), b.TempDir()
	for i := range copies {
		must(b, os.CopyFS(filepath.Join(root, fmt.Sprint("cell-", i)), os.DirFS(dir)))
	}
	summary, err := os.Stat(filepath.Join(dir, "summary.json"))
	must(b, err)
	for _, format := range formats {
		b.Run(format, func(b *testing.B) {
			var written byteCount
			began := cpuTime(b)
			for b.Loop() {
				written = 0
				must(b, writeTo(&written, format, root, campaign.Options{}, Options{}))
			}
			b.ReportMetric((cpuTime(b)-began).Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(summary.Size())/1e3, "kB/summary")
			b.ReportMetric(float64(written)/1e6, "MB/report")
		})
	}
}

func Benchmark420Cells(b *testing.B) {
	benchmark(b, cells.Script{}, 420, "json", "text", "csv", "anvil")
}

func Benchmark420CellsWithPhases(b *testing.B) {
	benchmark(b, cells.Script{Marks: map[int]string{0: "warmup", 5: "measured"}, Phase: "measured"}, 420, "json")
}

// Ten cells of 300 scrapes of 564 series, with their GPU and host samples.
func BenchmarkSamples(b *testing.B) {
	benchmark(b, cells.Script{Steps: 299}, 10, "parquet", "openmetrics")
}
