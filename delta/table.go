package delta

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// track is what is known of one series.
type track struct {
	series       *Series // as first printed
	name         string  // plain
	id, familyID string  // equal for two spellings
	kind         seriesKind
	family       *family

	next     Sample // the reading in the page being folded
	scrape   int    // the scrape that next belongs to
	usable   bool   // next is a number, and the page gave no other
	last     Sample // the latest usable reading
	present  bool   // the latest folded scrape had a usable reading
	everRead bool

	counter counter
	gauge   gauge
}

// table holds every series of one engine. A page is loaded first and folded
// afterwards, because one series can show a restart that changes the meaning of all.
type table struct {
	tracks   []*track
	byID     map[string]*track
	byName   map[string][]*track
	families []*family
	familyOf map[string]*family
	slots    []slot // the previous page's tracks by position, which spares a lookup

	scrapes           int
	types             map[string]string
	firstBad, lastBad []BadLine
	unusable          []*track // of the loaded page
	anyFell           bool     // some cumulative series of the loaded page is below its last reading
	restarted         bool
	churn             churn
}

type slot struct {
	series *Series
	track  *track // nil when the series is left out
}

func newTable() table {
	return table{byID: map[string]*track{}, byName: map[string][]*track{}, familyOf: map[string]*family{}, types: map[string]string{}}
}

// load sets each track's next reading, and reports whether the page had anything new.
func (tb *table) load(page *Page, d *dialect) (grew bool) {
	tb.scrapes++
	known := len(tb.tracks) + len(tb.types)
	if tb.checkRoom(page); !tb.churn.full && (len(page.Samples) != len(tb.slots) || len(page.Types) > len(tb.types)) {
		maps.Copy(tb.types, page.Types)
	}
	tb.lastBad = append(tb.lastBad[:0], page.Bad...)
	if tb.scrapes == 1 {
		tb.firstBad = slices.Clone(page.Bad)
	}
	tb.unusable, tb.anyFell = tb.unusable[:0], false
	tb.align(page, d)
	for i, sample := range page.Samples {
		t := tb.slots[i].track
		if t == nil {
			continue
		}
		usable := sample.Value.Finite() && (sample.Value.Float64() >= 0 || !t.kind.cumulative() || t.kind == kindSum)
		repeated := t.scrape == tb.scrapes
		if repeated {
			usable = usable && t.usable && sample.Value == t.next.Value
		}
		if !usable && (t.kind.cumulative() || repeated && sample.Value.Finite()) {
			tb.unusable = append(tb.unusable, t)
		}
		t.next, t.scrape, t.usable = sample, tb.scrapes, usable
		if sample.Value != t.last.Value && t.kind.cumulative() && sample.Value.Cmp(t.last.Value) < 0 {
			tb.anyFell = true
		}
	}
	for _, bad := range page.Bad {
		if bad.Series != nil {
			if t := tb.find(Sample{Series: bad.Series}, page, d); t != nil && t.scrape != tb.scrapes {
				t.scrape, t.usable = tb.scrapes, false
			}
		}
	}
	return len(tb.tracks)+len(tb.types) > known
}

func (tb *table) hasNewNames(page *Page) bool {
	for i, sample := range page.Samples {
		if (i >= len(tb.slots) || tb.slots[i].series != sample.Series) && tb.byName[PlainName(sample.Series.Name)] == nil {
			return true
		}
	}
	return len(page.Types) > len(tb.types)
}

// align points slots at the page's tracks.
func (tb *table) align(page *Page, d *dialect) {
	var moved map[*Series]*track
	for i, sample := range page.Samples {
		if i < len(tb.slots) && tb.slots[i].series == sample.Series {
			continue
		}
		if moved == nil {
			moved = make(map[*Series]*track, len(tb.slots))
			for _, s := range tb.slots {
				moved[s.series] = s.track
			}
		}
		if i == len(tb.slots) {
			tb.slots = append(tb.slots, slot{})
		}
		t := moved[sample.Series]
		if t == nil {
			t = tb.find(sample, page, d)
		}
		tb.slots[i] = slot{sample.Series, t}
	}
	tb.slots = tb.slots[:len(page.Samples)]
}

// find returns the track of a sample, or nil if it is new and there is no room.
func (tb *table) find(sample Sample, page *Page, d *dialect) *track {
	id := sample.Series.identity()
	if t := tb.byID[id]; t != nil {
		return t
	}
	if tb.churn.full {
		tb.churn.leaveOut(sample.Series, d)
		return nil
	}
	t := &track{series: sample.Series, id: id, name: PlainName(sample.Series.Name)}
	t.kind = classify(sample, t.name, page.Types, d)
	t.counter.rounding = d.rounding(t.name)
	// A series that a clean first scrape did not have started at 0, as does all after a restart.
	t.counter.started = tb.restarted || tb.scrapes > 1 && !anyCouldBe(tb.firstBad, t.series)
	if t.kind.inFamily() {
		isBound := func(label string) bool { return label == "le" && t.kind == kindBucket }
		t.familyID = strings.TrimSuffix(t.name, kindSuffix[t.kind]) + labelIdentity(t.series.Labels, isBound)
	}
	tb.register(t)
	return t
}

func (tb *table) register(t *track) {
	tb.tracks, tb.byID[t.id], tb.byName[t.name] = append(tb.tracks, t), t, append(tb.byName[t.name], t)
	if !t.kind.inFamily() {
		return
	}
	if t.family = tb.familyOf[t.familyID]; t.family == nil {
		t.family = &family{}
		tb.families, tb.familyOf[t.familyID] = append(tb.families, t.family), t.family
	}
	t.family.adopt(t)
}

func anyCouldBe(bad []BadLine, s *Series) bool {
	// Past this many the page is too damaged to vouch for any absence.
	const worthChecking = 200
	return len(bad) > worthChecking || slices.ContainsFunc(bad, func(b BadLine) bool { return b.couldBe(s) })
}

// readable reports whether the loaded page has a usable reading of t.
func (tb *table) readable(t *track) bool { return t.scrape == tb.scrapes && t.usable }

// falls reports whether the loaded page has t below its last reading.
func (tb *table) falls(t *track) bool {
	return tb.readable(t) && t.counter.started && t.next.Value != t.last.Value && fell(t.last.Value, t.next.Value)
}

// vanishes reports whether the loaded page has dropped t, with no bad line to explain it.
func (tb *table) vanishes(t *track) bool {
	return t.scrape != tb.scrapes && !anyCouldBe(tb.lastBad, t.series)
}

// restart makes every counter count from zero again, from the loaded page on.
func (tb *table) restart() {
	tb.restarted = true
	for _, t := range tb.tracks {
		if t.kind.cumulative() {
			t.startOver(DoubtRestart)
		} else {
			t.last = Sample{}
		}
	}
}

// fold takes in the loaded page.
func (tb *table) fold(at time.Duration, w *window) {
	for _, f := range tb.families {
		if tb.anyFell && f.wasReset(tb) {
			f.startOver()
		}
	}
	for _, t := range tb.tracks {
		t.present = tb.readable(t)
		switch t.everRead = t.everRead || t.present; {
		case !t.present:
			if t.kind.cumulative() && t.counter.lost == "" && tb.vanishes(t) {
				t.counter.lost = DoubtVanished
			}
		case t.kind.cumulative():
			tb.foldCounter(t)
		default:
			if t.last = t.next; t.kind == kindGauge {
				t.gauge.add(at, t.next.Value, w)
			}
		}
	}
	for _, f := range tb.families {
		f.observe()
	}
}

func (tb *table) foldCounter(t *track) {
	switch c := &t.counter; {
	case !c.started:
		c.base, c.started, c.lateBase = t.next, true, tb.scrapes > 1
		c.signed = t.next.Value.Float64() < 0
	case t.next.Value == t.last.Value:
		return
	case t.next.Value.Cmp(t.last.Value) > 0:
	case !tb.falls(t):
		return
	case t.kind == kindSum:
		c.signed = true
	default:
		t.startOver(DoubtReset)
	}
	if t.last = t.next; t.family != nil {
		t.family.changed = true
	}
}
