package timeline

import "cellmeter/internal/evidence"

// loadHosts lays the hosts of a merged cell over each other, each from the start of its own work.
func loadHosts(dir string) (Timeline, error) {
	parts, err := evidence.Parts(dir)
	if err != nil {
		return Timeline{}, err
	}
	all := Timeline{Format: format}
	for _, part := range parts {
		host, err := Load(part.Dir)
		if err != nil {
			return Timeline{}, err
		}
		// All were sent the same marks, though one may have missed some.
		if all.End = max(all.End, host.End); len(host.Phases) > len(all.Phases) {
			all.Phases = host.Phases
		}
		for _, s := range host.Series {
			s.Name, s.Engines = part.Prefix+s.Name, ownEngines(part, s.Engines)
			all.Series = append(all.Series, s)
		}
		for _, e := range host.Events {
			e.Engines = ownEngines(part, e.Engines)
			all.Events = append(all.Events, e)
		}
	}
	return all, nil
}

// ownEngines gives engines the summary's names. What is no known engine's is still the host's, so it goes to all of those.
func ownEngines(part evidence.Part, engines []string) (named []string) {
	if len(engines) == 0 {
		engines = part.Engines
	}
	for _, name := range engines {
		named = append(named, part.Prefix+name)
	}
	return named
}
