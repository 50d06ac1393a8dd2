package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cellmeter/delta"
)

// Open starts the driver and selects the devices. The only error is a selection that names a device
// which is not there; any other trouble gives a Monitor whose setup tells of it.
func Open(o Options) (*Monitor, error) {
	m := &Monitor{options: o}
	if o.Selection.mode == noDevices {
		m.setup.Unavailable = "GPUs were left out with --gpu none"
		return m, nil
	}
	m.session = &session{}
	cards, err := m.session.start(o)
	if err != nil {
		m.setup.Unavailable = err.Error()
		m.Close()
		return m, nil
	}
	m.setup.Driver = m.session.version
	if err := m.choose(cards); err != nil {
		m.Close()
		return nil, err
	}
	if len(m.devices) == 0 {
		m.setup.Unavailable = strings.Join(slices.Concat(m.setup.Unreachable, m.setup.Notes), "; ")
		m.Close()
		return m, nil
	}
	for _, d := range m.devices {
		m.setup.Devices = append(m.setup.Devices, d.describe())
	}
	m.setup.Notes = append(m.setup.Notes, m.watch()...)
	return m, nil
}

// Resume monitors the devices of an earlier setup again, found by UUID whatever their indices are now.
// One that is gone keeps its place, and its samples say so.
func Resume(setup delta.GPUSetup, o Options) *Monitor {
	m := &Monitor{options: o, setup: setup}
	if len(setup.Devices) == 0 {
		return m
	}
	m.session = &session{}
	cards, err := m.session.start(o)
	present := devicesOf(cards)
	for _, want := range setup.Devices {
		if i := slices.IndexFunc(present, func(d device) bool { return d.describe().UUID == want.UUID }); i >= 0 {
			m.devices = append(m.devices, present[i])
			continue
		}
		why := err
		if want.Index >= 0 && want.Index < len(cards) {
			why = cards[want.Index].err
		}
		m.devices = append(m.devices, absentDevice{want, cmp.Or(why, errors.New("the driver no longer lists it"))})
	}
	m.watch()
	return m
}

// watch readies the devices for reading and returns notes on what cannot be seen, each said once.
func (m *Monitor) watch() (notes []string) {
	devices := m.devices
	m.lanes = m.session.calls.lanes(len(devices), m.options.timeout())
	affected := map[string][]string{}
	for i, watched := range ask(m.lanes, func(i int) ([]string, error) { return devices[i].watch(), nil }) {
		if watched.err != nil {
			watched.value = []string{"XID errors may be missed: " + watched.err.Error()}
		}
		for _, note := range watched.value {
			if affected[note] == nil {
				notes = append(notes, note)
			}
			affected[note] = append(affected[note], devices[i].describe().String())
		}
	}
	for i, note := range notes {
		notes[i] = fmt.Sprintf("%s: %s", strings.Join(affected[note], ", "), note)
	}
	return notes
}

func devicesOf(cards []card) (devices []device) {
	for _, c := range cards {
		devices = append(devices, c.devices...)
	}
	return devices
}
