// Package cells writes real cells from scripted readings, without waiting, for tests and benchmarks.
package cells

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/results"
	"cellmeter/scrape"
)

// Script describes a cell. Only Name is needed: the rest gives a valid vLLM cell with one GPU and a cgroup.
type Script struct {
	Name    string
	Labels  map[string]string
	Engines []string  // one named "engine" by default
	Start   time.Time // 2026-01-02 03:04:05 UTC by default

	// Each engine finishes Concurrency requests in each step.
	Steps       int           // 20 by default
	Interval    time.Duration // between steps, 500 ms by default
	Concurrency int           // 4 by default
	Input       int           // tokens in each prompt, 1,000 by default
	Output      int           // tokens in each answer, 64 by default

	// These happen halfway.
	Preemptions, OOMKills int
	Restart               bool

	GPUs              int // 1 by default; -1 for none
	NoCgroup, NoLimit bool
	// Histograms is the number of further histograms. 20 make a summary as large as a real vLLM's.
	Histograms int

	// Marks holds the label of the phase that begins after a step. Phase is what --phase would be.
	Marks map[int]string
	Phase string
	// Results stores a client's result file that matches the work of Phase.
	Results bool

	Expect     delta.Expect
	ExitStatus int
	Killed     bool // the recorder dies after the last step, and leaves no summary

	// Page replaces the scripted /metrics. Step 0 is the before snapshot; "" is a failed scrape.
	Page func(engine string, step int) string
	// Edit may change any reading before it is stored.
	Edit func(step int, r *delta.Reading)
}

func (s *Script) fillIn() {
	if s.Engines == nil {
		s.Engines = []string{"engine"}
	}
	if s.Start.IsZero() {
		s.Start = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	}
	if s.Page == nil {
		s.Page = s.vllmPage
	}
	s.Steps, s.Interval, s.Concurrency = cmp.Or(s.Steps, 20), cmp.Or(s.Interval, 500*time.Millisecond), cmp.Or(s.Concurrency, 4)
	s.Input, s.Output, s.GPUs = cmp.Or(s.Input, 1000), cmp.Or(s.Output, 64), cmp.Or(s.GPUs, 1)
}

// Write records the cell under out, and returns its folder.
func Write(tb testing.TB, out string, s Script) (dir string) {
	tb.Helper()
	s.fillIn()
	dir = filepath.Join(out, s.Name)
	setup := s.setup()
	writer, err := evidence.Create(dir, evidence.Manifest{
		Setup: setup, Origin: evidence.Origin{UnixNano: s.Start.UnixNano()}, Engines: make([]evidence.EngineSource, len(s.Engines)),
	})
	r := recording{tb: tb, script: &s, writer: writer, accumulator: delta.NewAccumulator(setup)}
	r.must(err)
	defer writer.Close()
	for ; r.step <= s.Steps; r.step++ {
		r.sample()
		switch {
		case r.step == 0:
			r.add(delta.Reading{Log: &delta.LogReading{Engine: s.Engines[0], History: true, Lines: startupLog()}}, nil)
			r.add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStart}}, nil)
		case r.step == s.Steps && !s.Killed:
			r.finish(dir)
		}
		if label, ok := s.Marks[r.step]; ok && r.step < s.Steps {
			r.add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkPause}}, nil)
			r.add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkPhase, Label: label}}, nil)
		}
	}
	return dir
}

type recording struct {
	tb          testing.TB
	script      *Script
	writer      *evidence.Writer
	accumulator *delta.Accumulator
	parser      scrape.Parser
	step        int
}

func (r *recording) must(err error) {
	if err != nil {
		r.tb.Fatalf("writing the cell %q: %v", r.script.Name, err)
	}
}

func (r *recording) add(reading delta.Reading, body []byte) {
	reading.At = time.Duration(r.step) * r.script.Interval
	reading.UnixNano = r.script.Start.Add(reading.At).UnixNano()
	if r.script.Edit != nil {
		r.script.Edit(r.step, &reading)
	}
	r.must(r.writer.Write(reading, body))
	r.must(r.accumulator.Add(reading))
}

func (r *recording) sample() {
	s := r.script
	for _, engine := range s.Engines {
		body, attempt := []byte(s.Page(engine, r.step)), &delta.Scrape{Engine: engine, Round: r.step}
		if len(body) == 0 {
			attempt.Error = "connection refused"
		} else {
			var err error
			attempt.Page, err = r.parser.Parse(body)
			r.must(err)
		}
		r.add(delta.Reading{Scrape: attempt}, body)
	}
	if s.GPUs > 0 {
		r.add(delta.Reading{GPU: s.gpuReading(r.step)}, nil)
	}
	r.add(delta.Reading{Host: s.hostReading(r.step)}, nil)
}

func (r *recording) finish(dir string) {
	r.add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStop, Command: &delta.Command{Program: "bench", ExitStatus: r.script.ExitStatus}}}, nil)
	for _, engine := range r.script.Engines {
		r.add(delta.Reading{Log: &delta.LogReading{Engine: engine, Final: true}}, nil)
	}
	if r.script.Results {
		r.storeResults(dir)
	}
	r.add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkEnd}}, nil)
	r.must(r.writer.Finish(new(r.accumulator.Summary())))
}

func (r *recording) storeResults(dir string) {
	path := filepath.Join(r.tb.TempDir(), "client.jsonl")
	r.must(os.WriteFile(path, r.script.clientResults(), 0o600))
	stored, err := r.writer.StoreResults(path, results.MaxBytes)
	r.must(err)
	client, err := results.Read(filepath.Join(dir, stored), r.script.Name)
	r.must(err)
	client.File = stored
	r.add(delta.Reading{Client: client}, nil)
}
