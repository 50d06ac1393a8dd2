//go:build linux && cgo

package gpu

import (
	"fmt"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"cellmeter/delta"
)

type nvmlDriver struct {
	*library
	mu        sync.Mutex
	eventSets []nvml.EventSet
}

func startDriver(path string) (driver, error) {
	lib, err := loadLibrary(path)
	if err != nil {
		return nil, err
	}
	lib.starting.Lock()
	defer lib.starting.Unlock()
	if err := lib.do(symInit, lib.api.Init); err != nil {
		return nil, err
	}
	return &nvmlDriver{library: lib}, nil
}

func (n *nvmlDriver) describe() (version string, cards int, err error) {
	version, _ = get(n.library, symDriverVersion, n.api.SystemGetDriverVersion)
	cards, err = get(n.library, symCount, n.api.DeviceGetCount)
	return version, cards, err
}

func (n *nvmlDriver) shutdown() {
	for _, set := range n.eventSets {
		_ = n.do(symEventsFree, set.Free)
	}
	_ = n.do(symShutdown, n.api.Shutdown)
}

func (n *nvmlDriver) openCard(index int) ([]device, error) {
	handle, err := get(n.library, symHandle, func() (nvml.Device, nvml.Return) { return n.api.DeviceGetHandleByIndex(index) })
	if err != nil {
		return nil, err
	}
	whole, err := n.identify(handle, handle, delta.GPUDevice{Index: index})
	if err != nil {
		return nil, err
	}
	parts, err := n.slicesOf(whole)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		parts = []*nvmlDevice{whole}
	}
	devices := make([]device, len(parts))
	for i, d := range parts {
		d.probe()
		devices[i] = d
	}
	return devices, nil
}

func (n *nvmlDriver) identify(handle, card nvml.Device, info delta.GPUDevice) (d *nvmlDevice, err error) {
	if info.UUID, err = get(n.library, symUUID, handle.GetUUID); unsupported(err) {
		info.UUID = fmt.Sprintf("unknown (%s)", info) // its place is all that tells it from the others
	} else if err != nil {
		return nil, err
	}
	info.Name, _ = get(n.library, symName, handle.GetName)
	return &nvmlDevice{nvmlDriver: n, info: info, own: handle, card: card, instance: wholeCard}, nil
}

// slicesOf returns a card's MIG slices. Their own handles need no privileges, unlike the card's.
func (n *nvmlDriver) slicesOf(whole *nvmlDevice) (parts []*nvmlDevice, _ error) {
	card := whole.card
	mode, err := get(n.library, symMigMode, func() (int, nvml.Return) {
		current, _, code := card.GetMigMode()
		return current, code
	})
	if err != nil || mode != nvml.DEVICE_MIG_ENABLE {
		return nil, nil // most cards have no MIG, and say so with an error
	}
	places, err := get(n.library, symMigCount, card.GetMaxMigDeviceCount)
	if err != nil {
		return nil, err
	}
	for i := range places {
		handle, err := get(n.library, symMigHandle, func() (nvml.Device, nvml.Return) { return card.GetMigDeviceHandleByIndex(i) })
		if hasCode(err, nvml.ERROR_NOT_FOUND, nvml.ERROR_NO_PERMISSION) {
			continue // an empty place, or another container's slice
		} else if err != nil {
			return nil, err
		}
		part, err := n.identify(handle, card, delta.GPUDevice{Index: whole.info.Index, Slice: &delta.GPUSlice{Index: i, CardUUID: whole.info.UUID}})
		if err != nil {
			return nil, err
		}
		if instance, err := get(n.library, symMigInstance, handle.GetGpuInstanceId); err == nil {
			part.instance = uint32(instance)
		}
		parts = append(parts, part)
	}
	return parts, nil
}
