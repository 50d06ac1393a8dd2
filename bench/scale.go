package main

import (
	"fmt"
	"slices"
	"time"
)

const usualSeries = 400

// axis is one way for the input to grow.
type axis struct {
	about, unit string
	amounts     []int
	size        func(amount int) size
	label       func(amount int) string
	live        bool // the commands that read engines depend on it
	diff        bool // and so does diff, which reads one
}

func measureScale(b *bench) {
	paragraph("CPU time of whole processes, with the time for each unit of input in brackets. " +
		"Growth is the last column's time for each unit over that of the column before: 1 is linear, and more is worse. " +
		"Stored cells are written without waiting, with one scrape, GPU sample and cgroup sample a second. " +
		"Live heap is what this checkout's parser, accumulator and evidence writer hold at the end of such a cell.")
	measureAxis(b, axis{
		about: "Engines of 400 series each; stored cells last a minute.", unit: "Engines", label: count, live: true,
		amounts: choose(b.options, []int{1, 4, 16, 64}, []int{1, 4}),
		size:    func(n int) size { return size{engines: n, series: usualSeries, seconds: 60} },
	})
	measureAxis(b, axis{
		about: "Series of one engine; stored cells last ten seconds.", unit: "Series", label: count, live: true, diff: true,
		amounts: choose(b.options, []int{400, 4000, 20_000, 100_000}, []int{400, 4000}),
		size:    func(n int) size { return size{engines: 1, series: n, seconds: 10} },
	})
	measureAxis(b, axis{
		about: "The length of a cell of one engine with 400 series. The unit is a second.", unit: "Length", label: length,
		amounts: choose(b.options, []int{10, 600, 3600, 24 * 3600}, []int{10, 600}),
		size:    func(n int) size { return size{engines: 1, series: usualSeries, seconds: n} },
	})
	measureRecorderMemory(b)
}

func measureAxis(b *bench, a axis) {
	var columns []*timings
	var labels, heaps []string
	for _, amount := range a.amounts {
		t, cell := measureSize(b, a, a.size(amount))
		columns, labels, heaps = append(columns, t), append(labels, a.label(amount)), append(heaps, mebibytes(cell.heap))
	}
	paragraph("%s", a.about)
	header(a.unit, append(labels, "Growth")...)
	for _, name := range columns[0].names {
		cells, perUnit := []string{name}, []time.Duration{}
		for i, t := range columns {
			cpu := median(t.cpu[name])
			perUnit = append(perUnit, cpu/time.Duration(a.amounts[i]))
			cells = append(cells, fmt.Sprintf("%s (%s)", milliseconds(cpu), shortTime(perUnit[i])))
		}
		row(append(cells, ratio(perUnit[len(perUnit)-1], perUnit[len(perUnit)-2]))...)
	}
	row(slices.Concat([]string{"Live heap"}, heaps, []string{""})...)
	endTable()
}

// measureSize repeats the commands only while that is cheap, since slow ones vary the least.
func measureSize(b *bench, a axis, s size) (*timings, stored) {
	const budget = time.Second
	out, t := b.TempDir(), b.newTimings()
	cell := b.store(out, "baseline", s)
	var engines, saved []string
	if a.live {
		b.store(out, "candidate", s)
		engines = b.idleEngines(s)
	}
	if a.diff {
		page := newEndlessPage(s.series, 0)
		saved = b.savedScrapes(slices.Clone(page.next()), page.next())
	}
	for run, start := 0, time.Now(); run < choose(b.options, 5, 1) && time.Since(start) < budget; run++ {
		if a.diff {
			t.run("`diff`", "diff", saved[0], saved[1])
		}
		if a.live {
			t.live(engines)
			t.run("`compare`", "compare", out, "--by", "arm")
		}
		t.reports(cell.dir, "text", "json", "html")
		t.run("`verify`", "verify", cell.dir)
	}
	return t, cell
}

func length(seconds int) string {
	switch {
	case seconds >= 3600:
		return fmt.Sprint(seconds/3600, " h")
	case seconds >= 60:
		return fmt.Sprint(seconds/60, " min")
	}
	return fmt.Sprint(seconds, " s")
}
