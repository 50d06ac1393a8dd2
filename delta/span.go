package delta

import (
	"math"
	"slices"
	"time"
)

const never = time.Duration(math.MaxInt64)

// span folds the readings of an unbroken stretch of time: the whole cell, or one visit to a phase.
type span struct {
	setup       *Setup
	engines     []*engineFold
	joint       jointLoad
	gpu         *gpuFold
	host        *hostFold
	window      window
	latest      time.Duration
	completions []completionLevel

	gpuSampling, hostSampling samplingFold
}

func newSpan(setup *Setup) *span {
	return &span{setup: setup, gpu: newGPUFold(setup.GPU), host: newHostFold(setup.Host), window: window{start: never, stop: never}}
}

// add folds a reading. For a scrape or a log, engine is the index of the one that it names.
func (s *span) add(r Reading, engine int) {
	s.latest = max(s.latest, r.At)
	switch {
	case r.Scrape != nil:
		e := s.engines[engine]
		e.add(r, &s.window)
		if !e.lost && e.underLoad && len(s.engines) > 1 {
			s.joint.add(r.Scrape.Round, e.load)
		}
		if !e.lost && s.window.start != never {
			s.window.load = s.findLoadWindow(false)
			s.trackCompletions(r)
		}
	case r.Log != nil:
		s.engines[engine].log.add(r)
	case r.GPU != nil:
		s.gpu.add(r.At, r.GPU)
		s.gpu.trimEnergy(s.window.load)
		s.gpuSampling.add(r, r.GPU.failed())
	case r.Host != nil:
		s.host.add(r.At, r.Host)
		s.hostSampling.add(r, r.Host.failed())
	}
}

// stop ends the work. What follows is settling.
func (s *span) stop(at time.Duration) {
	if s.window.stop == never {
		s.window.stop = at
		s.gpu.stop()
	}
}

// outcome is what a span came to. Those of two spans can be added.
type outcome struct {
	elapsed time.Duration // without settling
	load    loadTime
	timing  spanTiming // unset in a sum
	engines []engineOutcome
	joint   load
	machine machineFigures
}

type engineOutcome struct {
	tally   tally
	machine machineFigures // unset when the cell has one engine
	series  seriesOutcome
}

// detail says how much of an engine's own series an outcome holds.
type detail int

const (
	noSeries detail = iota
	movedSeries
	allSeries
)

func (s *span) outcome(d detail) outcome {
	w, stop := s.window, min(s.window.stop, s.latest)
	w.load = s.findLoadWindow(true)
	o := outcome{joint: s.joint.peak, machine: s.machine("", nil, w.load), load: w.load.measure(stop)}
	if w.start != never {
		o.elapsed, o.timing = max(stop-w.start, 0), spanTiming{slices.Clone(s.completions), w.load}
	}
	for _, e := range s.engines {
		own := engineOutcome{tally: e.tally(&w), series: e.seriesOutcome(d, &w)}
		if len(s.engines) > 1 {
			own.machine = s.machine(e.setup.Name, s.setup.GPU.EngineDevices[e.setup.Name], w.load)
		}
		o.engines = append(o.engines, own)
	}
	return o
}

// machine returns the GPU and host figures of one engine, or of all when engine is "".
func (s *span) machine(engine string, devices []string, load loadWindow) machineFigures {
	m := machineFigures{
		gpuMemory: s.gpu.memory(devices), energy: s.gpu.energy(devices, load), spanEnergy: s.gpu.energy(devices, loadWindow{visible: true}),
		hostMemory: s.host.memory(engine), kills: s.host.kills(engine),
	}
	if s.gpuSampling.stalled(s.setup.GPU.Interval) {
		m.gpuMemory.Basis = m.gpuMemory.weakened(Estimated, peakWithGap)
	}
	if s.hostSampling.stalled(s.setup.Host.Interval) {
		m.hostMemory.Basis = m.hostMemory.weakened(Estimated, peakWithGap)
	}
	return m
}

// then returns the outcome of o and a later span together. It changes neither.
func (o outcome) then(later outcome) outcome {
	both := outcome{elapsed: o.elapsed + later.elapsed, load: o.load.add(later.load), machine: o.machine.then(later.machine)}
	// A span with no load has its whole energy, which is no part of another's load window.
	keepLoadedEnergy := func(total *machineFigures, a, b machineFigures) {
		if o.load.max > 0 && later.load.max == 0 {
			total.energy = a.energy
		} else if o.load.max == 0 && later.load.max > 0 {
			total.energy = b.energy
		}
	}
	keepLoadedEnergy(&both.machine, o.machine, later.machine)
	both.joint.raise(o.joint)
	both.joint.raise(later.joint)
	for i, e := range o.engines {
		next := later.engines[i]
		own := engineOutcome{tally: e.tally.then(next.tally), series: e.series.then(next.series)}
		if len(o.engines) > 1 {
			own.machine = e.machine.then(next.machine)
			keepLoadedEnergy(&own.machine, e.machine, next.machine)
		}
		both.engines = append(both.engines, own)
	}
	return both
}
