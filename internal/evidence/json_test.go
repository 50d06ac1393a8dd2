package evidence_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"cellmeter/internal/evidence"
)

func TestAStoredDocumentIsThePrintedOneAndSurvivesAFailedRewrite(t *testing.T) {
	series := map[string]float64{}
	for i := range 10_000 {
		series[fmt.Sprintf(`requests{route="<%d>"}`, i)] = float64(i) / 3
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "summary.json")
	printed, err := evidence.EncodeJSON(series)
	if err != nil {
		t.Fatal(err)
	}
	if err := evidence.WriteJSON(path, series); err != nil {
		t.Fatal(err)
	}
	if err := evidence.WriteJSON(path, []any{series, math.NaN()}); err == nil {
		t.Error("NaN was stored")
	}
	if stored, err := os.ReadFile(path); err != nil || !bytes.Equal(stored, printed) {
		t.Errorf("stored %d bytes that differ from the %d printed: %v", len(stored), len(printed), err)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("a draft was left: %v", files)
	}
}
