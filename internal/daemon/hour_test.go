package daemon

import (
	"bytes"
	"os"
	"strconv"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/scripted"
)

// laterPage goes on past the end of pages, by adding what they gain for each time round.
func laterPage(into []byte, pages [][]byte, i int) []byte {
	period := len(pages) - 1
	split := func(line []byte) ([]byte, float64) {
		space := bytes.LastIndexByte(line, ' ') + 1
		value, _ := strconv.ParseFloat(string(line[space:]), 64)
		return line[:space], value
	}
	lines := func(page []byte) [][]byte { return bytes.Split(bytes.TrimSpace(page), []byte("\n")) }
	firsts, lasts := lines(pages[0]), lines(pages[period])
	for n, line := range lines(pages[i%period]) {
		if line[0] != '#' {
			series, value := split(line)
			_, first := split(firsts[n])
			_, last := split(lasts[n])
			into, line = strconv.AppendFloat(append(into, series...), value+float64(i/period)*(last-first), 'f', -1, 64), nil
		}
		into = append(append(into, line...), '\n')
	}
	return into
}

// writeHour leaves an open cell with an hour of 68 kB scrapes, ten a second, and returns the last.
func writeHour(r *rig, dir string) string {
	pages, page := scripted.LargePages(601), []byte(nil)
	setup := delta.Setup{Cell: "hour", Profiles: r.config.Profiles, Engines: []delta.EngineSetup{{Name: "engine", URL: r.engine.URL + "/metrics"}}}
	origin := evidence.Origin{UnixNano: time.Now().Add(-time.Hour).UnixNano()}
	writer, err := evidence.Create(dir, evidence.Manifest{Setup: setup, Origin: origin, Engines: make([]evidence.EngineSource, 1)})
	r.must(err)
	defer writer.Close()
	for i := range 36_000 {
		page = laterPage(page[:0], pages, i)
		at := time.Duration(i) * 100 * time.Millisecond
		r.must(writer.Write(delta.Reading{At: at, Scrape: &delta.Scrape{Engine: "engine", Round: i}}, page))
		if i == 0 {
			r.must(writer.Write(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStart}}, nil))
		}
	}
	return string(page)
}

// BenchmarkEndOfAnHour ends a cell that a restart has read back, which leaves it as an hour of recording would.
func BenchmarkEndOfAnHour(b *testing.B) {
	r, template := newRig(b), b.TempDir()+"/hour"
	r.engine.Set(writeHour(r, template))
	var ends, recoveries []time.Duration
	for i := 1; b.Loop(); i++ {
		s := r.daemon.store
		r.stop()
		_, err := s.reserve(recording{"hour", i})
		r.must(err)
		r.must(s.confirm(recording{"hour", i}))
		r.must(os.CopyFS(r.folder("hour", i), os.DirFS(template)))
		recoveries = append(recoveries, timed(func() {
			r.start()
			r.post("hour/mark", `{"label": "x"}`).ok()
		}))
		var ended answer
		ends = append(ends, timed(func() { ended = r.post("hour/end", ``) }))
		ended.holds(`{"sampling": {"engine/engine": {"samples": 36002}}}`)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ends), "end-ms")
	b.ReportMetric(median(recoveries), "recovery-ms")
}
