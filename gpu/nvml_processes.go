//go:build linux && cgo

package gpu

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"cellmeter/delta"
)

// processes lists the device's compute, graphics and MPS processes, each once and by pid.
func (d *nvmlDevice) processes() ([]delta.GPUProcess, error) {
	compute, err := get(d.library, symComputeProcesses, d.own.GetComputeRunningProcesses)
	if err != nil {
		return nil, err
	}
	// Many devices have neither of these kinds, and say so with an error.
	graphics, _ := get(d.library, symGraphicsProcesses, d.own.GetGraphicsRunningProcesses)
	clients, _ := get(d.library, symMPSProcesses, d.own.GetMPSComputeRunningProcesses)
	if len(clients) > 0 {
		compute = slices.DeleteFunc(compute, d.isMPSServer)
	}
	var processes []delta.GPUProcess
	for _, info := range slices.Concat(compute, graphics, clients) {
		process := delta.GPUProcess{PID: int(info.Pid)}
		if info.UsedGpuMemory != math.MaxUint64 { // NVML_VALUE_NOT_AVAILABLE
			process.UsedBytes = &info.UsedGpuMemory
		}
		processes = append(processes, process)
	}
	slices.SortStableFunc(processes, func(a, b delta.GPUProcess) int { return cmp.Compare(a.PID, b.PID) })
	return slices.CompactFunc(processes, func(a, b delta.GPUProcess) bool { return a.PID == b.PID }), nil
}

// The MPS server only does its clients' work, so it is no stranger on their GPU.
func (d *nvmlDevice) isMPSServer(p nvml.ProcessInfo) bool {
	name, _ := get(d.library, symProcessName, func() (string, nvml.Return) { return d.api.SystemGetProcessName(int(p.Pid)) })
	return strings.HasSuffix(name, "nvidia-cuda-mps-server")
}
