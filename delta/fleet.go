package delta

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Fleet is a cell that several hosts recorded, each on its own. The client's
// claims are about all of them together, so no single host is told of them.
type Fleet struct {
	Cell    string            `json:"cell"`
	Labels  map[string]string `json:"labels,omitempty"`
	Expect  Expect            `json:"expect,omitzero"`
	Phase   string            `json:"phase,omitempty"`
	Command *Command          `json:"command,omitempty"`
	Hosts   []FleetHost       `json:"hosts"`

	Client *ClientReading `json:"-"`
	// ResultsPredate goes with Client: its file was last written before the cell began.
	ResultsPredate bool `json:"results_predate,omitempty"`
}

// FleetHost is one host of a Fleet.
type FleetHost struct {
	Name    string   `json:"name"`
	Engines []string `json:"engines"`
	// MissedMark is the first phase mark that did not reach the host.
	MissedMark string `json:"missed_mark,omitempty"`
	// Lost says why the host gave no readings.
	Lost string `json:"lost,omitempty"`
	// Readings is nil for a lost host.
	Readings *Accumulator `json:"-"`
}

// Summary merges the hosts, of which there is at least one, into one summary whose engines are named HOST/NAME.
func (f Fleet) Summary() Summary {
	m := newMerge(f)
	s := Summary{
		Schema: Schema, Derivation: Derivation, Cell: f.Cell, Labels: map[string]string{}, Phase: f.Phase, Command: f.Command,
		Phases: []Phase{}, Sampling: map[string]Sampling{}, Evidence: []EvidenceFile{},
	}
	maps.Copy(s.Labels, f.Labels)
	for _, h := range m.hosts {
		h.addRecordingTo(&s)
	}
	client := m.all.client.metrics()
	whole, checked := m.describe("")
	s.DurationSeconds, s.Expectations, s.Metrics, s.Engines = whole.DurationSeconds, checked, whole.Metrics, whole.Engines
	if s.Metrics.ClientMetrics = client; f.Phase == "" {
		s.Metrics = s.Metrics.withClient(m.all.client, client)
	}
	selected := s.Metrics
	for _, label := range m.labels() {
		part, checked := m.describe(label)
		if label == f.Phase {
			s.Expectations, part.Metrics = checked, part.Metrics.withClient(m.all.client, client)
			selected = part.Metrics
		}
		s.Phases = append(s.Phases, part)
	}
	if f.Client != nil {
		s.Notes = append(s.Notes, f.Client.Notes...)
	}
	s.Findings = m.findings(s.Expectations, selected)
	s.Valid = !slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Code.Invalidates() })
	return s
}

// merge holds the hosts of a fleet, and an accumulator that has all their engines and the client's claims.
type merge struct {
	hosts []*member
	all   *Accumulator
	twins []int // as Accumulator.twins, over all
}

// member is one host in a merge.
type member struct {
	FleetHost
	own     Summary // of its readings alone
	phases  map[string]Phase
	whole   outcome
	machine string // the same for hosts that share a kernel
}

func newMerge(f Fleet) *merge {
	m := &merge{all: NewAccumulator(Setup{Expect: f.Expect, Phase: f.Phase})}
	var owners []*member
	for _, host := range f.Hosts {
		h := newMember(host)
		for _, e := range h.Readings.cell.engines {
			renamed := *e
			renamed.setup.Name = h.qualify(e.setup.Name)
			m.all.index[renamed.setup.Name] = len(owners)
			m.all.setup.Engines, m.all.cell.engines = append(m.all.setup.Engines, renamed.setup), append(m.all.cell.engines, &renamed)
			owners = append(owners, h)
		}
		if h.Lost == "" {
			m.all.start.Kind = MarkStart
		}
		m.hosts = append(m.hosts, h)
	}
	m.twins = twinsAcrossHosts(m.all.cell.engines, owners)
	m.all.client, m.all.resultsPredate = m.withEngineNames(f.Client), f.ResultsPredate
	return m
}

func newMember(host FleetHost) *member {
	h := &member{FleetHost: host, phases: map[string]Phase{}}
	if h.Readings == nil {
		setup := Setup{Profiles: BuiltinProfiles()}
		for _, name := range h.Engines {
			setup.Engines = append(setup.Engines, EngineSetup{Name: name})
		}
		h.Readings, h.Lost = NewAccumulator(setup), cmp.Or(h.Lost, "it gave no readings")
		h.whole = h.unknown("its host was lost")
		return h
	}
	h.own, h.whole = h.Readings.Summary(), h.Readings.cell.outcome(noSeries)
	h.Lost, h.machine = "", cmp.Or(h.Readings.setup.Host.BootID, h.Name)
	for _, p := range h.own.Phases {
		h.phases[p.Label] = p
	}
	h.phases[""] = Phase{Metrics: h.own.Metrics, Engines: h.own.Engines}
	return h
}

func (h *member) qualify(name string) string { return h.Name + "/" + name }

// addRecordingTo adds when and how the host recorded.
func (h *member) addRecordingTo(s *Summary) {
	if at := h.own.StartedAt; at != nil && (s.StartedAt == nil || at.Before(*s.StartedAt)) {
		s.StartedAt = at
	}
	for _, note := range h.own.Notes {
		s.Notes = append(s.Notes, h.Name+": "+note)
	}
	for source, sampling := range h.own.Sampling {
		if engine, isEngine := strings.CutPrefix(source, "engine/"); isEngine {
			s.Sampling["engine/"+h.qualify(engine)] = sampling
		} else {
			s.Sampling[source+"/"+h.Name] = sampling
		}
	}
}

// labels lists the phases of all hosts, in the order that they began.
func (m *merge) labels() (labels []string) {
	seen := map[string]bool{}
	for _, h := range m.hosts {
		for i, p := range h.own.Phases {
			switch {
			case seen[p.Label]:
			case i == 0 && p.Label == UnmarkedPhase:
				labels = slices.Insert(labels, 0, p.Label)
			default:
				labels = append(labels, p.Label)
			}
			seen[p.Label] = true
		}
	}
	return labels
}

// withEngineNames lets results call a worker HOST/NAME, or either half where that fits one engine only.
func (m *merge) withEngineNames(client *ClientReading) *ClientReading {
	if client == nil || len(client.Workers) == 0 {
		return client
	}
	renamed := *client
	renamed.Workers = map[string]ClientTotals{}
	for worker, totals := range client.Workers {
		var fitting []string
		for _, e := range m.all.setup.Engines {
			if host, name, _ := strings.Cut(e.Name, "/"); worker == host || worker == name {
				fitting = append(fitting, e.Name)
			}
		}
		if len(fitting) == 1 {
			worker = fitting[0]
		}
		if earlier, twice := renamed.Workers[worker]; twice {
			totals = totals.plus(earlier)
		}
		renamed.Workers[worker] = totals
	}
	return &renamed
}

// With returns x with the totals that other gives in place of its own.
func (x Expect) With(other Expect) Expect { return x.with(other) }
