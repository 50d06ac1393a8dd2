package delta

import (
	"slices"
	"strings"
)

// findings gathers each host's own, and those that only show over all hosts.
func (m *merge) findings(checked []Expectation, selected Metrics) []Finding {
	found := []Finding{}
	for _, h := range m.hosts {
		found = append(found, h.findings()...)
	}
	for i, twin := range m.twins {
		name := m.all.setup.Engines[i].Name
		if twin >= 0 && !slices.ContainsFunc(found, func(f Finding) bool { return f.Code == DuplicateEngine && f.Engine == name }) {
			f := finding(DuplicateEngine, "%s: it is the same engine as %s, and the totals count it once. Let one daemon watch each engine.", name, m.all.setup.Engines[twin].Name)
			f.Engine = name
			found = append(found, f)
		}
	}
	// Only the client may have seen these.
	for _, result := range (&Metrics{RefusedRequests: selected.RefusedRequests, FailedRequests: selected.FailedRequests}).results() {
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Code == result.Code }) {
			found = append(found, result)
		}
	}
	found = append(found, slices.Concat(m.all.clientFindings(), mismatches(checked))...)
	order := Codes()
	slices.SortStableFunc(found, func(x, y Finding) int { return slices.Index(order, x.Code) - slices.Index(order, y.Code) })
	return found
}

func (h *member) findings() (found []Finding) {
	if h.Lost != "" {
		for _, e := range h.Readings.setup.Engines {
			f := finding(EngineLost, "%s: the host %s was lost, so the totals leave it out. Its daemon may still hold the cell: %s", h.qualify(e.Name), h.Name, h.Lost)
			f.Engine = h.qualify(e.Name)
			found = append(found, f)
		}
		return found
	}
	for _, f := range h.own.Findings {
		subject := h.Name
		if f.Engine != "" {
			f.Message, subject = strings.TrimPrefix(f.Message, f.Engine+": "), h.qualify(f.Engine)
			f.Engine = subject
		}
		f.Message = subject + ": " + f.Message
		found = append(found, f)
	}
	if h.MissedMark != "" {
		found = append(found, finding(Mismatch, "%s: the mark %q was not confirmed, so this host's phases may not line up with the others'. Its daemon was down or out of reach.", h.Name, h.MissedMark))
	}
	return found
}

func (m *merge) hasTwins() bool { return slices.Max(m.twins) >= 0 }

// twinsAcrossHosts gives, for each engine, the index of an earlier one that is the same engine, or -1.
func twinsAcrossHosts(engines []*engineFold, owners []*member) []int {
	twins := slices.Repeat([]int{-1}, len(engines))
	for i, e := range engines {
		for j, earlier := range engines[:i] {
			a, b := owners[j], owners[i]
			if a.Lost == "" && b.Lost == "" && (a == b && sameEngine(earlier, e) || a != b && sameEngineFromAfar(*earlier, *e, a.machine == b.machine)) {
				twins[i] = j
				break
			}
		}
	}
	return twins
}

// sameEngineFromAfar is sameEngine for two hosts. There an equal address is only
// a hint, since each host has its own localhost: the pages must agree too.
func sameEngineFromAfar(a, b engineFold, sameMachine bool) bool {
	endpoint := a.setup.Endpoint
	loopback := strings.HasPrefix(endpoint, "127.") || strings.HasPrefix(endpoint, "[::1]") || strings.HasPrefix(endpoint, "localhost")
	hinted := endpoint != "" && endpoint == b.setup.Endpoint && (sameMachine || !loopback)
	if hinted && (a.lost || b.lost) {
		return true
	}
	a.setup.Endpoint, b.setup.Endpoint = "", ""
	if hinted && a.watch.header == b.watch.header {
		a.watch.header, b.watch.header = endpoint, endpoint // stands in for the proof that a start header gives
	}
	return sameEngine(&a, &b)
}
