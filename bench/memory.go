package main

import (
	"slices"
	"time"
)

// An hour's samples are taken in a fraction of that time by sampling this often.
const hurriedInterval = time.Millisecond

const scrapesInAnHour = int(time.Hour / scrapeInterval)

func hurried() []string {
	return []string{"--interval", hurriedInterval.String(), "--host-interval", hurriedInterval.String()}
}

// measureRecorderMemory follows the real binary, which holds more than the accumulator.
func measureRecorderMemory(b *bench) {
	t := b.serveEach(newEndlessPage(usualSeries, 0).next)
	cell := b.record(nil, append(hurried(), "--engine", t.URL)...)
	var labels, peaks []string
	for _, scrapes := range choose(b.options, []int{100, 1000, 10_000, scrapesInAnHour, 3 * scrapesInAnHour}, []int{100, 1000}) {
		b.workUntil(t, scrapes)
		labels, peaks = append(labels, count(scrapes)), append(peaks, mebibytes(b.peakRSS(cell.pid)))
	}
	used, _ := cell.finish()
	paragraph("The memory of one `cellmeter run` as its cell grows, hurried by %s.", code(hurried()))
	header("Scrapes", append(labels, "After the summary")...)
	row(slices.Concat([]string{"Peak RSS"}, peaks, []string{mebibytes(used.peakRSS)})...)
	endTable()
}
