package report

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/render"
)

// writeCSV writes a row for each cell. What is unknown is empty.
func writeCSV(w io.Writer, c *campaign.Campaign, options Options) error {
	labels, series := map[string]bool{}, map[string]bool{}
	deltas := make([]map[string]field, len(c.Cells))
	for i, cell := range c.Cells {
		if cell.Summary == nil {
			continue
		}
		for key := range cell.Summary.Labels {
			labels[key] = true
		}
		deltas[i] = seriesFields(cell.Summary, options)
		for name := range deltas[i] {
			series[name] = true
		}
	}
	labelKeys, seriesNames := slices.Sorted(maps.Keys(labels)), slices.Sorted(maps.Keys(series))

	header := []string{"cell", "state", "why", "required", "phase", "started_at", "findings"}
	for _, key := range labelKeys {
		header = append(header, "label_"+key)
	}
	for _, f := range fields(nil) {
		header = append(header, f.name)
	}
	rows := [][]string{inert(slices.Concat(header, seriesNames, []string{"inexact_fields"}))}
	for i, cell := range c.Cells {
		row := inert(identity(cell, labelKeys))
		all := fields(cell.Summary)
		for _, name := range seriesNames {
			all = append(all, deltas[i][name])
		}
		for _, f := range all {
			if row = append(row, ""); f.value() != nil {
				row[len(row)-1] = f.value().String()
			}
		}
		rows = append(rows, append(row, inert([]string{strings.Join(inexactFields(all), " ")})...))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func identity(cell campaign.Cell, labelKeys []string) []string {
	s, started := cell.Summary, ""
	if s == nil {
		s = &delta.Summary{}
	} else if s.StartedAt != nil {
		started = s.StartedAt.Format(time.RFC3339)
	}
	row := []string{cell.Name, string(cell.State), cell.Why, strconv.FormatBool(cell.Required), cell.Phase, started, strings.Join(codes(s), " ")}
	for _, key := range labelKeys {
		row = append(row, s.Labels[key])
	}
	return row
}

// seriesFields returns the deltas that were asked for by prefix. Unasked, there would be hundreds of columns.
func seriesFields(s *delta.Summary, options Options) map[string]field {
	if len(options.Prefixes) == 0 {
		return nil
	}
	byName := map[string]field{}
	for engineName, engine := range s.Engines {
		for _, series := range kept(engine.NativeCounterDeltas, options) {
			f := field{name: series, figure: campaign.Part(delta.Basis{Status: delta.Measured}, new(engine.NativeCounterDeltas[series]))}
			if _, inexact := engine.Inexact[series]; inexact {
				f.figure.Status = delta.Estimated
			}
			if len(s.Engines) > 1 {
				f.name = engineName + "/" + series
			}
			byName[f.name] = f
		}
	}
	return byName
}

// inert keeps a spreadsheet from taking any of the texts for a formula.
func inert(texts []string) []string {
	for i, text := range texts {
		text = render.Plain(text)
		if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
			text = "'" + text
		}
		texts[i] = text
	}
	return texts
}
