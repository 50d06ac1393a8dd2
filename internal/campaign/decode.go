package campaign

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	"cellmeter/delta"
)

// Duplicate names are left to verify, since the check needs a set for each object.
var decodeOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// skimOptions skips the engines' histograms and gauges, which are most of a summary.
var skimOptions = json.JoinOptions(decodeOptions, json.WithUnmarshalers(json.UnmarshalFromFunc(
	func(decoder *jsontext.Decoder, engine *delta.EngineSummary) error {
		type withoutUnmarshaler delta.EngineSummary
		return json.UnmarshalDecode(decoder, &struct {
			*withoutUnmarshaler
			Histograms skippedValue `json:"histograms"`
			Gauges     skippedValue `json:"gauges"`
		}{withoutUnmarshaler: (*withoutUnmarshaler)(engine)})
	})))

type skippedValue struct{}

// UnmarshalJSON implements json.Unmarshaler.
func (*skippedValue) UnmarshalJSON([]byte) error { return nil }

func decodeSummary(text []byte, options Options) (*delta.Summary, error) {
	jsonOptions := decodeOptions
	if options.Skim {
		jsonOptions = skimOptions
	}
	var stored struct {
		delta.Summary
		Phases []jsontext.Value `json:"phases"`
	}
	err := json.Unmarshal(text, &stored, jsonOptions)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("it is not whole JSON: %w at byte %d", syntax.Err, syntax.ByteOffset)
	}
	s := stored.Summary
	switch {
	case s.Schema != delta.Schema:
		return nil, fmt.Errorf("its schema is %q, and this cellmeter reads %s", s.Schema, delta.Schema)
	case err != nil:
		return nil, err
	case stored.Phases == nil || len(s.Engines) == 0:
		return nil, errors.New("it lacks its engines or its phases")
	}
	s.Phases = make([]delta.Phase, len(stored.Phases))
	for i, value := range stored.Phases {
		phase := &s.Phases[i]
		if phase.Label = findLabel(value); options.Skim && phase.Label != cmp.Or(options.Phase, s.Phase) {
			continue
		}
		if err := json.Unmarshal(value, phase, jsonOptions); err != nil {
			return nil, fmt.Errorf("phase %q: %w", phase.Label, err)
		}
		if phase.Engines == nil {
			return nil, fmt.Errorf("phase %q lacks its engines", phase.Label)
		}
	}
	return &s, nil
}

// findLabel reads a phase only as far as its label, which is normally its first member.
func findLabel(phase jsontext.Value) string {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(phase), decodeOptions)
	if token, _ := decoder.ReadToken(); token.Kind() != '{' {
		return ""
	}
	for decoder.PeekKind() == '"' {
		if name, _ := decoder.ReadToken(); name.String() == "label" {
			label, _ := decoder.ReadToken()
			return label.String()
		}
		_ = decoder.SkipValue() // phase was validated when it was read
	}
	return ""
}
