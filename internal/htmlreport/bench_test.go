package htmlreport

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/timeline"
)

// BenchmarkReport420 goes from folders to the page. Each cell lasts a minute, with
// 120 scrapes as large as vLLM's, and GPU and host samples every 50 ms that never repeat.
func BenchmarkReport420(b *testing.B) {
	const size = 420
	for _, timelines := range []string{"stored", "replayed"} {
		b.Run(timelines, func(b *testing.B) {
			model, out := record(b, b.TempDir(), cells.Script{Name: "cell", Steps: 120, Histograms: 23}, nil), b.TempDir()
			if timelines == "replayed" {
				must(b, os.Remove(filepath.Join(model, timeline.File)))
			}
			for i := range size {
				must(b, os.CopyFS(filepath.Join(out, fmt.Sprint("cell-", i)), os.DirFS(model)))
			}
			var page []byte
			for b.Loop() {
				page = render(b, out, campaign.Options{})
			}
			scrape, err := os.Stat(filepath.Join(model, "engines", "engine", "last.prom"))
			must(b, err)
			b.ReportMetric(float64(scrape.Size())/1e3, "KB/scrape")
			b.ReportMetric(float64(len(page))/1e6, "MB/page")
		})
	}
}
