//go:build linux && cgo

package gpu

import (
	"fmt"
	"strings"
	"testing"
	"time"

	fake "cellmeter/internal/testrig/fakenvml"
)

func TestExplicitSelection(t *testing.T) {
	cards := fake.Cards(3)
	cards[2].Slices = []fake.Device{{UUID: "MIG-aa", Total: 1}, {UUID: "MIG-ab", Total: 1}}
	rig := fake.New(t, fake.Script{Devices: cards})
	check := func(text, want string) {
		t.Helper()
		var m *Monitor
		selection, err := ParseSelection(text)
		if err == nil {
			m, err = Open(Options{LibraryPath: rig.InProcess(), Selection: selection, Timeout: time.Minute})
		}
		got := fmt.Sprint("error: ", err)
		if err == nil {
			got = fmt.Sprint(m.Setup().Devices, m.Setup().Unreachable, m.Setup().Unavailable)
			m.Close()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("--gpu %q gave %q, want %q", text, got, want)
		}
	}
	check("all", "[GPU 0 GPU 1 GPU 2:0 GPU 2:1] []")
	check("none", "[] []GPUs were left out")
	check("1, 0,1", "[GPU 0 GPU 1]")
	check("2", "[GPU 2:0 GPU 2:1]")
	check(cards[2].UUID, "[GPU 2:0 GPU 2:1]")
	check("2:1,gpu-FA4E0001", "[GPU 1 GPU 2:1]")
	check("MIG-aa", "[GPU 2:0]")
	check("MIG-a", "error: MIG-a is the start of several")
	check("3", "error: there is no GPU 3: this machine has GPU 0 (GPU-fa4e0000")
	check("0:0", "error: there is no GPU 0:0")
	for _, bad := range []string{"-1", "0,", "0,all", "GPU-", "1.5", "cuda:0"} {
		check(bad, `error: "`)
	}

	rig.Update(func(s *fake.Script) { s.Devices[1].Faults[fake.Handle] = fake.GPULost })
	check("0", "[GPU 0] []")
	check("0,1", "[GPU 0] [GPU 1 could not be opened")
	check(cards[1].UUID, "[] [GPU 1 could not be opened")
	check("7", "error: there is no GPU 7")
}

func TestAutomaticSelection(t *testing.T) {
	cards := fake.Cards(4)
	for i := range cards {
		cards[i].UUID = fmt.Sprint("GPU-", i)
	}
	cards[0].Processes = []fake.Process{{PID: 9}}
	cards[1].Processes = []fake.Process{{PID: 1}, {PID: 1, Kind: fake.Graphics}, {PID: 3}}
	cards[3].Processes = []fake.Process{{PID: 1}, {PID: 2}}
	rig := fake.New(t, fake.Script{Devices: cards})
	owner := func(pid int) (string, bool) { return map[int]string{1: "a", 2: "b", 3: "a"}[pid], true }
	check := func(o Options, want string) {
		t.Helper()
		setup := open(t, rig, o).Setup()
		if got := fmt.Sprint(setup.Devices, setup.EngineDevices, setup.Notes); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	const all, used = "[GPU 0 GPU 1 GPU 2 GPU 3] ", "map[a:[GPU-1 GPU-3] b:[GPU-3]] "
	check(Options{Owner: owner, Engines: []string{"a", "b"}}, "[GPU 1 GPU 3] "+used+"[]")
	check(Options{Owner: owner, Engines: []string{"a", "b", "c"}}, all+used+"[all GPUs are monitored, because no process of c was")
	check(Options{Engines: []string{"a"}}, all+"map[] [all GPUs are monitored, because the engine's processes are not known")
	check(Options{Owner: func(int) (string, bool) { return "", false }, Engines: []string{"a"}}, all+"map[] [all GPUs")

	rig.Update(func(s *fake.Script) { s.Devices[2].Faults[fake.Processes] = fake.NoPermission })
	check(Options{Owner: owner, Engines: []string{"a", "b"}}, "[GPU 1 GPU 2 GPU 3] "+used+"[GPU 2: who uses it cannot be told")
}
