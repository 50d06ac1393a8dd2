package delta

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func (f *gpuFold) findings() []Finding {
	var found []Finding
	for _, why := range f.setup.Unreachable {
		found = append(found, finding(GPULost, "%s, so the GPU figures leave it out. Check it with nvidia-smi, or name the others with --gpu.", why))
	}
	for _, d := range f.devices {
		if d.throttle.slowed > 0 {
			found = append(found, d.throttle.finding(d.GPUDevice))
		}
		if len(d.xids) > 0 {
			found = append(found, xidFinding(d.GPUDevice, d.xids))
		}
		if d.outage.failures > 0 {
			found = append(found, d.outage.finding(d.GPUDevice))
		}
		if d.company.shared() {
			found = append(found, d.company.finding(d.GPUDevice))
		}
	}
	return found
}

// gpuOutage follows the readings in which a device failed.
type gpuOutage struct {
	failures int
	ongoing  bool
	since    time.Duration // when the latest outage began
	reason   string        // and why
}

func (o *gpuOutage) add(at time.Duration, s GPUSample) {
	switch {
	case s.Error != "":
		if !o.ongoing {
			o.ongoing, o.since, o.reason = true, at, s.Error
		}
		o.failures++
	case s.Memory != nil || s.EnergyMillijoules != nil: // an empty sample asked the device nothing
		o.ongoing = false
	}
}

func (o *gpuOutage) finding(d GPUDevice) Finding {
	const advice = "Look for a fault or a driver reload with nvidia-smi and in the kernel log."
	if o.ongoing {
		return finding(GPULost, "%s (%s) could not be read from %s on: %s. %s", d, d.UUID, o.since.Round(time.Millisecond), o.reason, advice)
	}
	return finding(GPULost, "%s (%s) failed in %s and then answered again: %s. %s", d, d.UUID, plural(o.failures, "sample"), o.reason, advice)
}

// Bits of NVML's clock reasons.
const (
	clocksIdle       = 0x01
	clocksPowerCap   = 0x04
	clocksHardware   = 0x08
	clocksThermal    = 0x20 | 0x40
	clocksPowerBrake = 0x80
)

// The other bits are settings, or the ordinary limits of boosting.
var throttleCauses = []struct {
	bits          uint64
	cause, advice string
}{
	{clocksThermal, "temperature", "check its cooling"},
	{clocksPowerBrake, "the power brake", "check the power supply"},
	{clocksHardware, "a hardware slowdown", "check its cooling and power supply"},
	{clocksPowerCap, "its power cap", "compare only cells run under the same power limit"},
}

type gpuThrottle struct {
	checks, slowed int
	reasons        uint64
}

func (t *gpuThrottle) add(mask *uint64) {
	if mask == nil {
		return
	}
	t.checks++
	reasons := *mask & (clocksPowerCap | clocksHardware | clocksThermal | clocksPowerBrake)
	if *mask&clocksIdle != 0 {
		reasons &^= clocksPowerCap // a cap on an idle card holds no work back
	}
	if reasons != 0 {
		t.slowed++
		t.reasons |= reasons
	}
}

func (t *gpuThrottle) finding(d GPUDevice) Finding {
	var causes, advice []string
	for _, c := range throttleCauses {
		if t.reasons&c.bits != 0 {
			causes, advice = append(causes, c.cause), append(advice, c.advice)
		}
	}
	return finding(Throttled, "%s was slowed by %s in %d of %s. Timings depend on it: %s.",
		d, strings.Join(causes, " and "), t.slowed, plural(t.checks, "check"), advice[0])
}

var xidMeanings = map[uint64]string{
	13: "graphics engine exception",
	31: "memory page fault",
	43: "stopped processing",
	48: "double-bit ECC error",
	74: "NVLink error",
	79: "fallen off the bus",
	94: "contained memory error",
	95: "uncontained memory error",
}

func xidFinding(d GPUDevice, counts map[uint64]int) Finding {
	var seen []string
	for _, xid := range slices.Sorted(maps.Keys(counts)) {
		text := fmt.Sprintf("XID %d", xid)
		if meaning, ok := xidMeanings[xid]; ok {
			text += " (" + meaning + ")"
		}
		if counts[xid] > 1 {
			text += fmt.Sprintf(" %d times", counts[xid])
		}
		seen = append(seen, text)
	}
	return finding(GPUError, "%s (%s) raised %s. A program or the card faulted: see the NVRM lines in the kernel log.", d, d.UUID, strings.Join(seen, ", "))
}

const strangersNamed = 4

// gpuCompany follows who else was on a device.
type gpuCompany struct {
	hostsEngine bool
	strangers   []GPUProcess // the first few
	more        bool
}

func (c *gpuCompany) add(processes []GPUProcess) {
	for _, p := range processes {
		switch {
		case p.Engine != "":
			c.hostsEngine = true
		case !p.Foreign, slices.ContainsFunc(c.strangers, func(s GPUProcess) bool { return s.PID == p.PID }):
		case len(c.strangers) < strangersNamed:
			c.strangers = append(c.strangers, p)
		default:
			c.more = true
		}
	}
}

func (c *gpuCompany) shared() bool { return c.hostsEngine && len(c.strangers) > 0 }

func (c *gpuCompany) finding(d GPUDevice) Finding {
	names := make([]string, len(c.strangers))
	for i, p := range c.strangers {
		names[i] = fmt.Sprintf("pid %d", p.PID)
		if p.UsedBytes != nil {
			names[i] += " (" + humanize.IBytes(*p.UsedBytes) + ")"
		}
	}
	list := strings.Join(names, ", ")
	if c.more {
		list += " and more"
	}
	return finding(GPUShared, "%s was also used by %s, outside this cell's engines. Its memory and energy include that use: stop it, or give the engine a GPU of its own.", d, list)
}
