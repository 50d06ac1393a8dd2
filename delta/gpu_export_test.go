package delta

import "time"

// GPUFold opens the fold to the external tests, which may import gpu.
type GPUFold struct{ fold *gpuFold }

func NewGPUFold(setup GPUSetup) GPUFold { return GPUFold{newGPUFold(setup)} }

func (f GPUFold) Add(at time.Duration, r *GPUReading) (failed bool) {
	f.fold.add(at, r)
	return r != nil && r.failed()
}

func (f GPUFold) Stop()                                      { f.fold.stop() }
func (f GPUFold) Memory(uuids ...string) Observed[GPUMemory] { return f.fold.memory(uuids) }
func (f GPUFold) Energy(uuids ...string) Figure {
	return f.fold.energy(uuids, loadWindow{visible: true})
}
func (f GPUFold) Findings() []Finding { return f.fold.findings() }
