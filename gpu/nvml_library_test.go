//go:build linux && cgo

package gpu

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	fake "cellmeter/internal/testrig/fakenvml"
)

const readerVariable = "CELLMETER_TEST_GPU_READER"

// A process binds each function once, so each incomplete library is read by a new one.
func TestMain(m *testing.M) {
	if os.Getenv(readerVariable) == "" {
		os.Exit(m.Run())
	}
	monitor, err := Open(Options{Timeout: time.Minute, Owner: func(int) (string, bool) { return "", true }})
	if err != nil {
		panic(err)
	}
	text, _ := json.Marshal([]any{monitor.Setup(), monitor.Read(Snapshot)})
	monitor.Close()
	fmt.Println(string(text))
}

func TestDriverThatLacksFunctions(t *testing.T) {
	for without, want := range map[symbol]string{
		symInit:            `"unavailable":"nvmlInit: the driver lacks this function"`,
		symCount:           `"unavailable":"nvmlDeviceGetCount: the driver lacks`,
		symHandle:          `"unavailable":"GPU 0 could not be opened: nvmlDeviceGetHandleByIndex: the driver lacks`,
		symUUID:            `"uuid":"unknown (GPU 0)"`,
		symMigMode:         `{"index":1,"uuid":"GPU-`,
		symMigCount:        `"unreachable":["GPU 1 could not be opened: nvmlDeviceGetMaxMigDeviceCount`,
		symMigHandle:       `"unreachable":["GPU 1 could not be opened: nvmlDeviceGetMigDeviceHandleByIndex`,
		symMemoryV2:        `"memory":{"used":1610612736,"free":84288733184,"with_reserved":true}`,
		"*MemoryInfo*":     `"no_memory":"nvmlDeviceGetMemoryInfo_v2: the driver lacks`,
		symEnergy:          `"no_energy":"nvmlDeviceGetTotalEnergyConsumption: the driver lacks`,
		symClockEvents:     `"clock_reasons":4`,
		"*Reasons":         `GPU 0, GPU 1:0: throttling cannot be seen`,
		"*Processes*":      `"no_processes":"nvmlDeviceGetComputeRunningProcesses: the driver lacks`,
		symEventsCreate:    `XID errors cannot be seen: nvmlEventSetCreate`,
		symEventsWait:      `XID errors cannot be seen: nvmlEventSetWait`,
		"*_v2 *_v3":        `"processes":[{"pid":7,"used_bytes":5,"foreign":true},{"pid":8,"used_bytes":6,"foreign":true}]`,
		"*Graphics* *MPS*": `"processes":[{"pid":7,"used_bytes":5,"foreign":true}]`,

		symEventsRegister: `XID errors cannot be seen: nvmlDeviceRegisterEvents`,
		"*Shutdown *Free *Name *Version *InstanceId": `{"index":1,"uuid":"MIG-a","mig"`,
	} {
		t.Run(without.String(), func(t *testing.T) {
			t.Parallel()
			cards := fake.Cards(2)
			cards[0].ClockReasons = 4
			cards[0].Processes = []fake.Process{{PID: 7, Used: 5}, {PID: 8, Used: 6, Kind: fake.MPS}}
			cards[1].Slices = []fake.Device{{UUID: "MIG-a", Total: fake.GiB}}
			rig := fake.New(t, fake.Script{Devices: cards}, strings.Fields(string(without))...)
			reader := exec.Command(os.Args[0])
			reader.Env = append(rig.Env(), readerVariable+"=1", "GORACE=atexit_sleep_ms=0")
			if output, err := reader.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
				t.Errorf("%v: %s\nwant %s", err, output, want)
			}
		})
	}
}
