package report

import (
	"bufio"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"maps"
	"slices"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/evidence"
)

const jsonSchema = "cellmeter.report/v1"

// objectWriter streams the members of JSON objects in the order given, and keeps the first error.
type objectWriter struct {
	encoder *jsontext.Encoder
	err     error
}

func (o *objectWriter) writeToken(token jsontext.Token) {
	o.err = cmp.Or(o.err, o.encoder.WriteToken(token))
}

func (o *objectWriter) put(name string, value any) {
	o.writeToken(jsontext.String(name))
	o.err = cmp.Or(o.err, json.MarshalEncode(o.encoder, value))
}

func (o *objectWriter) nest(name string, fill func()) {
	o.writeToken(jsontext.String(name))
	o.writeToken(jsontext.BeginObject)
	fill()
	o.writeToken(jsontext.EndObject)
}

func writeJSON(w io.Writer, c *campaign.Campaign, options Options) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	o := &objectWriter{encoder: jsontext.NewEncoder(buffered, evidence.DocumentFormat)}
	o.writeToken(jsontext.BeginObject)
	o.put("schema", jsonSchema)
	o.put("complete", len(gaps(c)) == 0)
	o.nest("states", func() {
		for _, state := range campaign.States() {
			o.put(string(state), c.Count(state))
		}
	})
	o.nest("cells", func() {
		for i := range c.Cells {
			o.nest(c.Cells[i].Name, func() { putCell(o, &c.Cells[i], options) })
		}
	})
	o.writeToken(jsontext.EndObject)
	if o.err != nil {
		return o.err
	}
	return buffered.Flush()
}

func putCell(o *objectWriter, cell *campaign.Cell, options Options) {
	o.put("state", cell.State)
	if cell.Why != "" {
		o.put("why", cell.Why)
	}
	o.put("required", cell.Required)
	if cell.Phase != "" {
		o.put("phase", cell.Phase)
	}
	s := cell.Summary
	if s == nil {
		return
	}
	o.put("labels", s.Labels)
	o.put("started_at", s.StartedAt)
	o.put("findings", s.Findings)
	putFields(o, s)
	if len(s.Engines) == 1 {
		for _, engine := range s.Engines {
			putSeries(o, &engine, options)
		}
		return
	}
	// The series of several engines are not added up: what that means depends on the series.
	o.put("native_counter_deltas", nil)
	o.nest("engines", func() {
		for _, name := range slices.Sorted(maps.Keys(s.Engines)) {
			o.nest(name, func() {
				engine := s.Engines[name]
				putFields(o, &delta.Summary{DurationSeconds: s.DurationSeconds, Metrics: engine.Metrics})
				putSeries(o, &engine, options)
			})
		}
	})
}

func putFields(o *objectWriter, s *delta.Summary) {
	all := fields(s)
	for _, f := range all {
		o.put(f.name, f.value())
	}
	o.put("inexact_fields", inexactFields(all))
	o.put("metrics", &s.Metrics)
}

// inexactFields names the fields that have a value which is not measured.
func inexactFields(all []field) []string {
	names := []string{}
	for _, f := range all {
		if f.value() != nil && f.figure.Status != delta.Measured {
			names = append(names, f.name)
		}
	}
	return names
}

func putSeries(o *objectWriter, engine *delta.EngineSummary, options Options) {
	o.put("kind", engine.Kind)
	o.nest("native_counter_deltas", func() {
		for _, series := range kept(engine.NativeCounterDeltas, options) {
			o.put(series, engine.NativeCounterDeltas[series])
		}
	})
	o.nest("inexact", func() {
		for _, series := range kept(engine.Inexact, options) {
			o.put(series, engine.Inexact[series])
		}
	})
}

// kept returns the series that the options keep, sorted.
func kept[T any](bySeries map[string]T, options Options) []string {
	names := make([]string, 0, len(bySeries))
	for series := range bySeries {
		if options.keeps(series) {
			names = append(names, series)
		}
	}
	slices.Sort(names)
	return names
}
