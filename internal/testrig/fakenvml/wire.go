package fakenvml

import (
	"math"
	"sync/atomic"
)

// These types mirror c/state.h. A script that outgrows one of the arrays panics.

type wireState struct {
	sequence atomic.Uint64
	calls    [callCount]atomic.Uint64
	script   wireScript
}

type wireScript struct {
	driver      [32]byte
	faults      Faults
	deviceCount uint64
	devices     [32]wireDevice
}

type wireDevice struct {
	uuid, name                                                       [64]byte
	card                                                             int64
	index, slices, total, reserved, used, free, energy, clockReasons uint64
	faults                                                           Faults
	processCount, xidCount                                           uint64
	processes                                                        [8]wireProcess
	xids                                                             [128]wireXID
}

type wireProcess struct {
	pid, used uint64
	kind      Kind
	name      [40]byte
}

type wireXID struct{ code, instance uint64 }

// encoder keeps each card's errors in the order they were raised, over the card and its slices.
type encoder struct {
	raised map[string]int       // by device UUID
	queues map[string][]wireXID // by card UUID
}

func (e *encoder) encode(s Script) *wireScript {
	w := &wireScript{faults: s.Faults}
	setText(w.driver[:], s.Driver)
	for i, card := range s.Devices {
		place := int64(w.deviceCount)
		wired := w.add(card, -1, i)
		e.enqueue(card, card, math.MaxUint32)
		for j, slice := range card.Slices {
			w.add(slice, place, j)
			e.enqueue(card, slice, uint64(j)+1)
		}
		for _, xid := range e.queues[card.UUID] {
			wired.xids[wired.xidCount] = xid
			wired.xidCount++
		}
	}
	return w
}

func (e *encoder) enqueue(card, source Device, instance uint64) {
	for _, code := range source.XIDs[min(e.raised[source.UUID], len(source.XIDs)):] {
		e.queues[card.UUID] = append(e.queues[card.UUID], wireXID{code, instance})
	}
	e.raised[source.UUID] = len(source.XIDs)
}

func (w *wireScript) add(d Device, card int64, index int) *wireDevice {
	wired := &w.devices[w.deviceCount]
	w.deviceCount++
	*wired = wireDevice{
		card: card, index: uint64(index), slices: uint64(len(d.Slices)),
		total: d.Total, reserved: d.Reserved, used: d.Used, free: d.Total - min(d.Total, d.Reserved+d.Used),
		energy: d.EnergyMillijoules, clockReasons: d.ClockReasons, faults: d.Faults, processCount: uint64(len(d.Processes)),
	}
	if d.Free != nil {
		wired.free = *d.Free
	}
	setText(wired.uuid[:], d.UUID)
	setText(wired.name[:], d.Name)
	for i, p := range d.Processes {
		wired.processes[i] = wireProcess{pid: uint64(p.PID), used: p.Used, kind: p.Kind}
		setText(wired.processes[i].name[:], p.Name)
	}
	return wired
}

func setText(field []byte, text string) { copy(field[:len(field)-1], text) }
