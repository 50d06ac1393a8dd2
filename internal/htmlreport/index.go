package htmlreport

import (
	"path/filepath"
	"slices"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
)

// index is what the page needs before any cell is opened. web/data.js has the same types.
type index struct {
	Title        string              `json:"title"`
	States       []campaign.State    `json:"states"`
	Invalidating []delta.Code        `json:"invalidating"`
	Rows         []row               `json:"rows"`
	Keys         map[string][]string `json:"keys"`
}

// row is one cell of the matrix. Metrics is nil for a cell without a summary.
type row struct {
	Name     string            `json:"name"`
	State    campaign.State    `json:"state"`
	Why      string            `json:"why,omitempty"`
	Required bool              `json:"required"`
	Phase    string            `json:"phase,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Duration *delta.Number     `json:"duration_seconds,omitempty"`
	Findings []delta.Code      `json:"findings,omitempty"`
	Metrics  *delta.Metrics    `json:"metrics,omitempty"`
}

func newIndex(c *campaign.Campaign, keys *keyTables) index {
	x := index{
		Title: filepath.Base(c.Root), States: campaign.States(), Rows: make([]row, len(c.Cells)), Keys: keys.byID,
		Invalidating: slices.DeleteFunc(delta.Codes(), func(code delta.Code) bool { return !code.Invalidates() }),
	}
	for i, cell := range c.Cells {
		r := row{Name: cell.Name, State: cell.State, Why: cell.Why, Required: cell.Required, Phase: cell.Phase}
		if s := cell.Summary; s != nil {
			r.Labels, r.Duration, r.Metrics = s.Labels, s.DurationSeconds, new(s.Metrics)
			r.Metrics.EnginePhaseHistograms.Value = nil // large, and in no column
			for _, f := range s.Findings {
				r.Findings = append(r.Findings, f.Code)
			}
			r.Findings = slices.Compact(r.Findings)
		}
		x.Rows[i] = r
	}
	return x
}
