package results

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cellmeter/delta"
)

const casesListed = 8

type receipts struct {
	Records []struct {
		Case            string `json:"caseId"`
		Worker          string `json:"worker"`
		Normal          *bool  `json:"normalCompletion"`
		BackendComplete bool   `json:"backendUpstreamComplete"`
	} `json:"records"`
}

func readReceipts(o object, cell string) (*delta.ClientReading, error) {
	var file receipts
	if err := o.decode(&file); err != nil {
		return nil, err
	}
	var all collector
	cases := map[string]bool{}
	for i, record := range file.Records {
		if record.Case == "" {
			return nil, o.errorf(`record %d has no "caseId", so these are not request receipts`, i+1)
		}
		if cases[record.Case] = true; record.Case != cell {
			continue
		}
		var r delta.ClientRequest
		// What the backend finished, its engine counted, even if the client never saw the end.
		if record.Normal != nil && !*record.Normal && !record.BackendComplete {
			r.Outcome = delta.ClientUnexplained
		}
		all.add(r, nil, false)
		all.place(r, record.Worker, o, fmt.Sprint("record ", i+1))
	}
	if len(cases) == 0 {
		return nil, o.errorf("the receipts have no records")
	}
	if len(all.requests) == 0 {
		names := slices.Sorted(maps.Keys(cases))
		listed := fmt.Sprintf("%.80q", names[:min(len(names), casesListed)])
		if listed = strings.Trim(listed, "[]"); len(names) > casesListed {
			listed += fmt.Sprintf(" and %d more", len(names)-casesListed)
		}
		return nil, fmt.Errorf("no receipt has the caseId %q; name the cell after one of %s", cell, listed)
	}
	return all.reading("request receipts")
}
