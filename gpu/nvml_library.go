//go:build linux && cgo

package gpu

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// symbol is an NVML function: the names of its versions that the binding chooses among, separated by spaces.
type symbol string

// Every function that this package calls. Calling one that the library lacks ends the process.
const (
	symInit              symbol = "nvmlInit nvmlInit_v2"
	symShutdown          symbol = "nvmlShutdown"
	symDriverVersion     symbol = "nvmlSystemGetDriverVersion"
	symProcessName       symbol = "nvmlSystemGetProcessName"
	symCount             symbol = "nvmlDeviceGetCount nvmlDeviceGetCount_v2"
	symHandle            symbol = "nvmlDeviceGetHandleByIndex nvmlDeviceGetHandleByIndex_v2"
	symUUID              symbol = "nvmlDeviceGetUUID"
	symName              symbol = "nvmlDeviceGetName"
	symMigMode           symbol = "nvmlDeviceGetMigMode"
	symMigCount          symbol = "nvmlDeviceGetMaxMigDeviceCount"
	symMigHandle         symbol = "nvmlDeviceGetMigDeviceHandleByIndex"
	symMigInstance       symbol = "nvmlDeviceGetGpuInstanceId"
	symMemoryV1          symbol = "nvmlDeviceGetMemoryInfo"
	symMemoryV2          symbol = "nvmlDeviceGetMemoryInfo_v2"
	symEnergy            symbol = "nvmlDeviceGetTotalEnergyConsumption"
	symClockEvents       symbol = "nvmlDeviceGetCurrentClocksEventReasons"
	symClockThrottles    symbol = "nvmlDeviceGetCurrentClocksThrottleReasons"
	symComputeProcesses  symbol = "nvmlDeviceGetComputeRunningProcesses nvmlDeviceGetComputeRunningProcesses_v2 nvmlDeviceGetComputeRunningProcesses_v3"
	symGraphicsProcesses symbol = "nvmlDeviceGetGraphicsRunningProcesses nvmlDeviceGetGraphicsRunningProcesses_v2 nvmlDeviceGetGraphicsRunningProcesses_v3"
	symMPSProcesses      symbol = "nvmlDeviceGetMPSComputeRunningProcesses nvmlDeviceGetMPSComputeRunningProcesses_v2 nvmlDeviceGetMPSComputeRunningProcesses_v3"
	symEventsCreate      symbol = "nvmlEventSetCreate"
	symEventsRegister    symbol = "nvmlDeviceRegisterEvents"
	symEventsWait        symbol = "nvmlEventSetWait nvmlEventSetWait_v2"
	symEventsFree        symbol = "nvmlEventSetFree"
)

func (s symbol) String() string {
	name, _, _ := strings.Cut(string(s), " ")
	return name
}

// library is a loaded libnvidia-ml. It is never unloaded, since the process binds each function only once.
type library struct {
	api      nvml.Interface
	handle   *dl.DynamicLibrary
	found    sync.Map   // symbol to bool
	starting sync.Mutex // so that a hung Init holds one thread, and not one for every cell
}

// The binding keeps its choice of versions in globals, so all monitors share the first library that loaded.
var loaded atomic.Pointer[library]

// loadLibrary opens the library apart from the binding, which can look nothing up
// before its Init has run and discards the loader's message.
func loadLibrary(path string) (*library, error) {
	path = cmp.Or(path, "libnvidia-ml.so.1")
	handle := dl.New(path, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
	if err := handle.Open(); err != nil {
		if strings.HasPrefix(err.Error(), path+": cannot open shared object file: No such file") {
			return nil, fmt.Errorf("%s was not found", path)
		}
		return nil, fmt.Errorf("%s could not be loaded: %w", path, err)
	}
	loaded.CompareAndSwap(nil, &library{api: nvml.New(nvml.WithLibraryPath(path)), handle: handle})
	return loaded.Load(), nil
}

func (l *library) has(s symbol) bool {
	if found, ok := l.found.Load(s); ok {
		return found.(bool)
	}
	found := false
	for name := range strings.FieldsSeq(string(s)) {
		found = found || l.handle.Lookup(name) == nil
	}
	l.found.Store(s, found)
	return found
}

// do makes a call if the library has its function. Every NVML call goes through here.
func (l *library) do(s symbol, call func() nvml.Return) error {
	code := nvml.ERROR_FUNCTION_NOT_FOUND
	if l.has(s) {
		code = call()
	}
	if code == nvml.SUCCESS {
		return nil
	}
	return callError{s, code}
}

// get is do for a call with a result.
func get[T any](l *library, s symbol, call func() (T, nvml.Return)) (value T, err error) {
	err = l.do(s, func() (code nvml.Return) {
		value, code = call()
		return code
	})
	return value, err
}
