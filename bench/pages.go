package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"cellmeter/internal/testrig/scripted"
)

// endlessPage is a vLLM page of any number of series, which can change for as long as a cell lasts.
// It is shaped unlike scripted.LargePages, against which the recorder is tuned.
type endlessPage struct {
	started    float64
	step       int
	histograms []histogram
	random     *rand.Rand
	text       []byte
}

type histogram struct {
	names  []string // of each bucket, the count and the sum, each with what comes before it
	counts [buckets + 1]int64
	sum    float64
	text   []byte
}

const (
	buckets     = 18
	fixedSeries = 85 // of scripted.VLLM
)

// newEndlessPage returns a page of about that many series. Each engine of a cell needs its own number.
func newEndlessPage(series, engine int) *endlessPage {
	const ranks = 8
	p := &endlessPage{started: float64(1_700_000_000 + engine), random: rand.New(rand.NewPCG(3, uint64(engine)))}
	p.histograms = make([]histogram, (series-fixedSeries+buckets)/(buckets+2))
	for i := range p.histograms {
		h := &p.histograms[i]
		name, labels := fmt.Sprintf("vllm:stage_%d_seconds", i/ranks), fmt.Sprintf(`model_name="example-org/Example-14B-Instruct",rank="%d"`, i%ranks)
		for bucket := range buckets - 1 {
			h.names = append(h.names, fmt.Sprintf(`%s_bucket{%s,le="%v"} `, name, labels, bound(bucket)))
		}
		h.names = append(h.names, name+"_bucket{"+labels+`,le="+Inf"} `, name+"_count{"+labels+"} ", name+"_sum{"+labels+"} ")
		if i%ranks == 0 {
			h.names[0] = "# TYPE " + name + " histogram\n" + h.names[0]
		}
		h.print()
	}
	return p
}

func bound(bucket int) float64 { return float64(int(1)<<bucket) / 1024 }

// next returns the page with about a tenth of its lines changed. The next call overwrites it.
func (p *endlessPage) next() []byte {
	p.step++
	for range len(p.histograms)/5 + 1 {
		h, bucket := &p.histograms[p.random.IntN(len(p.histograms))], p.random.IntN(buckets-1)
		for i := bucket; i < len(h.counts); i++ {
			h.counts[i]++
		}
		h.sum += bound(bucket) * (1 - p.random.Float64()/2)
		h.print()
	}
	p.text = append(p.text[:0], scripted.VLLM{Started: p.started, Requests: p.step, Input: 1000 * p.step, Generated: 64 * p.step}.Page()...)
	for i := range p.histograms {
		p.text = append(p.text, p.histograms[i].text...)
	}
	return p.text
}

func (h *histogram) print() {
	h.text = h.text[:0]
	for i, n := range h.counts {
		h.text = append(strconv.AppendInt(append(h.text, h.names[i]...), n, 10), '\n')
	}
	h.text = append(strconv.AppendFloat(append(h.text, h.names[len(h.counts)]...), h.sum, 'f', -1, 64), '\n')
}
