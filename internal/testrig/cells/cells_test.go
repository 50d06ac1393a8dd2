package cells

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

func TestTheDefaultCellIsValidAndMeasured(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(Write(t, t.TempDir(), Script{Name: "c", Histograms: 20}), evidence.SummaryFile))
	if err != nil {
		t.Fatal(err)
	}
	var s delta.Summary
	if err := json.Unmarshal(text, &s); err != nil {
		t.Fatal(err)
	}
	if !s.Valid || len(s.Findings) > 0 || s.Metrics.Requests.Value.String() != "80" || len(text) < 100_000 {
		t.Errorf("valid %v, findings %v, %v requests, %d bytes", s.Valid, s.Findings, s.Metrics.Requests.Value, len(text))
	}
	m := s.Metrics
	for _, b := range []delta.Basis{m.AdmissionStatus.Basis, m.Concurrency.Basis, m.GPUMemory.Basis, m.HostMemory.Basis, m.KVCacheTokens.Basis} {
		if b.Status != delta.Measured {
			t.Errorf("got %+v, want measured", b)
		}
	}
}
