package delta

import "strings"

// machineKills holds what the first and the latest snapshot say about the whole machine.
type machineKills struct {
	readings    int
	first, last *HostSnapshot
	current     bool // the latest reading was a snapshot
	rebooted    bool
}

// add takes a reading's snapshot part, which may be nil, and reports whether the machine has just rebooted.
func (m *machineKills) add(snapshot *HostSnapshot) (rebooted bool) {
	if m.readings++; m.readings == 1 {
		m.first = snapshot
	}
	if m.current = snapshot != nil; !m.current {
		return false
	}
	rebooted = m.last != nil && m.last.BootID != snapshot.BootID
	m.last, m.rebooted = snapshot, m.rebooted || rebooted
	return rebooted
}

func (m *machineKills) spansCell() bool { return m.first != nil && m.current && !m.rebooted }

// kills counts the kernel's OOM kills anywhere on the machine.
func (m *machineKills) kills() (n int64, known bool) {
	if !m.spansCell() || m.first.KernelKills == nil || m.last.KernelKills == nil {
		return 0, false
	}
	return max(*m.last.KernelKills-*m.first.KernelKills, 0), true
}

// victims counts the kills that the kernel log places inside and outside the cgroup at path.
func (m *machineKills) victims(path string) (inside, outside int64) {
	kills, known := m.kills()
	if !known || path == "" {
		return 0, 0
	}
	all := m.last.Victims
	for _, victim := range all[max(int64(len(all))-kills, 0):] {
		switch {
		case victim == "":
		case strings.HasPrefix(victim+"/", strings.TrimSuffix(path, "/")+"/"):
			inside++
		default:
			outside++
		}
	}
	return inside, outside
}

// within counts, by kind, the events that came after the first snapshot.
func (m *machineKills) within(events []UnitEvent) map[UnitEventKind]int64 {
	counts := map[UnitEventKind]int64{}
	for _, event := range events {
		// The want of bad news proves nothing unless it covers the whole cell.
		if m.first != nil && !m.rebooted && event.At > m.first.Monotonic && (m.current || event.Kind != UnitOtherEnd) {
			counts[event.Kind]++
		}
	}
	return counts
}
