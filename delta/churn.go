package delta

import (
	"slices"
	"strings"
)

// MaxVanished limits the series that a cell remembers of an engine that no longer prints
// them. Past it, new series are left out, so that labels which keep changing cannot fill the memory.
const MaxVanished = 50_000

// churn is what a table knows of the series that it had no room for.
type churn struct {
	full   bool   // for good, because a series taken up later would be taken to have started at 0
	first  string // the name of the first one left out
	needed bool   // the profile reads one of them
}

// checkRoom is called between pages, so that a histogram is taken whole or not at all.
func (tb *table) checkRoom(page *Page) {
	vanishedSeries, vanishedTypes := len(tb.tracks)-len(tb.slots)-len(tb.lastBad), len(tb.types)-len(page.Types)
	tb.churn.full = tb.churn.full || max(vanishedSeries, vanishedTypes) > MaxVanished
}

func (c *churn) leaveOut(series *Series, d *dialect) {
	if c.first == "" {
		c.first = series.Name
	}
	c.needed = c.needed || d.mayRead(PlainName(series.Name))
}

// mayRead goes by how the plain name starts, which covers a histogram's suffixes.
func (d *dialect) mayRead(name string) bool {
	if d.names == nil {
		d.names = []string{}
		d.listNames(slices.Concat(d.Idle, d.IdleFallback)...)
		for _, sources := range d.Roles {
			d.listNames(sources...)
		}
	}
	return slices.ContainsFunc(d.names, func(read string) bool { return strings.HasPrefix(name, read) })
}

func (d *dialect) listNames(sources ...Source) {
	for _, s := range sources {
		d.names = append(d.names, d.spell(s.Name))
		d.listNames(s.terms()...)
	}
}
