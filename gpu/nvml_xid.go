//go:build linux && cgo

package gpu

import (
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const (
	// The GPU instance of an event that concerns no single MIG slice.
	wholeCard = math.MaxUint32
	// A storm of errors must not hold a reading up. The rest wait for the next one.
	xidsPerReading = 64
)

// watchXIDs gives the device its own event set, so that a lost card spoils no other's.
func (d *nvmlDevice) watchXIDs() error {
	if !d.has(symEventsWait) {
		return callError{symEventsWait, nvml.ERROR_FUNCTION_NOT_FOUND}
	}
	set, err := get(d.library, symEventsCreate, d.api.EventSetCreate)
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.eventSets = append(d.eventSets, set)
	d.mu.Unlock()
	// Slices cannot be registered, so they listen to their card.
	err = d.do(symEventsRegister, func() nvml.Return { return d.card.RegisterEvents(nvml.EventTypeXidCriticalError, set) })
	if err == nil {
		d.events = set
	}
	return err
}

// drainXIDs returns the errors that the driver has queued, without waiting for any.
func (d *nvmlDevice) drainXIDs() (xids []uint64) {
	if d.events == nil {
		return nil
	}
	for range xidsPerReading {
		event, err := get(d.library, symEventsWait, func() (nvml.EventData, nvml.Return) { return d.events.Wait(0) })
		if err != nil {
			break
		}
		if d.instance == wholeCard || event.GpuInstanceId == wholeCard || event.GpuInstanceId == d.instance {
			xids = append(xids, event.EventData)
		}
	}
	return xids
}
