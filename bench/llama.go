package main

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/perf/benchmath"

	"cellmeter/internal/testrig/llama"
)

const llamaClients = 2 // one for each slot

func measureLlama(b *bench) {
	pairs := choose(b.options, 30, 4)
	each := b.window(time.Minute) / time.Duration(2*pairs)
	each = max(each, 5*scrapeInterval)
	url := llama.Start(b).URL()
	throughput(b, url, each) // warms up
	var alone, observed, changes []float64
	var scrapes int
	runs := [2]func(){
		func() { alone = append(alone, throughput(b, url, each)) },
		func() {
			cell := b.record(nil, "--engine", url)
			observed = append(observed, throughput(b, url, each))
			_, summary := cell.finish()
			scrapes += engineScrapes(summary) - 2
		},
	}
	for pair := range pairs {
		// Taking turns to go first cancels a drift in the machine's speed.
		runs[pair%2]()
		runs[1-pair%2]()
		changes = append(changes, 100*(observed[pair]/alone[pair]-1))
	}
	if scrapes < pairs {
		b.Fatalf("only %d scrapes fell between the snapshots of %d cells", scrapes, pairs)
	}

	paragraph("A real llama-server on one CPU thread, with a tiny generated model and %d clients: %d pairs of %g s runs, in alternating order. "+
		"Observed runs are inside `cellmeter run` at its defaults, which scraped %s times a second. Intervals are Student's t, at 95%%.",
		llamaClients, pairs, each.Seconds(), figure(float64(scrapes)/float64(pairs)/each.Seconds()))
	header("Generated tokens a second", "Mean", "Interval")
	signed := func(x float64) string { return fmt.Sprintf("%+.2f%%", x) }
	meanRow("Alone", alone, figure)
	meanRow("Observed", observed, figure)
	meanRow("Change within a pair", changes, signed)
	endTable()
}

func meanRow(name string, values []float64, format func(float64) string) {
	mean := benchmath.AssumeNormal.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), 0.95)
	row(name, format(mean.Center), format(mean.Lo)+" to "+format(mean.Hi))
}

// throughput keeps the server busy for a while, and returns the tokens that it generated each second.
func throughput(b *bench, url string, duration time.Duration) float64 {
	var clients sync.WaitGroup
	var tokens atomic.Int64
	failures, start := make([]error, llamaClients), time.Now()
	for i := range llamaClients {
		clients.Go(func() {
			for failures[i] == nil && time.Since(start) < duration {
				var usage llama.Usage
				usage, failures[i] = llama.Complete(b.ctx, url, llama.Request{Prompt: "measure", MaxTokens: 128, NoCache: true})
				tokens.Add(usage.Generated)
			}
		})
	}
	clients.Wait()
	if b.must(errors.Join(failures...)); tokens.Load() == 0 {
		b.Fatal("the server generated nothing")
	}
	return float64(tokens.Load()) / time.Since(start).Seconds()
}
