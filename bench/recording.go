package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// scrapeOnly are the flags that leave cellmeter the job that a scraper has.
var scrapeOnly = []string{"--gpu", "none", "--cgroup", "none", "--host-interval", "off"}

// recording is a `cellmeter run` around a command that idles until it is told to stop.
type recording struct {
	*metered
	pid   int
	dir   string
	stdin io.Closer
}

// record returns once the cell has begun.
func (b *bench) record(env []string, flags ...string) *recording {
	out := b.TempDir()
	args := append(append([]string{"run", "cell", "--out", out}, flags...), "--", "sh", "-c", "echo $PPID; read stop; true")
	r := &recording{metered: b.metered(args...), dir: filepath.Join(out, "cell")}
	r.Env = append(os.Environ(), env...)
	stdout, err := r.StdoutPipe()
	b.must(err)
	r.stdin, err = r.StdinPipe()
	b.must(err)
	b.must(r.Start())
	b.Cleanup(func() {
		r.stdin.Close()
		_ = r.Wait() // only a measurement that failed has not waited yet
	})
	if _, err := fmt.Fscanln(stdout, &r.pid); err != nil {
		r.wait()
		b.Fatalf("the cell did not begin: %v", err)
	}
	return r
}

// finish ends the cell, which must be valid and have no failed samples.
func (r *recording) finish() (cost, delta.Summary) {
	r.stdin.Close()
	used := r.wait()
	text, err := os.ReadFile(filepath.Join(r.dir, evidence.SummaryFile))
	r.bench.must(err)
	var summary delta.Summary
	r.bench.must(json.Unmarshal(text, &summary))
	for source, sampling := range summary.Sampling {
		if sampling.Failures > 0 {
			r.bench.Fatalf("%d samples of %s failed:\n%s", sampling.Failures, source, &r.messages)
		}
	}
	if !summary.Valid {
		r.bench.Fatalf("the cell is invalid:\n%s", &r.messages)
	}
	return used, summary
}

func code(words []string) string { return "`" + strings.Join(words, " ") + "`" }

// engineScrapes returns how many scrapes the cell of one unnamed engine holds.
func engineScrapes(summary delta.Summary) int { return summary.Sampling["engine/engine"].Samples }
