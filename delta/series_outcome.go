package delta

import (
	"cmp"
	"maps"
	"sync"
)

// seriesOutcome is what an engine's own series came to over a span, by their keys.
type seriesOutcome struct {
	deltas     map[string]Number
	inexact    map[string]Inexact
	histograms map[string]distribution
	gauges     map[string]gauge
}

func (e *engineFold) seriesOutcome(d detail, w *window) seriesOutcome {
	if d == noSeries {
		return seriesOutcome{}
	}
	o := seriesOutcome{map[string]Number{}, map[string]Inexact{}, map[string]distribution{}, map[string]gauge{}}
	if d == allSeries {
		o.deltas = make(map[string]Number, len(e.table.tracks))
	}
	doubt := e.doubt()
	for _, t := range e.table.tracks {
		switch {
		case t.kind.cumulative() && t.everRead:
			gain, inexact := t.gain(doubt)
			if inexact != nil {
				o.inexact[t.series.Key] = *inexact
			}
			if d == allSeries || inexact != nil || gain != (Number{}) {
				o.deltas[t.series.Key] = gain
			}
		case t.gauge.samples > 0 && d == allSeries:
			o.gauges[t.series.Key] = t.gauge.finish(w)
		}
	}
	for _, f := range e.table.families {
		if len(f.buckets) > 0 && d == allSeries {
			o.histograms[f.key()] = f.distribution(doubt)
		}
	}
	return o
}

func (o seriesOutcome) then(later seriesOutcome) seriesOutcome {
	both := seriesOutcome{
		deltas:     merged(o.deltas, later.deltas, Number.Add),
		inexact:    merged(o.inexact, later.inexact, func(a, _ Inexact) Inexact { return a }),
		histograms: merged(o.histograms, later.histograms, distribution.plus),
		gauges:     merged(o.gauges, later.gauges, gauge.then),
	}
	add := func(a, b *Number) *Number {
		if a == nil || b == nil {
			return nil
		}
		return new(a.Add(*b))
	}
	for key := range both.inexact {
		a, b := o.bounds(key), later.bounds(key)
		why := cmp.Or(a.Why, b.Why)
		if why == DoubtRounded {
			why = cmp.Or(b.Why, why)
		}
		both.inexact[key] = Inexact{why, add(a.Min, b.Min), add(a.Max, b.Max)}
	}
	return both
}

func (o seriesOutcome) bounds(key string) Inexact {
	if inexact, ok := o.inexact[key]; ok {
		return inexact
	}
	exact := o.deltas[key]
	return Inexact{Min: &exact, Max: &exact}
}

// merged returns a new map with the entries of both, joined where they share a key.
func merged[K comparable, V any](a, b map[K]V, join func(V, V) V) map[K]V {
	both := make(map[K]V, max(len(a), len(b)))
	maps.Copy(both, a)
	for key, value := range b {
		if earlier, ok := both[key]; ok {
			value = join(earlier, value)
		}
		both[key] = value
	}
	return both
}

func (o seriesOutcome) summary() EngineSummary {
	s := EngineSummary{NativeCounterDeltas: o.deltas, Inexact: o.inexact, Histograms: map[string]Histogram{}, Gauges: map[string]GaugeStats{}}
	// The percentiles of a long cell are most of the time that its end takes.
	var estimates sync.WaitGroup
	var storing sync.Mutex
	for key, d := range o.histograms {
		describe := func() {
			h := d.histogram()
			storing.Lock()
			defer storing.Unlock()
			s.Histograms[key] = h
		}
		if d.estimator != nil {
			estimates.Go(describe)
		} else {
			describe()
		}
	}
	defer estimates.Wait()
	for key, g := range o.gauges {
		s.Gauges[key] = g.summary()
	}
	return s
}
