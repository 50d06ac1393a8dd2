//go:build linux && cgo

package gpu

import (
	"errors"
	"fmt"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// callError is a failed NVML call.
type callError struct {
	function symbol
	code     nvml.Return
}

// The binding's own wording calls into the driver, which may lack that function or hang in it.
var codeMeanings = map[nvml.Return]string{
	nvml.ERROR_UNINITIALIZED:           "not initialised",
	nvml.ERROR_INVALID_ARGUMENT:        "invalid argument",
	nvml.ERROR_NOT_SUPPORTED:           "not supported",
	nvml.ERROR_NO_PERMISSION:           "no permission",
	nvml.ERROR_NOT_FOUND:               "not found",
	nvml.ERROR_INSUFFICIENT_POWER:      "the GPU's power cables are not attached",
	nvml.ERROR_DRIVER_NOT_LOADED:       "the NVIDIA driver is not loaded",
	nvml.ERROR_TIMEOUT:                 "timed out",
	nvml.ERROR_FUNCTION_NOT_FOUND:      "the driver lacks this function",
	nvml.ERROR_GPU_IS_LOST:             "the GPU is lost",
	nvml.ERROR_RESET_REQUIRED:          "the GPU needs a reset",
	nvml.ERROR_OPERATING_SYSTEM:        "the operating system blocks access to the GPU",
	nvml.ERROR_LIB_RM_VERSION_MISMATCH: "the library and the kernel driver differ in version",
	nvml.ERROR_UNKNOWN:                 "unknown error",
}

func (e callError) Error() string {
	if meaning, ok := codeMeanings[e.code]; ok {
		return fmt.Sprintf("%s: %s", e.function, meaning)
	}
	return fmt.Sprintf("%s: NVML error %d", e.function, int32(e.code))
}

func (e callError) Is(target error) bool {
	return target == errDenied && e.code == nvml.ERROR_NO_PERMISSION
}

func hasCode(err error, codes ...nvml.Return) bool {
	failure, ok := errors.AsType[callError](err)
	return ok && slices.Contains(codes, failure.code)
}

// unsupported tells a figure that this device will never give from a device that is failing.
func unsupported(err error) bool {
	return hasCode(err, nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_NO_PERMISSION, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_ARGUMENT_VERSION_MISMATCH)
}
