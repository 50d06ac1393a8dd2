package gpu

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cellmeter/delta"
)

// choose applies the selection to the cards that were found.
func (m *Monitor) choose(cards []card) error {
	present := devicesOf(cards)
	broken := slices.DeleteFunc(slices.Clone(cards), func(c card) bool { return c.err == nil })
	idle := m.locateEngines(present)
	switch mode := m.options.Selection.mode; {
	case mode == listedDevices:
		return m.chooseListed(present, broken)
	case mode == engineDevices && m.setup.EnginesLocated:
		m.devices = slices.DeleteFunc(present, func(d device) bool { return idle[d.describe().UUID] })
	default:
		m.devices = present
		if mode == engineDevices && len(present) > 0 {
			m.setup.Notes = append(m.setup.Notes, "all GPUs are monitored, because "+m.whyNotLocated()+"; --gpu narrows them")
		}
	}
	for _, c := range broken {
		if errors.Is(c.err, errDenied) {
			m.setup.Notes = append(m.setup.Notes, c.problem())
		} else { // an engine may be on it, for all that can be seen
			m.setup.Unreachable = append(m.setup.Unreachable, c.problem())
		}
	}
	return nil
}

// locateEngines records where each engine has a process, and returns the UUIDs of the devices seen to have none.
func (m *Monitor) locateEngines(devices []device) (idle map[string]bool) {
	if m.options.Owner == nil {
		return nil
	}
	idle = map[string]bool{}
	used := map[string][]string{}
	list := func(i int) ([]delta.GPUProcess, error) { return devices[i].processes() }
	for i, listed := range askOnce(&m.session.calls, len(devices), m.options.timeout(), list) {
		info := devices[i].describe()
		if listed.err != nil {
			m.setup.Notes = append(m.setup.Notes, fmt.Sprintf("%s: who uses it cannot be told: %v", info, listed.err))
			continue
		}
		idle[info.UUID] = true
		m.options.attribute(listed.value)
		for _, p := range listed.value {
			if p.Engine != "" && !slices.Contains(used[p.Engine], info.UUID) {
				used[p.Engine] = append(used[p.Engine], info.UUID)
				idle[info.UUID] = false
			}
		}
	}
	if len(used) > 0 {
		m.setup.EngineDevices = used
		m.setup.EnginesLocated = len(m.enginesNotLocated()) == 0
	}
	return idle
}

func (m *Monitor) enginesNotLocated() []string {
	return slices.DeleteFunc(slices.Clone(m.options.Engines), func(name string) bool { return m.setup.EngineDevices[name] != nil })
}

func (m *Monitor) whyNotLocated() string {
	if missing := m.enginesNotLocated(); m.options.Owner != nil && len(missing) > 0 {
		return "no process of " + strings.Join(missing, ", ") + " was found on any"
	}
	return "the engine's processes are not known"
}

func (m *Monitor) chooseListed(present []device, broken []card) error {
	wanted, unreachable := map[string]bool{}, map[int]bool{}
	for _, name := range m.options.Selection.names {
		matches := map[string]bool{}
		for _, d := range present {
			if uuid := name.match(d.describe()); uuid != "" {
				matches[uuid], wanted[d.describe().UUID] = true, true
			}
		}
		if len(matches) > 1 {
			return fmt.Errorf("%s is the start of several UUIDs: %s", name, inventory(present))
		}
		accounted := len(matches) == 1
		for _, c := range broken {
			if len(matches) == 0 && name.mayBeOn(c.index) {
				unreachable[c.index], accounted = true, true
			}
		}
		if !accounted {
			return fmt.Errorf("there is no GPU %s: %s", name, inventory(present))
		}
	}
	for _, c := range broken {
		if unreachable[c.index] {
			m.setup.Unreachable = append(m.setup.Unreachable, c.problem())
		}
	}
	m.devices = slices.DeleteFunc(present, func(d device) bool { return !wanted[d.describe().UUID] })
	return nil
}

func inventory(devices []device) string {
	if len(devices) == 0 {
		return "none could be opened"
	}
	names := make([]string, len(devices))
	for i, d := range devices {
		names[i] = fmt.Sprintf("%s (%s)", d.describe(), d.describe().UUID)
	}
	return "this machine has " + strings.Join(names, ", ")
}
