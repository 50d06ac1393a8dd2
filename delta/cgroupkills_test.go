package delta_test

import (
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig/fakecgroup"
)

func TestKillSeenBeforeTheCgroupIsRemoved(t *testing.T) {
	cgroup := fakecgroup.New(t)
	cgroup.Use(hostGiB, 0)
	cgroup.Kill()
	cgroup.Kill()
	cell := beginHostCell(t, true, hostTarget("e", cgroup))
	cgroup.Kill()
	cell.pass(10)
	cell.wantKills("e", "measured 1")
	cgroup.Remove()
	cell.pass(10)
	cell.end()
	cell.wantKills("e", "estimated 1 from 1")
	cell.wantMemory("e", "estimated last=1 peak=1 limit=null anonymous=1 cache=0")
	cell.wantFindings(delta.CgroupGone)
}

func TestCgroupLostWithNoWitness(t *testing.T) {
	for name, lose := range map[string]func(*fakecgroup.Cgroup){
		"removed":   (*fakecgroup.Cgroup).Remove,
		"recreated": func(c *fakecgroup.Cgroup) { c.Remove(); c.Create() },
	} {
		t.Run(name, func(t *testing.T) {
			inBothHostModes(t, func(t *testing.T, sampled bool) {
				cgroup := fakecgroup.New(t)
				cell := beginHostCell(t, sampled, hostTarget("e", cgroup))
				lose(cgroup)
				cell.pass(3)
				cell.end()
				cell.wantKills("e", "not_collected")
				cell.wantFindings(delta.CgroupGone)
			})
		})
	}
}

func TestRestartedCgroupIsFollowed(t *testing.T) {
	inBothHostModes(t, func(t *testing.T, sampled bool) {
		cgroup := fakecgroup.New(t).Child("engine")
		cgroup.Spike(50 * hostGiB)
		cgroup.Kill()
		cell := beginHostCell(t, sampled, hostTarget("e", cgroup))
		cgroup.Kill()
		cgroup.Remove()
		cell.pass(2)
		cgroup.Create()
		cgroup.Spike(9 * hostGiB)
		cgroup.Use(2*hostGiB, 0)
		cgroup.Kill()
		cell.pass(20)
		cell.end()
		cell.wantKills("e", "measured 2")
		cell.wantMemory("e", "estimated last=2 peak=9 limit=null anonymous=2 cache=0")
	})
}

func TestParentDecidesWithoutBlamingSiblings(t *testing.T) {
	type family struct {
		*hostCell
		slice, engine, sibling *fakecgroup.Cgroup
	}
	for name, test := range map[string]struct {
		happen             func(family)
		sampled, snapshots string
	}{
		"the engine stops": {
			func(f family) { f.engine.Remove() },
			"measured 0", "measured 0"},
		"the engine is killed": {
			func(f family) { f.engine.Kill(); f.engine.Remove() },
			"measured 1", "estimated 1 from 0 to 1"},
		"the engine is killed and restarts at once": {
			func(f family) { f.engine.Kill(); f.engine.Remove(); f.engine.Create() },
			"measured 1", "estimated 1 from 0 to 1"},
		"a sibling dies and the engine lives": {
			func(f family) { f.sibling.Kill(); f.sibling.Remove() },
			"measured 0", "measured 0"},
		"a sibling survives a kill as the engine stops": {
			func(f family) { f.sibling.Kill(); f.engine.Remove() },
			"measured 0", "measured 0"},
		"a new sibling survives a kill as the engine stops": {
			func(f family) { f.slice.Child("new").Kill(); f.engine.Remove() },
			"measured 0", "measured 0"},
		"the parent's own process dies as the engine stops": {
			func(f family) {
				f.slice.Kill()
				f.slice.Write("memory.events.local", "oom_kill 1\n")
				f.engine.Remove()
			},
			"measured 0", "measured 0"},
		"a sibling dies, and later the engine stops": {
			func(f family) { f.sibling.Kill(); f.sibling.Remove(); f.pass(2); f.engine.Remove() },
			"measured 0", "not_collected"},
		"the engine stops, and later a sibling dies": {
			func(f family) { f.engine.Remove(); f.pass(30); f.sibling.Kill(); f.sibling.Remove() },
			"measured 0", "not_collected"},
		"both go at once, with one kill": {
			func(f family) { f.sibling.Kill(); f.sibling.Remove(); f.engine.Remove() },
			"not_collected", "not_collected"},
		"the parent goes too": {
			func(f family) { f.engine.Kill(); f.slice.Remove() },
			"not_collected", "not_collected"},
		"the parent is made again": {
			func(f family) { f.engine.Kill(); f.slice.Remove(); f.slice.Create(); f.engine.Create() },
			"not_collected", "not_collected"},
	} {
		t.Run(name, func(t *testing.T) {
			inBothHostModes(t, func(t *testing.T, sampled bool) {
				slice := fakecgroup.New(t)
				slice.Write("memory.events.local", "oom_kill 0\n")
				engine, sibling := slice.Child("engine"), slice.Child("sibling")
				sibling.Kill() // before the cell
				cell := beginHostCell(t, sampled, hostTarget("e", engine))
				cell.pass(5)
				test.happen(family{cell, slice, engine, sibling})
				cell.pass(40)
				cell.end()
				cell.wantKills("e", map[bool]string{true: test.sampled, false: test.snapshots}[sampled])
			})
		})
	}
}

func TestCgroupWithoutAKillCount(t *testing.T) {
	cgroup := fakecgroup.New(t)
	cgroup.Write("memory.events", "low 0\n")
	cell := beginHostCell(t, true, hostTarget("e", cgroup))
	cell.end()
	cell.wantKills("e", "not_collected")
	cgroup.Write("memory.events", "oom_kill 7\n")
	cell.end()
	cell.wantKills("e", "not_collected") // the 7 may be from before the cell
}
