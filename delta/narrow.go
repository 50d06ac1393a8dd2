package delta

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Narrow returns the summary with the figures of one phase in place of the
// whole cell's, and reports whether the cell has that phase. "" is the whole cell.
func (s *Summary) Narrow(label string) (*Summary, bool) {
	i := slices.IndexFunc(s.Phases, func(p Phase) bool { return p.Label == label })
	if i < 0 {
		return s, label == ""
	}
	phase, narrow := s.Phases[i], *s
	narrow.Phase, narrow.DurationSeconds, narrow.Metrics, narrow.Engines = label, phase.DurationSeconds, phase.Metrics, maps.Clone(phase.Engines)
	if label != s.Phase {
		narrow.Expectations = nil
	}
	narrow.Metrics = phase.Metrics.filledIn("the client's results are not about this phase")
	if !phase.Sparse {
		return &narrow, true
	}
	leftOut := fmt.Sprintf("a cell keeps this for its first %d phases and for its --phase", fullPhases)
	narrow.Metrics = phase.Metrics.filledIn(leftOut)
	for name, engine := range narrow.Engines {
		if engine.Metrics = engine.Metrics.filledIn(leftOut); len(s.Engines) == 1 {
			engine.Metrics = narrow.Metrics
		}
		deltas := map[string]Number{}
		for key := range s.Engines[name].NativeCounterDeltas {
			deltas[key] = engine.NativeCounterDeltas[key]
		}
		engine.NativeCounterDeltas = deltas
		narrow.Engines[name] = engine
	}
	return &narrow, true
}

// filledIn gives each figure that a phase left out a status and a reason.
func (m Metrics) filledIn(reason string) Metrics {
	left := reflect.ValueOf(notCollected(reason))
	fields := reflect.ValueOf(&m).Elem()
	for _, field := range reflect.VisibleFields(fields.Type()) {
		if value := fields.FieldByIndex(field.Index); !field.Anonymous && value.Kind() == reflect.Struct && value.IsZero() {
			if basis := value.FieldByName("Basis"); basis.IsValid() {
				basis.Set(left)
			}
		}
	}
	return m
}
