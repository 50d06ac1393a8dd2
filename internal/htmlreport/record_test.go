package htmlreport

import (
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/timeline"
)

// record writes a scripted cell as the recorder would: ten GPU and host samples
// to a step, each a little different, and a mark for each phase, at its step.
func record(tb testing.TB, out string, script cells.Script, phases map[int]string) (dir string) {
	tb.Helper()
	const samplesPerStep = 10
	source := cells.Write(tb, tb.TempDir(), script)
	manifest, err := evidence.ReadManifest(source)
	must(tb, err)
	setup := &manifest.Setup
	step := setup.LongestInterval
	setup.GPU.Interval, setup.Host.Interval = step/samplesPerStep, step/samplesPerStep
	dir = filepath.Join(out, script.Name)
	writer, err := evidence.Create(dir, manifest)
	must(tb, err)
	defer writer.Close()

	accumulator, random := delta.NewAccumulator(*setup), rand.New(rand.NewPCG(1, 2))
	fold := timeline.NewFold(*setup, accumulator.Levels)
	add := func(r delta.Reading, body []byte) {
		r.Took = time.Duration(20_000 + random.IntN(50_000))
		must(tb, writer.Write(r, body))
		must(tb, accumulator.Add(r))
		fold.Add(r)
	}
	must(tb, evidence.Replay(source, manifest, func(r delta.Reading, body []byte) error {
		add(r, body)
		at, mark := int(r.At/step), r.Mark != nil && r.Mark.Kind == delta.MarkStart
		if label, ok := phases[at]; ok && (mark || at > 0 && r.Host != nil) {
			add(delta.Reading{At: r.At, Mark: &delta.Mark{Kind: delta.MarkPhase, Label: label}}, nil)
		}
		for i := 1; i < samplesPerStep && (r.GPU != nil || r.Host != nil) && at < script.Steps; i++ {
			pause := setup.Host.Interval + time.Duration(random.IntN(100_000))
			r.At, r.UnixNano = r.At+pause, r.UnixNano+int64(pause)
			add(jitter(r, random), nil)
		}
		return nil
	}))
	must(tb, fold.Timeline().Store(dir))
	must(tb, writer.Finish(new(accumulator.Summary())))
	return dir
}

// jitter turns a full reading into one of memory alone, a little off.
func jitter(r delta.Reading, random *rand.Rand) delta.Reading {
	if r.GPU != nil {
		devices := r.GPU.Devices
		r.GPU = &delta.GPUReading{}
		for _, d := range devices {
			more := random.Uint64N(32) << 21
			r.GPU.Devices = append(r.GPU.Devices, delta.GPUSample{Memory: &delta.GPUUsage{Used: d.Memory.Used + more, Free: d.Memory.Free - more}})
		}
		return r
	}
	more, cgroups := random.Int64N(4096)<<12, r.Host.Cgroups
	r.Host = &delta.HostReading{Available: new(*r.Host.Available - more)}
	for _, c := range cgroups {
		r.Host.Cgroups = append(r.Host.Cgroups, delta.CgroupReading{Current: c.Current + more, Kills: c.Kills})
	}
	return r
}
