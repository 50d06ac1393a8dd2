package evidence_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

// BenchmarkScrape takes 68 kB pages with a tenth of their lines changed. The goal for
// parse+store is under 150 µs and 600 stored bytes for each scrape, its reading included.
func BenchmarkScrape(b *testing.B) {
	pages := scripted.LargePages(400)
	for _, stages := range []struct {
		name        string
		store, fold bool
	}{{"parse", false, false}, {"parse+store", true, false}, {"parse+store+fold", true, true}} {
		b.Run(stages.name, func(b *testing.B) {
			w, dir, setup := create(b, "a")
			defer w.Close()
			accumulator := delta.NewAccumulator(setup)
			var parser scrape.Parser
			var body []byte
			round := 0
			next := func() {
				b.StopTimer()
				body = append(body[:0], pages[round%len(pages)]...) // as fresh in the cache as a reply just read
				b.StartTimer()
				page, err := parser.Parse(body)
				at := time.Duration(round)*700*time.Millisecond + time.Duration(round*7919%1000)*time.Microsecond
				r := delta.Reading{At: at, UnixNano: 1.8e18 + int64(at), Took: 6*time.Millisecond + at%time.Millisecond, Scrape: &delta.Scrape{Engine: "a", Round: round, Page: page}}
				if round++; err == nil && stages.store {
					err = w.Write(r, body)
				}
				if err == nil && stages.fold {
					err = accumulator.Add(r)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			next() // the first scrape is parsed and stored whole
			before := streamBytes(b, dir)
			for b.Loop() {
				next()
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N), "µs/scrape")
			if stages.store {
				b.ReportMetric(float64(streamBytes(b, dir)-before)/float64(b.N), "stored-B/scrape")
			}
		})
	}
}

func streamBytes(b *testing.B, dir string) (total int64) {
	for _, path := range []string{"readings.jsonl.zst", "engines/a/scrapes.prom.zst"} {
		info, err := os.Stat(filepath.Join(dir, path))
		if err != nil {
			b.Fatal(err)
		}
		total += info.Size()
	}
	return total
}
