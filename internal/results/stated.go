package results

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"

	"cellmeter/delta"
)

// statedNames says where a tool writes its own statistics.
type statedNames struct {
	figures      map[string]string // the tool's name for each of our metrics
	key          func(figure, statistic string) string
	interpolated bool
}

// read returns the statistics among the members of a JSON object, by metric name.
func (names statedNames) read(o object, members map[string]jsontext.Value, completed count) (all map[string]delta.ClientStatistics, err error) {
	for _, metric := range slices.Sorted(maps.Keys(names.figures)) {
		statistic := func(name string) *delta.Number {
			key := names.key(names.figures[metric], name)
			var value *measure
			if text, ok := members[key]; ok && json.Unmarshal(text, &value) != nil {
				err = o.errorf("%s must be %s", key, measureDescription)
			}
			if value == nil || *value == 0 { // the tools write 0 when they have no samples
				return nil
			}
			return value.number()
		}
		d := delta.Distribution{P50: cmp.Or(statistic("median"), statistic("p50")), P95: statistic("p95"), P99: statistic("p99"), Mean: statistic("mean")}
		if d == (delta.Distribution{}) {
			continue
		}
		if metric != "tpot_ms" && metric != "itl_ms" { // which have an unstated number of samples
			d.Samples = new(delta.Float(float64(completed)))
		}
		if all == nil {
			all = map[string]delta.ClientStatistics{}
		}
		all[metric] = delta.ClientStatistics{Distribution: d, Interpolated: names.interpolated}
	}
	return all, err
}

// statedOutcomes reads totals that give no cause for a failure.
func statedOutcomes(completed count, failed, sent *count) delta.ClientTotals {
	totals := delta.ClientTotals{Completed: int64(completed)}
	switch {
	case failed != nil:
		totals.Unexplained = int64(*failed)
	case sent != nil && *sent >= completed:
		totals.Unexplained = int64(*sent - completed)
	default:
		totals.FailuresUnknown = true
	}
	return totals
}
