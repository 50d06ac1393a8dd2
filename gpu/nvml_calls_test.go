//go:build linux && cgo

package gpu

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// BenchmarkRealDriver times each NVML call that a reading makes, on GPU 0. Run it alone: a process keeps the first library that it loads.
func BenchmarkRealDriver(b *testing.B) {
	driver, err := startDriver("")
	if err != nil {
		b.Skip(err)
	}
	defer driver.shutdown()
	devices, err := driver.openCard(0)
	if err != nil {
		b.Skip(err)
	}
	d := devices[0].(*nvmlDevice)
	if unsupported := d.watch(); len(unsupported) > 0 {
		b.Log(unsupported)
	}
	listProcesses := func(s symbol, list func() ([]nvml.ProcessInfo, nvml.Return)) func() error {
		return func() error { _, err := get(d.library, s, list); return err }
	}
	for _, call := range []struct {
		name string
		run  func() error
	}{
		{"memory", func() error { _, _, err := d.memory(); return err }},
		{"energy", func() error { _, err := d.energy(); return err }},
		{"clock_reasons", func() error { _, err := d.clockReasons(); return err }},
		{"xid_events", func() error { d.drainXIDs(); return nil }},
		{"compute_processes", listProcesses(symComputeProcesses, d.own.GetComputeRunningProcesses)},
		{"graphics_processes", listProcesses(symGraphicsProcesses, d.own.GetGraphicsRunningProcesses)},
		{"mps_processes", listProcesses(symMPSProcesses, d.own.GetMPSComputeRunningProcesses)},
	} {
		b.Run(call.name, func(b *testing.B) {
			for b.Loop() {
				if err := call.run(); err != nil {
					b.Skip(err)
				}
			}
		})
	}
}
