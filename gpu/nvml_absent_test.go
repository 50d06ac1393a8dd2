//go:build !linux || !cgo

package gpu

import (
	"strings"
	"testing"

	"cellmeter/delta"
)

func TestBuildWithoutCgoSaysSo(t *testing.T) {
	m, err := Open(Options{})
	if err != nil || !strings.Contains(m.Setup().Unavailable, "cgo") || m.Read(Snapshot) != nil {
		t.Fatalf("got %+v, %v", m, err)
	}
	m = Resume(delta.GPUSetup{Devices: []delta.GPUDevice{{UUID: "GPU-a"}}}, Options{})
	defer m.Close()
	if s := m.Read(Snapshot).Devices[0]; s.Memory != nil || !strings.Contains(s.Error, "cgo") {
		t.Errorf("a resumed device gave %+v", s)
	}
}
