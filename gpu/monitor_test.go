//go:build linux && cgo

package gpu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	fake "cellmeter/internal/testrig/fakenvml"
)

func open(t testing.TB, rig *fake.Rig, o Options) *Monitor {
	t.Helper()
	if o.LibraryPath = rig.InProcess(); o.Timeout == 0 {
		o.Timeout = time.Minute
	}
	m, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func wantUnavailable(t *testing.T, m *Monitor, reason string) {
	t.Helper()
	if setup := m.Setup(); !strings.Contains(setup.Unavailable, reason) || setup.Devices != nil || m.Read(Snapshot) != nil {
		t.Errorf("setup is %+v, want no devices because %q", setup, reason)
	}
}

func TestEachDepthAsksOnlyForItsOwn(t *testing.T) {
	rig := fake.New(t, fake.Script{Devices: fake.Cards(1)})
	m := open(t, rig, Options{})
	count := func() [4]int {
		return [4]int{rig.Calls(fake.Memory), rig.Calls(fake.Energy), rig.Calls(fake.Clocks), rig.Calls(fake.Processes)}
	}
	for depth, want := range map[Depth][4]int{Memory: {1, 0, 0, 0}, Detail: {1, 1, 1, 0}, Snapshot: {1, 1, 1, 3}} {
		before := count()
		m.Read(depth)
		got := count()
		for i := range got {
			got[i] -= before[i]
		}
		if got != want {
			t.Errorf("depth %d made calls %v, want %v", depth, got, want)
		}
	}
	m.Close()
	m.Close()
	if rig.Calls(fake.Shutdown) != 1 || m.Read(Memory) != nil {
		t.Errorf("after Close: %d shutdowns, reading %v", rig.Calls(fake.Shutdown), m.Read(Memory))
	}
}

func TestHungDeviceIsLeftAloneUntilItAnswers(t *testing.T) {
	rig := fake.New(t, fake.Script{Devices: fake.Cards(1)})
	m := open(t, rig, Options{})
	before := rig.Calls(fake.Memory)
	rig.Update(func(s *fake.Script) { s.Faults[fake.Memory] = fake.Hang })
	m.lanes.timeout = time.Millisecond
	m.Read(Memory)
	eventually(t, "the call", func() bool { return rig.Calls(fake.Memory) > before })

	m.lanes.timeout = time.Hour // a reading that waited would now hang the test
	for range 20 {
		if s := m.Read(Snapshot).Devices[0]; s.Memory != nil || s.Error == "" {
			t.Fatalf("a hung device gave %+v", s)
		}
	}
	rig.Update(func(s *fake.Script) { s.Faults = fake.Faults{} })
	eventually(t, "the late answer", func() bool { return !m.lanes.busy[0].Load() })
	if made := rig.Calls(fake.Memory) - before; made != 1 {
		t.Errorf("%d calls were made, want only the hung one", made)
	}
	rig.Update(func(s *fake.Script) { s.Devices[0].Used = 7 })
	if s := m.Read(Memory).Devices[0]; s.Memory == nil || s.Memory.Used != 7 {
		t.Errorf("got %+v, want a fresh sample and not the late one", s)
	}
}

func TestHungStartIsAbandonedAndCleanedUpLater(t *testing.T) {
	rig := fake.New(t, fake.Script{Devices: fake.Cards(1), Faults: fake.Faults{fake.Init: fake.Hang}})
	for range 2 {
		wantUnavailable(t, open(t, rig, Options{Timeout: 10 * time.Millisecond}), "did not answer")
	}
	eventually(t, "Init", func() bool { return rig.Calls(fake.Init) > 0 })
	if rig.Calls(fake.Init) != 1 || rig.Calls(fake.Shutdown) != 0 {
		t.Errorf("%d starts and %d shutdowns during the hang", rig.Calls(fake.Init), rig.Calls(fake.Shutdown))
	}
	rig.Update(func(s *fake.Script) { s.Faults = fake.Faults{} })
	eventually(t, "both shutdowns", func() bool { return rig.Calls(fake.Shutdown) == 2 })
}

func TestCloseOutlastsAHungShutdown(t *testing.T) {
	rig := fake.New(t, fake.Script{Devices: fake.Cards(1), Faults: fake.Faults{fake.Shutdown: fake.Hang}})
	m := open(t, rig, Options{})
	m.options.Timeout = time.Millisecond
	m.Close()
	eventually(t, "the shutdown", func() bool { return rig.Calls(fake.Shutdown) == 1 })
}

func TestDriverTroubleIsAReasonAndNotAnError(t *testing.T) {
	for reason, script := range map[string]fake.Script{
		"differ in version": {Faults: fake.Faults{fake.Init: fake.VersionMismatch}},
		"NVML error 77":     {Faults: fake.Faults{fake.Init: 77}},
		"reports no GPU":    {},
		"no permission":     {Devices: fake.Cards(1), Faults: fake.Faults{fake.Handle: fake.NoPermission}},
	} {
		t.Run(reason, func(t *testing.T) { wantUnavailable(t, open(t, fake.New(t, script), Options{}), reason) })
	}
}

func TestLibraryThatCannotBeLoaded(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "damaged"), []byte("text"), 0o644); err != nil {
		t.Fatal(err)
	}
	selection, _ := ParseSelection("3")
	for name, reason := range map[string]string{"damaged": "could not be loaded", "absent": "absent was not found"} {
		m, err := Open(Options{LibraryPath: filepath.Join(dir, name), Selection: selection, Timeout: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		wantUnavailable(t, m, reason)
	}
}

// BenchmarkRead measures this package and the binding. The fake library's calls cost next to nothing.
func BenchmarkRead(b *testing.B) {
	cards := fake.Cards(8)
	for i := range cards {
		cards[i].Processes = []fake.Process{{PID: 100 + i, Used: fake.GiB}}
	}
	m := open(b, fake.New(b, fake.Script{Devices: cards}), Options{})
	for depth, name := range []string{"Memory", "Detail", "Snapshot"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if m.Read(Depth(depth)).Devices[7].Memory == nil {
					b.Fatal("no sample")
				}
			}
		})
	}
}
