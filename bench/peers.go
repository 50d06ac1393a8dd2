package main

import (
	"os"
	"time"

	"cellmeter/internal/testrig/scripted"
)

// scraper is a process that scrapes a target of its own.
type scraper struct {
	name   string
	pid    int
	target *target
	// stored returns the samples that a peer has kept or sent on.
	stored func() float64

	cpu     time.Duration
	scrapes int
	peakRSS int64 // 0 for a floor, which is a copy of this program
}

func (s scraper) perScrape() time.Duration { return s.cpu / time.Duration(s.scrapes) }

// watch sets each scraper's CPU time and scrapes to those of one window, in which its page keeps changing.
func (b *bench) watch(window time.Duration, scrapers ...*scraper) {
	for _, s := range scrapers {
		s.target.busy.Store(true)
		s.cpu, s.scrapes = b.cpuTime(s.pid), s.target.scrapes()
	}
	b.sleep(window)
	for _, s := range scrapers {
		s.cpu, s.scrapes = b.cpuTime(s.pid)-s.cpu, s.target.scrapes()-s.scrapes
		s.target.busy.Store(false)
		if s.scrapes == 0 {
			b.Fatalf("%s scraped nothing", s.name)
		}
	}
}

func measurePeers(b *bench) {
	window := b.window(time.Minute)
	pages := scripted.LargePages(pagesFor(window))
	prometheus, vmagent := startPrometheus(b, b.serve(pages...)), startVMAgent(b, b.serve(pages...))
	bare := startFloor(b, "Floor: a bare net/http GET", "http", b.serve(pages...))
	raw := startFloor(b, "Floor: a GET on a kept raw connection", "raw", b.serve(pages...))
	others := []*scraper{prometheus, vmagent, bare, raw}
	for _, s := range others {
		scripted.Await(b, s.name+" to warm up", func() bool { return s.target.scrapes() >= 20 })
	}
	start := func(name string, flags ...string) (*scraper, *recording) {
		t := b.serve(pages...)
		r := b.record(nil, append([]string{"--engine", t.URL, "--interval", scrapeInterval.String()}, flags...)...)
		return &scraper{name: name, pid: r.pid, target: t}, r
	}
	lean, leanCell := start("cellmeter, scraping only", scrapeOnly...)
	full, fullCell := start("cellmeter, with host sampling")
	b.watch(window, append(others, lean, full)...)
	leanWhole, fullWhole := wholeProcess(lean, leanCell), wholeProcess(full, fullCell)
	for _, peer := range []*scraper{prometheus, vmagent} {
		if peer.peakRSS = b.peakRSS(peer.pid); peer.stored() < float64(100*peer.scrapes) {
			b.Fatalf("%s kept only %v samples of %d scrapes", peer.name, peer.stored(), peer.scrapes)
		}
	}

	paragraph("All scrape the same %s vLLM-sized page on loopback every %s, side by side for %g s. "+
		"A tenth of its lines change between scrapes, and it is not compressed. CPU is user plus system time, divided by the scrapes that the server answered. "+
		"The peers and the floors are counted after warming up, without start-up or shutdown. cellmeter is counted whole, with its start-up and the summary. "+
		"Both of its rows are `cellmeter run --interval %[5]v`, and scraping only adds %[4]s. "+
		"Prometheus writes to its own database, and vmagent to a sink on loopback whose cost is not counted.",
		kilobytes(len(pages[0])), milliseconds(scrapeInterval), window.Seconds(), code(scrapeOnly), scrapeInterval)
	header("Scraper", "Scrapes", "CPU per scrape", "Of Prometheus's", "Of vmagent's", "Peak RSS")
	lean.name += ", between start-up and summary"
	for _, s := range append([]*scraper{leanWhole, fullWhole, lean}, others...) {
		rss := ""
		if s.peakRSS > 0 {
			rss = mebibytes(s.peakRSS)
		}
		row(s.name, count(s.scrapes), milliseconds(s.perScrape()), ratio(s.perScrape(), prometheus.perScrape()), ratio(s.perScrape(), vmagent.perScrape()), rss)
	}
	endTable()
}

// wholeProcess ends a cell, and returns its figures from start to exit.
func wholeProcess(s *scraper, cell *recording) *scraper {
	used, _ := cell.finish()
	return &scraper{name: s.name, cpu: used.cpu, scrapes: s.target.scrapes(), peakRSS: used.peakRSS}
}

func startFloor(b *bench, name, kind string, t *target) *scraper {
	self, err := os.Executable()
	b.must(err)
	cmd := b.command(self, "-floor", kind, t.address())
	cmd.Stderr = os.Stderr
	b.must(cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return &scraper{name: name, pid: cmd.Process.Pid, target: t}
}
