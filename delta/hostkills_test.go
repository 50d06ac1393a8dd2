package delta

import (
	"testing"
	"time"
)

func TestWitnessesOfARemovedCgroup(t *testing.T) {
	const path = "/lab.slice/engine.service"
	said := func(kinds ...UnitEventKind) (events []UnitEvent) {
		for _, kind := range kinds {
			events = append(events, UnitEvent{At: 101 * time.Second, Kind: kind})
		}
		return events
	}
	for name, test := range map[string]struct {
		machineKills int64
		victims      []string
		unit         []UnitEvent
		rebooted     bool
		want         string
	}{
		"no kill on the machine":       {want: "measured 0"},
		"a kill somewhere":             {machineKills: 1, want: "not_collected"},
		"the log names the cgroup":     {machineKills: 2, victims: []string{"/other", path + "/worker"}, want: "measured 1"},
		"the log names a sibling":      {machineKills: 1, victims: []string{path + "2"}, want: "measured 0"},
		"the log's kill was earlier":   {machineKills: 1, victims: []string{path, "/other"}, want: "measured 0"},
		"the log is rate limited":      {machineKills: 3, victims: []string{path, "", "/other"}, want: "estimated 1 from 1 to 2"},
		"the log names nobody":         {machineKills: 1, victims: []string{""}, want: "not_collected"},
		"the journal notes a kill":     {machineKills: 1, unit: said(UnitKernelKill, UnitOOMResult), want: "measured 1"},
		"the unit went on after it":    {machineKills: 2, unit: said(UnitKernelKill, UnitOtherEnd), want: "estimated 1 from 1 to 2"},
		"the unit ended otherwise":     {machineKills: 1, unit: said(UnitOtherEnd), want: "measured 0"},
		"only the result":              {machineKills: 1, unit: said(UnitOOMResult), want: "measured 1"},
		"the result, among many kills": {machineKills: 4, unit: said(UnitOOMResult), want: "estimated 1 from 1 to 4"},
		"a result from before":         {unit: []UnitEvent{{At: 99 * time.Second, Kind: UnitOOMResult}}, want: "measured 0"},
		"systemd-oomd":                 {unit: said(UnitOomdKill, UnitOOMResult), want: "measured 1"},
		"systemd-oomd, by the result":  {unit: said(UnitOOMResult), want: "measured 1"},
		"a reboot":                     {rebooted: true, unit: said(UnitOtherEnd), want: "not_collected"},
	} {
		t.Run(name, func(t *testing.T) {
			fold := newHostFold(HostSetup{Cgroups: []CgroupSetup{{Dir: "/cg" + path, Path: path, Version: 2, Engines: []string{"e"}}}})
			alive := CgroupReading{Inode: 7, Current: 1, Kills: new(int64(0))}
			fold.add(0, &HostReading{
				Snapshot: &HostSnapshot{BootID: "a", Monotonic: 100 * time.Second, KernelKills: new(int64(40))},
				Cgroups:  []CgroupReading{alive},
			})
			last := &HostReading{
				Snapshot: &HostSnapshot{BootID: "a", Monotonic: 110 * time.Second, KernelKills: new(40 + test.machineKills), Victims: test.victims},
				Cgroups:  []CgroupReading{{Gone: true, Unit: test.unit}},
			}
			if test.rebooted {
				last.Snapshot.BootID, last.Cgroups[0] = "b", alive // the same inode again
			}
			fold.add(10*time.Second, last)
			if kills := fold.kills("e"); killsInBrief(kills) != test.want {
				t.Errorf("got %s (%s), want %s", killsInBrief(kills), kills.Reason, test.want)
			}
		})
	}
}

func TestHostFoldOfKernelOnlyFigures(t *testing.T) {
	fold := newHostFold(HostSetup{Cgroups: []CgroupSetup{{Dir: "/cg", Version: 2, Engines: []string{"e"}}}})
	for i, step := range []struct{ available, recentPeak, oomd int64 }{{90, 800, 3}, {40, 300, 3}, {70, 200, 4}} {
		fold.add(time.Duration(i), &HostReading{Available: &step.available, Snapshot: &HostSnapshot{}, Cgroups: []CgroupReading{{
			Inode: 7, Current: 100, Peak: new(int64(900)), RecentPeak: &step.recentPeak,
			Kills: new(int64(0)), Detail: &CgroupDetail{OomdKills: step.oomd},
		}}})
	}
	memory := fold.memory("e")
	if got := memory.Observation; memory.Status != Measured || *got.CgroupPeakBytes != 300 || *got.HostAvailableBytes != 40 {
		t.Errorf("got %s, peak %d, available %d; want the exact 300 from within the cell, and 40", memory.Status, *got.CgroupPeakBytes, *got.HostAvailableBytes)
	}
	if got := killsInBrief(fold.kills("e")); got != "measured 1" {
		t.Errorf("one kill by systemd-oomd: got %s", got)
	}
}
