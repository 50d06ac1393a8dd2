package timeline_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/timeline"
)

func TestMergedCellHasEachHostsSeriesAndEvents(t *testing.T) {
	dir, engines := t.TempDir(), []string{"engine"}
	hosts := filepath.Dir(evidence.HostDir(dir, "a"))
	a, err := timeline.Load(cells.Write(t, hosts, cells.Script{Name: "a"}))
	if err != nil {
		t.Fatal(err)
	}
	cells.Write(t, hosts, cells.Script{Name: "b", Steps: 30, Preemptions: 2})
	fleet := delta.Fleet{Hosts: []delta.FleetHost{{Name: "a", Engines: engines}, {Name: "b", Engines: engines}, {Name: "c", Engines: engines, Lost: "gone"}}}
	if _, err := evidence.Merge(dir).Finish(fleet); err != nil {
		t.Fatal(err)
	}
	all, err := timeline.Load(dir)
	if err != nil || len(all.Series) != 2*len(a.Series) || all.End != 15_000 {
		t.Fatalf("%d series up to %d ms: %v", len(all.Series), all.End, err)
	}
	for _, s := range all.Series {
		if host, _, _ := strings.Cut(s.Name, "/"); !slices.Equal(s.Engines, []string{host + "/engine"}) {
			t.Errorf("%s of %s is of %q", s.Measure, s.Name, s.Engines)
		}
	}
	if len(all.Events) != 1 || !slices.Equal(all.Events[0].Engines, []string{"b/engine"}) {
		t.Errorf("events: %+v", all.Events)
	}
}
