package main

import (
	"fmt"
	"time"

	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/testrig/scripted"
)

func measureCommands(b *bench) {
	const repeats = 6 // the cells of each arm
	runs := choose(b.options, 21, 3)
	pages := scripted.LargePages(choose(b.options, 3000, 300))
	long := cells.Write(b, b.TempDir(), cells.Script{
		Name: "long", Steps: len(pages) - 1, Interval: scrapeInterval, Page: func(_ string, step int) string { return string(pages[step]) },
	})
	rawBytes := 0
	for _, page := range pages {
		rawBytes += len(page)
	}
	campaign := b.TempDir()
	for i := range 2 * repeats {
		arm := []string{"baseline", "candidate"}[i%2]
		cells.Write(b, campaign, cells.Script{Name: fmt.Sprintf("%s-r%d", arm, i/2), Labels: map[string]string{"arm": arm}, Steps: 120, Histograms: 20})
	}
	saved, engine := b.savedScrapes(pages[0], pages[len(pages)-1]), []string{"--engine", b.serve(pages[0]).URL}

	t := b.newTimings()
	for range runs {
		t.run("`--version`", "--version")
		t.run("`diff` of two scrapes", "diff", saved[0], saved[1])
		t.live(engine)
		t.reports(campaign, "text", "json", "parquet", "html")
		t.run("`compare`", "compare", campaign, "--by", "arm")
	}
	for range runs/4 + 1 {
		t.run("`verify`", "verify", long)
	}

	paragraph("Whole processes, as medians of %d runs (`verify`: %d). The engine is idle and its page is %s. "+
		"`report` and `compare` read %d cells of a minute each, and `verify` one cell of %s scrapes.",
		runs, len(t.wall["`verify`"]), kilobytes(len(pages[0])), 2*repeats, count(len(pages)))
	header("Command", "Wall time", "CPU time")
	for _, name := range t.names {
		row(name, milliseconds(median(t.wall[name])), milliseconds(median(t.cpu[name])))
	}
	rate := func(times []time.Duration) string {
		return figure(float64(rawBytes)/1e6/median(times).Seconds()) + " MB/s"
	}
	row("`verify`, in raw scrapes", rate(t.wall["`verify`"]), rate(t.cpu["`verify`"]))
	endTable()
}
