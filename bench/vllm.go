package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/testrig/vllm"
)

// vllmRun is what vllm bench serve reports, and the cell that was recorded around it, if one was.
type vllmRun struct {
	P99ITL     float64 `json:"p99_itl_ms"`
	Throughput float64 `json:"output_throughput"`
	summary    delta.Summary
}

// runVLLMClient keeps 8 answers streaming for about load. The prompts are so short that prefill does not hide a scrape in the tail.
func (b *bench) runVLLMClient(engine *vllm.Engine, load time.Duration, isObserved bool) (run vllmRun) {
	const concurrency, outputTokens, requestTime = 8, 175, 2 * time.Second
	path := filepath.Join(b.TempDir(), "results.json")
	args := engine.BenchCommand("--random-input-len", "4", "--random-output-len", fmt.Sprint(outputTokens), "--max-concurrency", fmt.Sprint(concurrency),
		"--num-prompts", fmt.Sprint(concurrency*max(int(load/requestTime)-1, 1)), "--save-result", "--result-filename", path)
	client := exec.CommandContext(b.ctx, args[0], args[1:]...)
	client.Env = append(os.Environ(), engine.Environment()...)
	if isObserved {
		cell := b.record(nil, "--engine", engine.URL(), "--results", path)
		b.output(client)
		_, run.summary = cell.finish()
	} else {
		b.output(client)
	}
	text, err := os.ReadFile(path)
	b.must(err)
	b.must(json.Unmarshal(text, &run))
	return run
}

func measureVLLM(b *bench) {
	load, pairCount := b.window(time.Minute), choose(b.options, 8, 1)
	engine := vllm.Start(b)
	short := b.runVLLMClient(engine, 10*time.Second, true)
	runs := map[bool][]vllmRun{}
	for pair := range pairCount {
		for _, isObserved := range []bool{pair%2 == 0, pair%2 == 1} {
			runs[isObserved] = append(runs[isObserved], b.runVLLMClient(engine, load, isObserved))
		}
	}
	describe := func(isObserved bool, read func(vllmRun) float64) (median float64, text string) {
		var values []float64
		for _, run := range runs[isObserved] {
			values = append(values, read(run))
		}
		slices.Sort(values)
		median = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
		return median, fmt.Sprintf("%.2f (%.2f to %.2f)", median, values[0], values[len(values)-1])
	}
	paragraph("The real vLLM server and client with a timed executor: medians and ranges of %d alternating pairs, each with %g s of load, test request included.", pairCount, load.Seconds())
	header("Figure", "Unobserved", "Under `cellmeter run`", "Change")
	for _, figure := range []struct {
		name string
		read func(vllmRun) float64
	}{
		{"The client's p99 inter-token latency, ms", func(r vllmRun) float64 { return r.P99ITL }},
		{"Tokens per second", func(r vllmRun) float64 { return r.Throughput }},
	} {
		alone, aloneText := describe(false, figure.read)
		observed, observedText := describe(true, figure.read)
		row(figure.name, aloneText, observedText, fmt.Sprintf("%+.1f%%", 100*(observed/alone-1)))
	}
	fmt.Println()
	m := short.summary.Metrics
	paragraph("A cell with %.1f s of load has `%s` peaks of requests and a `%s` peak of KV use.", m.LoadSeconds.Value.Float64(), m.Concurrency.Status, m.KVCachePeakUsage.Status)
}
