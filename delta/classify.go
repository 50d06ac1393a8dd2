package delta

import "strings"

type seriesKind uint8

const (
	kindGauge seriesKind = iota
	kindCreated
	kindCounter
	kindBucket
	kindSum
	kindCount
)

var kindSuffix = [...]string{kindCreated: "_created", kindCounter: "_total", kindBucket: "_bucket", kindSum: "_sum", kindCount: "_count"}

func (k seriesKind) cumulative() bool { return k >= kindCounter }

func (k seriesKind) inFamily() bool { return k >= kindBucket }

// classify decides what a series is: by its TYPE line, else by its suffix.
func classify(sample Sample, name string, types map[string]string, d *dialect) seriesKind {
	declared := func(name string) string {
		if t := types[name]; t != "untyped" && t != "unknown" {
			return t
		}
		return ""
	}
	own := declared(name)
	bySuffix, base := kindGauge, name
	for kind, suffix := range kindSuffix {
		if rest, ok := strings.CutSuffix(name, suffix); ok && suffix != "" {
			bySuffix, base = seriesKind(kind), rest
		}
	}
	switch {
	case d.isLevel(name):
		return kindGauge
	case own == "counter":
		return kindCounter
	case bySuffix == kindCreated:
		// These are declared gauges, like a real gauge that happens to end this way.
		const looksLikeADate = 1e9
		if own == "" || declared(base) != "" || declared(base+"_total") != "" || sample.Value.Float64() > looksLikeADate {
			return kindCreated
		}
		return kindGauge
	case own != "", declared(base) == "gaugehistogram", bySuffix == kindBucket && sample.Series.label("le") == "":
		return kindGauge
	case bySuffix == kindGauge && d.counts(name):
		return kindCounter
	}
	return bySuffix
}
