package results

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"slices"

	"cellmeter/delta"
)

// gapList is one request's inter-token latencies. It is nil when the list or one of its items is null.
type gapList []float64

// UnmarshalJSONFrom implements json.UnmarshalerFrom. These lists are most of a large file, so they bypass reflection.
func (g *gapList) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]float64)(g))
	}
	list, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	gaps := make(gapList, 0, bytes.Count(list, []byte(","))+1)
	items := list[1 : len(list)-1]
	for len(bytes.TrimSpace(items)) > 0 {
		item, rest, _ := bytes.Cut(items, []byte(","))
		item = bytes.TrimSpace(item)
		gap, ok := number(item, largestMeasure)
		if string(item) == "null" {
			return nil
		} else if !ok {
			offset := decoder.InputOffset() - 1 - int64(len(bytes.TrimLeft(items, " \t\r\n")))
			return &json.SemanticError{ByteOffset: offset, GoType: reflect.TypeFor[measure]()}
		}
		gaps, items = append(gaps, gap), rest
	}
	*g = gaps
	return nil
}

func (g gapList) sum() (total float64) {
	for _, gap := range g {
		total += gap
	}
	return total
}

// gapCollector pools the inter-token latencies of the completed requests.
type gapCollector struct {
	lists        []gapList
	missingCount int64
}

func (c *gapCollector) add(r delta.ClientRequest, gaps gapList) {
	switch {
	case r.Outcome != delta.ClientCompleted:
	case gaps != nil:
		c.lists = append(c.lists, gaps)
	case r.CompletionTokens == nil || *r.CompletionTokens > 1:
		c.missingCount++
	}
}

// store adds the distribution to the reading, which would be too large with the latencies themselves.
func (c *gapCollector) store(reading *delta.ClientReading, millisecondsPerUnit float64) {
	values := slices.Concat(c.lists...)
	if len(values) == 0 {
		return
	}
	for i := range values {
		values[i] *= millisecondsPerUnit
	}
	if reading.Stated == nil {
		reading.Stated = map[string]delta.ClientStatistics{}
	}
	reading.Stated["itl_ms"] = delta.ClientStatistics{Distribution: *delta.NewDistribution(values), MissingRequests: c.missingCount}
}
