//go:build linux && cgo

package delta_test

import (
	"math"
	"testing"

	"cellmeter/delta"
	"cellmeter/gpu"
	fake "cellmeter/internal/testrig/fakenvml"
)

func TestGPUThrottlingIsNotIdlenessOrASetting(t *testing.T) {
	c := beginGPUCell(t, fake.Cards(1))
	check := func(masks ...uint64) {
		for _, mask := range masks {
			c.change(0, func(d *fake.Device) { d.ClockReasons = mask })
			c.read(gpu.Detail, 1)
		}
	}
	check(1, 2, 1|4, 16, 256, 1024)
	c.wantFindings()
	check(4)
	c.wantFindings("throttled: by its power cap in 1 of 8 checks")
	check(64, 0)
	c.wantFindings("throttled: by temperature and its power cap in 2 of 10 checks")
}

func TestGPUErrorsAreCountedOnceAndOutliveTheCard(t *testing.T) {
	cards := fake.Cards(2)
	cards[0].XIDs = []uint64{48} // before the cell
	c := beginGPUCell(t, cards)
	c.change(1, func(d *fake.Device) { d.XIDs = []uint64{31, 31} })
	c.read(gpu.Detail, 2)
	c.change(1, func(d *fake.Device) { d.XIDs, d.Faults = append(d.XIDs, 79), fake.Always(fake.GPULost) })
	c.end()
	c.wantFindings("gpu_error: XID 31 (memory page fault) 2 times, XID 79 (fallen off the bus).", "gpu_lost: GPU 1")
}

func TestGPUSharing(t *testing.T) {
	engine := fake.Process{PID: 10, Used: fake.GiB}
	stranger := fake.Process{PID: 500, Used: 2 * fake.GiB}
	for name, test := range map[string]struct {
		first, second []fake.Process
		want          []string
	}{
		"stranger":       {[]fake.Process{stranger, engine}, nil, []string{"gpu_shared: GPU 0 was also used by pid 500 (2.0 GiB), outside"}},
		"graphics":       {[]fake.Process{engine, {PID: 501, Used: math.MaxUint64, Kind: fake.Graphics}}, nil, []string{"gpu_shared: pid 501, outside"}},
		"crowd":          {[]fake.Process{engine, {PID: 501}, {PID: 502}, {PID: 503}, {PID: 504}, {PID: 505}}, nil, []string{"gpu_shared: pid 504 (0 B) and more"}},
		"cannot be told": {[]fake.Process{engine, {PID: 5000}}, nil, nil},
		"on another GPU": {[]fake.Process{engine}, []fake.Process{stranger}, nil},
		"MPS server":     {[]fake.Process{{PID: 10, Kind: fake.MPS}, {PID: 500, Name: "/usr/bin/nvidia-cuda-mps-server"}}, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			cards := fake.Cards(2)
			cards[0].Processes, cards[1].Processes = []fake.Process{engine}, test.second
			c := beginGPUCell(t, cards, func(o *gpu.Options) { o.Selection, _ = gpu.ParseSelection("all") })
			c.change(0, func(d *fake.Device) { d.Processes = test.first })
			c.read(gpu.Memory, 10)
			c.end()
			c.wantFindings(test.want...)
			status, reason := delta.Measured, ""
			if test.want != nil {
				status, reason = delta.Estimated, "another process"
			}
			c.wantBasis(c.Memory().Basis, status, reason)
			c.wantBasis(c.Energy().Basis, status, reason)
		})
	}
}
