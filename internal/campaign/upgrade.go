package campaign

import (
	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// upgradeSummary derives an older release's cell again, so that a campaign has one definition of each figure.
func upgradeSummary(dir string, stored *delta.Summary) *delta.Summary {
	derived, err := evidence.Derive(dir)
	// Damaged streams are read as far as they go, which would give a shorter cell.
	if err == nil && countSamples(derived) == countSamples(stored) {
		derived.Evidence = stored.Evidence
		return derived
	}
	if stored.Derivation < 2 {
		boundDurationFigures(&stored.Metrics, stored.Engines)
		for i := range stored.Phases {
			boundDurationFigures(&stored.Phases[i].Metrics, stored.Phases[i].Engines)
		}
	}
	return stored
}

func countSamples(s *delta.Summary) (total int) {
	for _, source := range s.Sampling {
		total += source.Samples + source.Failures
	}
	return total
}

// boundDurationFigures turns the figures that derivation 1 took over the whole duration into bounds on those over the load window.
func boundDurationFigures(m *delta.Metrics, engines map[string]delta.EngineSummary) {
	const reason = "an older release took it over the whole duration, and the evidence to derive it again is missing or damaged"
	for _, f := range []*delta.Figure{&m.RequestRate, &m.GenerationRate, &m.GPUEnergyJoules} {
		if f.Value == nil {
			continue
		}
		isMeasured := f.Status == delta.Measured
		*f = delta.Figure{Status: delta.Estimated, Reason: reason, Source: f.Source, Value: f.Value}
		if isMeasured && f == &m.GPUEnergyJoules {
			f.Max = f.Value
		} else if isMeasured {
			f.Min = f.Value
		}
	}
	for name, engine := range engines {
		boundDurationFigures(&engine.Metrics, nil)
		engines[name] = engine
	}
}
