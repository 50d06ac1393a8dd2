package delta

import (
	"math"
	"regexp"
)

// sameEngine reports whether two URLs reached one engine: they resolve to one
// page, or the pages agree in ways that twins under equal load would not.
func sameEngine(a, b *engineFold) bool {
	if a.setup.Endpoint != "" && a.setup.Endpoint == b.setup.Endpoint {
		return true
	}
	if a.lost || b.lost || a.watch.header != b.watch.header || a.watch.hasUptime && math.Abs(a.watch.uptime-b.watch.uptime) > 2 {
		return false
	}
	// Counters that are still moving differ between two scrapes of one engine.
	moving := a.busy != "" || b.busy != ""
	proved := a.watch.header != ""
	for _, t := range a.table.tracks {
		if !t.present || !t.tellsStart() && (moving || !t.kind.cumulative() || housekeeping.MatchString(t.name)) {
			continue
		}
		twin := b.table.byID[t.id]
		if twin == nil || !twin.present || twin.last.Value != t.last.Value {
			return false
		}
		// Equal counts prove nothing, and neither does a start in the same clock tick alone.
		const digitsOfAnInstant, digitsOfATiming = 14, 9
		if t.tellsStart() {
			proved = proved || t.last.Digits >= digitsOfAnInstant || a.workDone > 0 && !moving
		} else {
			proved = proved || t.last.Digits >= digitsOfATiming && timing.MatchString(t.name)
		}
	}
	return proved
}

var (
	// Series that move while the engine does no work, some by being scraped.
	housekeeping = regexp.MustCompile(`^(python|go|promhttp)_|process_|http_|energy`)
	timing       = regexp.MustCompile(`seconds|duration|_[nu]s(_|$)`)
)
