package main

import (
	"bytes"
	"strings"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/fakecgroup"
	"cellmeter/internal/testrig/fakenvml"
	"cellmeter/internal/testrig/scripted"
)

const gpuCount = 8

func measureRecorder(b *bench) {
	window := b.window(time.Minute)
	pages := scripted.LargePages(pagesFor(window))
	env, plainCgroup := startMachine(b)
	start := func(name string, env []string, flags ...string) (*scraper, *recording) {
		t := b.serve(pages...)
		r := b.record(env, append([]string{"--engine", t.URL}, flags...)...)
		return &scraper{name: name, pid: r.pid, target: t}, r
	}
	lean, leanCell := start("scraping only", nil, scrapeOnly...)
	began := time.Now()
	kernel, kernelCell := start("This machine's cgroup", env)
	plain, plainCell := start("A folder of plain files", env, "--cgroup", plainCgroup)
	b.watch(window, kernel, plain, lean)

	paragraph("`cellmeter run` at its defaults for %g s, with %d GPUs, a cgroup and the changing %s page. "+
		"The GPUs are a fake NVML library that answers at once, so a real driver's time is not included. Plain files are opened for each read; the kernel's stay open. "+
		"Private memory leaves out the pages of the program's own file.",
		window.Seconds(), gpuCount, kilobytes(len(pages[0])))
	header("Cgroup", "Scrapes a second", "GPU samples a second", "Share of a core", "Without start-up and summary", "Peak RSS", "Private at the end")
	var summary delta.Summary
	for i, cell := range []*recording{kernelCell, plainCell} {
		s, private := []*scraper{kernel, plain}[i], b.status(cell.pid).RssAnon
		var used cost
		used, summary = cell.finish()
		if gpus := summary.Metrics.GPUMemory.Observation; gpus == nil || len(gpus.Devices) != gpuCount || summary.Metrics.HostMemory.Observation == nil ||
			summary.Metrics.HostMemory.Observation.CgroupPeakBytes == nil {
			b.Fatalf("the cell lacks the %d GPUs or the cgroup:\n%s", gpuCount, &cell.messages)
		}
		row(s.name, figure(float64(s.scrapes)/window.Seconds()), figure(float64(summary.Sampling["gpu"].Samples)/window.Seconds()),
			percent(used.cpu, time.Since(began)), percent(s.cpu, window), mebibytes(used.peakRSS), mebibytes(int64(private)))
	}
	endTable()
	idle := b.metered("--version")
	b.must(idle.Start())
	paragraph("Floor: the peak RSS of `cellmeter --version` is %s.", mebibytes(idle.wait().peakRSS))
	_, leanSummary := leanCell.finish()
	requireStoredExactly(b, leanCell.dir, pages[:lean.target.changes.Load()+1])

	paragraph("Evidence for each scrape, stored byte for byte, with a tenth of the lines changing. The streams include the first scrape, which has none before it to refer to.")
	header("Files", "Bytes per scrape")
	row("The stream of scrapes", evidencePerScrape(leanSummary, "scrapes.prom.zst"))
	row("With each scrape's time and length", evidencePerScrape(leanSummary, ".zst"))
	row("With the GPU and cgroup samples too", evidencePerScrape(summary, ".zst"))
	endTable()
}

// startMachine fakes GPUs and a cgroup whose figures keep moving, since still ones would compress to nothing.
func startMachine(b *bench) (env []string, cgroupDir string) {
	gpus, cgroup := fakenvml.New(b, fakenvml.Script{Devices: fakenvml.Cards(gpuCount)}), fakecgroup.New(b)
	move := func(step int) {
		cgroup.Use(int64(2<<30+step*7919%4096<<12), 10<<30)
		gpus.Update(func(s *fakenvml.Script) {
			for i := range s.Devices {
				s.Devices[i].Used = uint64(60*fakenvml.GiB + (step/10+i)%16*2*fakenvml.MiB)
				s.Devices[i].EnergyMillijoules += uint64(30_000 + (step+i)*7919%5000)
			}
		})
	}
	stop := make(chan struct{})
	go func() {
		for step := 0; ; step++ {
			select {
			case <-time.After(scrapeInterval):
				move(step)
			case <-stop:
				return
			}
		}
	}()
	b.Cleanup(func() { stop <- struct{}{} })
	return gpus.Env(), cgroup.Dir
}

// requireStoredExactly fails unless the cell holds these pages, in order.
func requireStoredExactly(b *bench, dir string, pages [][]byte) {
	manifest, err := evidence.ReadManifest(dir)
	b.must(err)
	at := 0
	b.must(evidence.Replay(dir, manifest, func(r delta.Reading, body []byte) error {
		if r.Scrape != nil && !bytes.Equal(body, pages[at]) {
			if at++; at == len(pages) || !bytes.Equal(body, pages[at]) {
				b.Fatalf("page %d was not stored as it was served", at)
			}
		}
		return nil
	}))
	if at != len(pages)-1 {
		b.Fatalf("the cell ends at page %d of %d", at+1, len(pages))
	}
}

func evidencePerScrape(summary delta.Summary, suffix string) string {
	var size int64
	for _, file := range summary.Evidence {
		if strings.HasSuffix(file.Path, suffix) {
			size += file.Bytes
		}
	}
	return count(int(size) / engineScrapes(summary))
}
