package main

import (
	"time"

	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/pyengine"
)

func measureEngine(b *bench) {
	const dataGroups = 5 // enough to make the imitation's page at least as large as vLLM's
	window := b.window(30 * time.Second)
	engine := pyengine.Start(b, pyengine.Config{Kind: pyengine.VLLM, DataGroups: dataGroups})
	for range dataGroups {
		engine.Serve(pyengine.Request{Prompt: 1000, Generated: 64, Queue: time.Millisecond, Prefill: 90 * time.Millisecond, Decode: time.Second})
	}
	_, _, page := testrig.Get(b, engine.URL()+"/metrics")
	during := func(work func()) (cpu, elapsed time.Duration) {
		start, before := time.Now(), b.cpuTime(engine.PID())
		work()
		return b.cpuTime(engine.PID()) - before, time.Since(start)
	}
	aloneCPU, alone := during(func() { b.sleep(window / 6) })
	var scrapes int
	observedCPU, observed := during(func() {
		cell := b.record(nil, "--engine", engine.URL())
		engine.SetLoad(1, 0)
		b.sleep(window)
		engine.SetLoad(0, 0)
		_, summary := cell.finish()
		scrapes = engineScrapes(summary)
	})
	if scrapes <= 2 {
		b.Fatal("nothing was scraped between the snapshots")
	}
	ours := observedCPU - time.Duration(float64(aloneCPU)*float64(observed)/float64(alone))

	paragraph("The CPU time of an otherwise idle Python server, whose %s page the real prometheus_client writes: alone for %g s, "+
		"then under `cellmeter run` at its defaults for %g s with a request shown as running, snapshots included.", kilobytes(len(page)), (window / 6).Seconds(), window.Seconds())
	header("Figure", "Value")
	row("Scrapes", count(scrapes))
	row("The engine's CPU per scrape", milliseconds(ours/time.Duration(scrapes)))
	row("The engine's share of a core, alone", percent(aloneCPU, alone))
	row("The engine's share of a core, observed", percent(observedCPU, observed))
	row("Share of its time spent answering cellmeter", percent(ours, observed))
	endTable()
}
