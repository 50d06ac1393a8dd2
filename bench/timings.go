package main

import (
	"slices"
	"strings"
	"time"
)

// timings holds the times of whole processes, by name, in the order of their first run.
type timings struct {
	bench     *bench
	names     []string
	wall, cpu map[string][]time.Duration
}

func (b *bench) newTimings() *timings {
	return &timings{bench: b, wall: map[string][]time.Duration{}, cpu: map[string][]time.Duration{}}
}

// run times cellmeter, which must succeed. It exits with 3 after an invalid cell.
func (t *timings) run(name string, args ...string) {
	cmd := t.bench.command(t.bench.binary, args...)
	var messages strings.Builder
	cmd.Stderr = &messages
	start := time.Now()
	if err := cmd.Run(); err != nil {
		t.bench.Fatalf("%s: %v\n%s", cmd, err, &messages)
	}
	t.add(name, time.Since(start))
	t.cpu[name] = append(t.cpu[name], usedCPU(cmd))
}

func (t *timings) add(name string, wall time.Duration) {
	if t.wall[name] == nil {
		t.names = append(t.names, name)
	}
	t.wall[name] = append(t.wall[name], wall)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// live times once each command that reads engines.
func (t *timings) live(engines []string) {
	out := []string{"--out", t.bench.TempDir()}
	t.run("`doctor`", slices.Concat([]string{"doctor"}, engines)...)
	t.run("`run -- true`", slices.Concat([]string{"run", "around"}, out, engines, []string{"--", "true"})...)
	t.cell("cell", out, engines)
}

// cell times a begin, a mark and an end.
func (t *timings) cell(name string, flags, beginFlags []string) {
	t.run("`begin`", slices.Concat([]string{"begin", name}, flags, beginFlags)...)
	t.run("`mark`", slices.Concat([]string{"mark", name, "measured"}, flags)...)
	t.run("`end`", slices.Concat([]string{"end", name}, flags)...)
}

// reports times a report on the cells under dir in each format.
func (t *timings) reports(dir string, formats ...string) {
	for _, format := range formats {
		t.run("`report --format "+format+"`", "report", dir, "--format", format)
	}
}
