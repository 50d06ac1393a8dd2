package report

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/evidence"
)

// coverage is the metrics_coverage of an anvil-serving.benchmark-evidence/v1 document.
type coverage struct {
	Profile       string               `json:"profile"`
	Status        string               `json:"status"`
	FrozenPlan    *delta.EvidenceFile  `json:"frozen_plan,omitempty"`
	RequiredCells []string             `json:"required_cells"`
	Missing       []string             `json:"missing_required_metrics"`
	Cells         map[string]anvilCell `json:"cells"`
}

type anvilCell struct {
	Metrics map[string]anvilMetric `json:"metrics"`
	// Measurement is anvil's own receipt, which only anvil can fill in.
	Measurement *delta.EvidenceFile `json:"measurement"`
}

func writeAnvil(w io.Writer, c *campaign.Campaign, _ Options) error {
	all := coverage{Profile: "serving-comparison/v1", Status: "complete", RequiredCells: []string{}, Missing: []string{}, Cells: map[string]anvilCell{}}
	if plan, err := reference(c.Root, c.Plan); c.Plan != "" && err == nil {
		all.FrozenPlan = &plan
	}
	metrics := make([]map[string]anvilMetric, len(c.Cells))
	c.Each(func(i int) { metrics[i] = citedMetrics(c.Root, &c.Cells[i]) })
	for i, cell := range c.Cells {
		if !cell.Required {
			continue
		}
		all.RequiredCells = append(all.RequiredCells, cell.Name)
		// As in anvil's own documents, a cell that never ran is only among the gaps.
		if cell.Dir != "" {
			all.Cells[cell.Name] = anvilCell{Metrics: metrics[i]}
		}
		for _, name := range slices.Sorted(maps.Keys(metrics[i])) {
			if metrics[i][name].Status != delta.Measured {
				all.Status, all.Missing = "partial", append(all.Missing, cell.Name+"."+name)
			}
		}
	}
	text, err := evidence.EncodeJSON(map[string]coverage{"metrics_coverage": all})
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// citedMetrics returns a cell's metrics with their evidence. All are blocked unless the cell is accepted and can be cited.
func citedMetrics(root string, cell *campaign.Cell) map[string]anvilMetric {
	why := fmt.Sprintf("the cell is not accepted (%s): %s", cell.State, cell.Why)
	if cell.State == campaign.Accepted {
		cited, err := citations(root, cell)
		if err == nil {
			return anvilMetrics(&cell.Summary.Metrics, cited)
		}
		why = "its evidence cannot be cited: " + err.Error()
	}
	metrics := anvilMetrics(&delta.Metrics{}, nil)
	for name := range metrics {
		metrics[name] = anvilMetric{Status: blocked, Reason: why}
	}
	return metrics
}

// citations returns the summary, which holds the hash of every other file, with the readings and the client's results.
// These two keep the hashes that were recorded, so that anvil's validator notices a later change.
func citations(root string, cell *campaign.Cell) ([]delta.EvidenceFile, error) {
	summary, err := reference(root, filepath.Join(cell.Dir, evidence.SummaryFile))
	if err != nil {
		return nil, err
	}
	cited := []delta.EvidenceFile{summary}
	for _, file := range cell.Summary.Evidence {
		if !filepath.IsLocal(file.Path) || !strings.HasPrefix(file.Path, "results/") && !strings.HasSuffix(file.Path, "readings.jsonl.zst") {
			continue
		}
		if _, err := os.Stat(filepath.Join(cell.Dir, file.Path)); err != nil {
			return nil, fmt.Errorf("%s is gone", file.Path)
		}
		file.Path = filepath.Join(filepath.Dir(summary.Path), file.Path)
		cited = append(cited, file)
	}
	return cited, nil
}

// reference describes a regular file under root.
func reference(root, path string) (file delta.EvidenceFile, err error) {
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return file, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return file, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return file, err
	}
	relative, err := filepath.Rel(root, path)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || !filepath.IsLocal(relative) || !info.Mode().IsRegular() {
		return file, fmt.Errorf("%s is not a file within the campaign's folder", filepath.Base(path))
	}
	file, err = evidence.Describe(path)
	file.Path = relative
	return file, err
}
