package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// workload is the cells, in all arms, that were given the same work.
type workload struct {
	name            string
	labels          map[string]string
	members         []*member
	notes, warnings []string // what was inferred to put them together
}

// workloads groups cells by the labels that tell the work, and then by name.
func workloads(members []*member, armLabels map[string]map[string]string, options Options) (all []workload) {
	pairsNothing := func(key string) bool {
		return key == options.By || isRepeatWord(key) || armLabels[key] != nil || slices.Contains(options.IgnoreLabels, key)
	}
	labels := func(m *member) map[string]string {
		kept := maps.Clone(m.Summary.Labels)
		maps.DeleteFunc(kept, func(key, _ string) bool { return pairsNothing(key) })
		return kept
	}
	findStems(members, pairsNothing, options.By)
	for _, group := range groups(members, func(m *member) string { return fmt.Sprintf("%q", labels(m)) }) {
		shared := labels(group[0])
		found := []workload{{members: group}}
		if !options.IgnoreNames {
			found = splitByName(group, len(shared) > 0)
		}
		for _, w := range found {
			if len(shared) > 0 && len(found) == 1 {
				w.name = ""
			}
			w.labels, w.name = shared, cmp.Or(strings.TrimSpace(describeLabels(shared)+" "+w.name), "(unnamed)")
			all = append(all, w)
		}
	}
	return all
}

// splitByName keeps cells with the same labels apart, unless something says that they are repeats or partners.
func splitByName(members []*member, labelled bool) (found []workload) {
	uncounted := func(m *member) string {
		rest, _ := counted(m.stem)
		return strings.Join(rest, "-")
	}
	for _, kin := range groups(members, uncounted) {
		if countsUp(kin) && alikeWithinArms(kin) {
			w := workload{name: uncounted(kin[0]), members: kin}
			if len(kin) > len(byArm(kin)) {
				w.notes = []string{"The numbers in the names are read as repeats. If they are not, give each workload a label."}
			}
			found = append(found, w)
			continue
		}
		for _, same := range groups(kin, stemText) {
			found = append(found, workload{name: stemText(same[0]), members: same})
		}
	}
	if len(byArm(members)) == 1 || slices.ContainsFunc(found, func(w workload) bool { return len(byArm(w.members)) > 1 }) {
		return found
	}
	return pairDespiteNames(found, members, labelled)
}

// pairDespiteNames deals with cells whose labels match while no name has a counterpart in another arm.
func pairDespiteNames(apart []workload, members []*member, labelled bool) []workload {
	namesTell := !slices.ContainsFunc(members, func(m *member) bool { return !m.namesArm })
	declared := !slices.ContainsFunc(members, func(m *member) bool { return !m.repeat })
	joined := workload{members: members}
	switch oneEach := len(apart) == len(byArm(members)); {
	case oneEach && !namesTell:
	case oneEach && labelled:
		joined.warnings = []string{"The labels pair these cells, but their names differ by more than the arm."}
	case !oneEach && (declared && labelled || !namesTell) && alikeWithinArms(members):
		joined.warnings = []string{"The names have no counterparts, so cells with the same labels are taken as repeats. If they are not, give each workload a label."}
	default:
		return apart
	}
	for _, w := range apart {
		joined.notes = slices.Compact(append(joined.notes, w.notes...))
	}
	return []workload{joined}
}
