package delta

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// selection is a Source bound to the series that an engine has printed so far.
type selection struct {
	*Source
	plain string
	// Each group is one figure, repeated by every rank in it.
	groups      [][]*track
	plus, minus []*selection
	times, over *selection
	mayInclude  *selection
}

// selectFirst binds the first source that the engine has. A source that is only
// presumed to be zero yields to a later one that has series.
func (tb *table) selectFirst(sources []Source, role Role, d *dialect) (chosen *selection) {
	for i := range sources {
		s := tb.bind(&sources[i], role, d)
		if s != nil && len(s.groups) > 0 {
			return s
		}
		chosen = cmp.Or(chosen, s)
	}
	return chosen
}

// bind returns nil when the engine does not have the source.
func (tb *table) bind(source *Source, role Role, d *dialect) *selection {
	s := &selection{Source: source, plain: d.spell(source.Name)}
	name := s.plain
	isHistogram := slices.Contains(histogramRoles, role)
	if isHistogram {
		name += kindSuffix[kindCount]
	}
	cumulative := !slices.Contains(gaugeRoles, role)
	named := slices.DeleteFunc(slices.Clone(tb.byName[name]), func(t *track) bool {
		return cumulative && !t.kind.cumulative() || isHistogram && t.family == nil
	})
	declared := len(named) > 0 || tb.types[s.plain] != "" && len(tb.byName[name]) == 0 ||
		tb.types[strings.TrimSuffix(s.plain, "_total")] == "counter"
	s.group(slices.DeleteFunc(named, func(t *track) bool {
		if source.Label != "" {
			if _, err := strconv.ParseFloat(t.series.label(source.Label), 64); err != nil {
				return true
			}
		}
		return !d.matches(source, t.series)
	}), d)
	if len(s.groups) == 0 && source.Absent != AbsentIsZero && (source.Absent != AbsentIsZeroDeclared || !declared) {
		return nil
	}
	complete := true
	term := func(source *Source) *selection {
		if source == nil {
			return nil
		}
		bound := tb.bind(source, role, d)
		complete = complete && bound != nil
		return bound
	}
	for i := range source.Plus {
		s.plus = append(s.plus, term(&source.Plus[i]))
	}
	for i := range source.Minus {
		s.minus = append(s.minus, term(&source.Minus[i]))
	}
	if s.times, s.over, s.mayInclude = term(source.Times), term(source.Over), term(source.MayInclude); !complete {
		return nil
	}
	return s
}

func (s *selection) group(tracks []*track, d *dialect) {
	for _, label := range d.PartLabels {
		isPart := func(t *track) bool { return t.series.label(label) != "" }
		isTotal := func(t *track) bool {
			ranked := slices.ContainsFunc(d.RankLabels, func(rank string) bool { return t.series.label(rank) != "" })
			return !isPart(t) && (t.kind == kindGauge || ranked)
		}
		if slices.ContainsFunc(tracks, isTotal) {
			tracks = slices.DeleteFunc(tracks, isPart)
		}
	}
	index := map[string]int{}
	for _, t := range tracks {
		id := labelIdentity(t.series.Labels, func(label string) bool { return !s.EveryRank && slices.Contains(d.RankLabels, label) })
		i, found := index[id]
		if !found {
			i, index[id], s.groups = len(s.groups), len(s.groups), append(s.groups, nil)
		}
		s.groups[i] = append(s.groups[i], t)
	}
}

func (s *selection) tracks() []*track {
	tracks := slices.Concat(s.groups...)
	for _, term := range s.plus {
		tracks = append(tracks, term.tracks()...)
	}
	return tracks
}

// printedName is the metric's name as the engine spells it.
func (s *selection) printedName() string {
	if len(s.groups) > 0 {
		return s.groups[0][0].series.Name
	}
	return s.Name
}

// leader returns the rank of a group that has counted most.
func leader(group []*track) *track {
	return slices.MaxFunc(group, func(a, b *track) int { return cmp.Compare(a.roughGain(), b.roughGain()) })
}

// gain returns the delta of a selection of counters.
func (s *selection) gain(tb *table, engine Doubt) Figure {
	var parts []Figure
	for _, group := range s.groups {
		t := leader(group)
		if parts = append(parts, t.figure(engine)); !t.everRead {
			parts[len(parts)-1] = unknownFigure("the line of " + t.series.Name + " could not be read")
		}
	}
	if doubt := cmp.Or(engine, s.hiddenBy(tb.lastBad)); doubt != "" {
		parts = append(parts, Figure{Status: Estimated, Reason: doubtReasons[doubt], Source: s.printedName(), Value: &Number{}, Min: &Number{}})
	} else if len(parts) == 0 {
		parts = append(parts, measuredFigure(Number{}, s.Name))
	}
	for _, term := range s.plus {
		parts = append(parts, term.gain(tb, engine))
	}
	total := sum(parts...)
	if s.mayInclude != nil {
		total = total.lessUpTo(s.mayInclude.gain(tb, engine))
	}
	if low, high := total.Bounds(); s.Undercounts != "" {
		return bounded(low, nil, total.Source, cmp.Or(total.Reason, s.Undercounts))
	} else if s.Overlaps != "" && total.Known() {
		var largest Number
		for _, part := range parts {
			partLow, _ := part.Bounds()
			largest = larger(largest, partLow)
		}
		return bounded(largest, high, total.Source, cmp.Or(total.Reason, s.Overlaps))
	}
	if s.Estimate != "" && total.Value != nil && total.Value.positive() {
		total.Basis, total.Min, total.Max = total.weakened(Estimated, s.Estimate), nil, nil
	}
	return total
}

// roughGain is the gain without its bounds, or nil for no selection.
func (s *selection) roughGain() *float64 {
	if s == nil {
		return nil
	}
	gain := 0.0
	for _, group := range s.groups {
		gain += leader(group).roughGain()
	}
	for _, term := range s.plus {
		gain += *term.roughGain()
	}
	return &gain
}

// hiddenBy returns a doubt when a bad line may be a series of the selection that was never read.
func (s *selection) hiddenBy(bad []BadLine) Doubt {
	for _, b := range bad {
		if b.Series == nil && (strings.Contains(PlainName(b.Text), s.plain) || len(s.groups) == 0 && b.couldBe(&Series{Name: s.plain})) {
			return DoubtBadLine
		}
	}
	return ""
}

// level returns the value of a selection of gauges in the loaded page. Groups
// add up, unless worst asks for the largest.
func (s *selection) level(tb *table, worst bool) (total float64, ok bool) {
	if s == nil {
		return 0, false
	}
	ok, worst = len(s.groups) == 0, worst || s.Largest
	for _, group := range s.groups {
		if value, read := s.groupLevel(tb, group); read && worst {
			total, ok = max(total, value), true
		} else if read {
			total, ok = total+value, true
		}
	}
	term := func(t *selection, worst bool) float64 {
		value, read := t.level(tb, worst)
		ok = ok && read
		return value
	}
	for _, t := range s.plus {
		total += term(t, worst)
	}
	for _, t := range s.minus {
		total -= term(t, worst)
	}
	if s.times != nil {
		total *= term(s.times, true)
	}
	if s.over != nil {
		total /= term(s.over, worst)
	}
	total *= cmp.Or(s.Scale, 1)
	return total, ok && Float(total).Finite()
}

func (s *selection) groupLevel(tb *table, group []*track) (level float64, ok bool) {
	for _, t := range group {
		if !tb.readable(t) {
			continue
		}
		value := t.next.Value.Float64()
		if s.Label != "" {
			value, _ = strconv.ParseFloat(t.series.label(s.Label), 64)
		}
		level, ok = max(level, value), true
	}
	return level, ok
}
