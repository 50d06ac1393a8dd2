package timeline

import (
	"cmp"
	"path"
	"slices"
	"time"

	"cellmeter/delta"
)

// gpuFold follows the memory of one device.
type gpuFold struct{ used, usable *track }

func (f *Fold) newGPU(device delta.GPUDevice, setup delta.Setup) gpuFold {
	var engines []string
	for _, engine := range setup.Engines {
		// An engine that was found on no device may be on any.
		if uuids, found := setup.GPU.EngineDevices[engine.Name]; !found || slices.Contains(uuids, device.UUID) {
			engines = append(engines, engine.Name)
		}
	}
	patience := patienceFor(setup.GPU.Interval)
	return gpuFold{f.newTrack(GPUUsed, device.String(), engines, patience), f.newTrack(GPUUsable, device.String(), engines, patience)}
}

func (g gpuFold) add(at time.Duration, sample *delta.GPUSample) {
	if sample == nil || sample.Memory == nil {
		g.used.miss()
		g.usable.miss()
		return
	}
	g.used.add(at, float64(sample.Memory.Used))
	g.usable.add(at, float64(sample.Memory.Used+sample.Memory.Free))
}

// cgroupFold follows the memory and the OOM kills of one cgroup.
type cgroupFold struct {
	used, limit    *track
	kills, removal *tally

	read, gone   bool
	id           delta.CgroupID
	kernel, oomd *int64 // the latest kill counts
}

func (f *Fold) newCgroup(setup delta.CgroupSetup, interval time.Duration) *cgroupFold {
	name, patience := cmp.Or(setup.Unit, path.Base(setup.Dir)), patienceFor(interval)
	return &cgroupFold{
		used: f.newTrack(CgroupUsed, name, setup.Engines, patience), limit: f.newTrack(CgroupLimit, name, setup.Engines, patience),
		kills: f.newTally(HostOOM, setup.Engines), removal: f.newTally(CgroupGone, setup.Engines),
	}
}

func (c *cgroupFold) add(at time.Duration, r *delta.CgroupReading) {
	unread := r == nil || r.Gone || r.Error != ""
	removed := r != nil && c.read && !c.gone && (r.Gone || !unread && r.CgroupID != c.id)
	if removed {
		c.removal.add(at, 1)
		c.gone, c.kernel, c.oomd = true, new(int64(0)), new(int64(0)) // its successor counts from 0
	}
	if unread || removed {
		c.used.miss()
		c.limit.miss()
	}
	if unread {
		return
	}
	c.read, c.gone, c.id = true, false, r.CgroupID
	c.used.add(at, float64(r.Current))
	c.kernel = c.countKills(at, c.kernel, r.Kills)
	if r.Detail == nil {
		return
	}
	c.oomd = c.countKills(at, c.oomd, &r.Detail.OomdKills)
	if r.Detail.LimitUnknown || len(r.Detail.Limits) == 0 {
		c.limit.miss()
		return
	}
	tightest := slices.MinFunc(r.Detail.Limits, func(a, b delta.CgroupLimit) int { return cmp.Compare(a.Bytes, b.Bytes) })
	c.limit.add(at, float64(tightest.Bytes))
}

// countKills notes the rise from before to now, and returns the count to compare the next with.
func (c *cgroupFold) countKills(at time.Duration, before, now *int64) *int64 {
	if now == nil {
		return before
	}
	if before != nil && *now > *before {
		c.kills.add(at, float64(*now-*before))
	}
	return new(*now)
}
