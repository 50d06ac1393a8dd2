package delta

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// dialect is a profile together with the prefix that one engine really prints.
type dialect struct {
	*Profile
	own, printed string // plain prefixes
	patterns     map[string]*regexp.Regexp
	names        []string // plain, of every source; made on first use
}

// recognise picks the profile that explains most of a page, or the generic one.
func recognise(profiles []Profile, page *Page) *dialect {
	names := map[string][]*Series{}
	for name := range page.Types {
		names[name] = nil
	}
	var printed, plain string // most series have the name of the one before
	for _, sample := range page.Samples {
		if sample.Series.Name != printed {
			printed, plain = sample.Series.Name, PlainName(sample.Series.Name)
		}
		names[plain] = append(names[plain], sample.Series)
	}
	best, bestScore := &dialect{Profile: &Profile{Kind: genericKind}}, 0
	shadowed := map[string]bool{}
	for i := range profiles {
		p := &profiles[i]
		if len(p.Prefixes) == 0 {
			if bestScore == 0 && !shadowed[""] {
				best, shadowed[""] = &dialect{Profile: p}, true
			}
			continue
		}
		// An earlier profile for the same names replaces a later one.
		if own := PlainName(p.Prefixes[0]); !shadowed[own] {
			shadowed[own] = true
			if d := spelling(p, names); d != nil && d.score(names) > bestScore {
				best, bestScore = d, d.score(names)
			}
		}
	}
	return best
}

// spelling returns how the page spells the profile's names, or nil if it has none of them.
func spelling(p *Profile, names map[string][]*Series) *dialect {
	d := &dialect{Profile: p, own: PlainName(p.Prefixes[0])}
	for _, prefix := range p.Prefixes {
		d.printed = PlainName(prefix)
		for name := range names {
			if strings.HasPrefix(name, d.printed) {
				return d
			}
		}
	}
	d.printed = ""
	for _, marker := range p.Unprefixed {
		if slices.ContainsFunc(names[d.spell(marker.Name)], func(s *Series) bool { return d.matches(&marker, s) }) {
			return d
		}
	}
	return nil
}

func (d *dialect) score(names map[string][]*Series) int {
	score := 1
	for _, sources := range d.Roles {
		if slices.ContainsFunc(sources, func(s Source) bool { return len(names[d.spell(s.Name)]) > 0 }) {
			score++
		}
	}
	return score
}

// spell turns a name in the profile into the plain name on the page.
func (d *dialect) spell(name string) string {
	name = PlainName(name)
	if rest, ok := strings.CutPrefix(name, d.own); ok {
		return d.printed + rest
	}
	return name
}

func (d *dialect) matches(source *Source, series *Series) bool {
	for label, pattern := range source.Where {
		if !d.pattern(pattern).MatchString(series.label(label)) {
			return false
		}
	}
	for label, pattern := range source.Unless {
		if d.pattern(pattern).MatchString(series.label(label)) {
			return false
		}
	}
	return true
}

func (d *dialect) pattern(text string) *regexp.Regexp {
	if d.patterns == nil {
		d.patterns = map[string]*regexp.Regexp{}
	}
	if d.patterns[text] == nil {
		d.patterns[text] = regexp.MustCompile(wholeValue(text))
	}
	return d.patterns[text]
}

func wholeValue(pattern string) string { return "^(?:" + pattern + ")$" }

// counts reports whether the profile reads the plain name as a counter.
func (d *dialect) counts(name string) bool {
	return slices.ContainsFunc(counterRoles, func(role Role) bool {
		return slices.ContainsFunc(d.Roles[role], func(s Source) bool { return d.spell(s.Name) == name })
	})
}

func (d *dialect) isLevel(name string) bool {
	return slices.ContainsFunc(d.Levels, func(level string) bool { return d.spell(level) == name })
}

func (d *dialect) rounding(name string) rounding {
	r := rounding{digits: d.SignificantDigits, step: 1}
	for counter, step := range d.Steps {
		if d.spell(counter) == name {
			r.step = step
		}
	}
	return r
}

func (d *dialect) quietTime() time.Duration {
	return time.Duration(d.QuietSeconds * float64(time.Second))
}

// ProfilesFor narrows profiles to those that a cell beginning with these pages
// can need, which is all of them while an engine has not shown what it is.
func ProfilesFor(profiles []Profile, pages ...*Page) []Profile {
	needed := map[*Profile]bool{}
	for _, page := range pages {
		d := recognise(profiles, page)
		if d.Kind == genericKind {
			return profiles
		}
		needed[d.Profile] = true
	}
	var narrowed []Profile
	for i := range profiles {
		if needed[&profiles[i]] || profiles[i].Kind == genericKind {
			narrowed = append(narrowed, profiles[i])
		}
	}
	return narrowed
}
