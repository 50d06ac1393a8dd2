//go:build !linux || !cgo

package gpu

import "errors"

func startDriver(string) (driver, error) {
	return nil, errors.New("this build cannot read GPUs: build it for Linux with cgo (CGO_ENABLED=1 and a C compiler)")
}
