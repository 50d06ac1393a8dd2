package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cellmeter/internal/campaign"
)

// member is a cell with an arm. Unusable cells are members too, since they show what the campaign meant to run.
type member struct {
	campaign.Cell
	arm string

	stem     []string // the words of its name that tell its workload
	namesArm bool
	repeat   bool // it has a label that counts repeats
}

func usable(members []*member, arm string) []*member {
	return slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.arm != arm || m.State != campaign.Accepted })
}

func names(members []*member) (all []string) {
	for _, m := range members {
		all = append(all, m.Name)
	}
	return all
}

// groups splits members by a key, in the order of first appearance.
func groups(members []*member, key func(*member) string) (all [][]*member) {
	index := map[string]int{}
	for _, m := range members {
		k := key(m)
		if _, seen := index[k]; !seen {
			index[k], all = len(all), append(all, nil)
		}
		all[index[k]] = append(all[index[k]], m)
	}
	return all
}

func byArm(members []*member) [][]*member {
	return groups(members, func(m *member) string { return m.arm })
}

// arms returns the values of the label, the baseline first.
func arms(cells []campaign.Cell, members []*member, options Options) ([]string, error) {
	var all []string
	for _, arm := range byArm(members) {
		all = append(all, arm[0].arm)
	}
	if len(all) == 0 {
		return nil, noArm(cells, options.By)
	} else if len(all) == 1 {
		return nil, optionError("%s is %q wherever it is set, and a comparison needs two values", options.By, all[0])
	}
	baseline := slices.Index(all, options.Baseline)
	if options.Baseline == "" {
		baseline = -1
		for _, usual := range []string{"baseline", "base", "control", "before", "old", "main"} {
			if baseline < 0 {
				baseline = slices.IndexFunc(all, func(arm string) bool { return strings.EqualFold(arm, usual) })
			}
		}
	}
	switch {
	case baseline >= 0:
	case options.Baseline != "":
		return nil, optionError("--baseline %q is not one of the values of %s: %q", options.Baseline, options.By, all)
	case len(options.Thresholds) > 0:
		// With the wrong guess, every regression would pass as a gain.
		return nil, optionError("a threshold needs to know the baseline: give --baseline, one of %q", all)
	default:
		baseline = 0
	}
	return slices.Concat(all[baseline:baseline+1], all[:baseline], all[baseline+1:]), nil
}

func noArm(cells []campaign.Cell, by string) error {
	known := map[string]string{}
	for _, cell := range cells {
		if cell.Summary != nil {
			maps.Copy(known, cell.Summary.Labels)
		}
	}
	if !slices.ContainsFunc(cells, func(c campaign.Cell) bool { return c.Summary != nil }) && len(cells) > 0 {
		return fmt.Errorf("no cell can be compared; %s is %s: %s", cells[0].Name, cells[0].State, cells[0].Why)
	} else if len(known) == 0 {
		return optionError("the cells have no labels: record them with --label %s=VALUE", by)
	}
	return optionError("no cell has the label %q; the labels are %q", by, slices.Sorted(maps.Keys(known)))
}

// armLabels finds the labels that describe an arm, such as its image: one value within each arm, but not one in all.
func armLabels(members []*member, options Options) (map[string]map[string]string, error) {
	keys := map[string]string{}
	for _, m := range members {
		maps.Copy(keys, m.Summary.Labels)
	}
	for _, key := range options.IgnoreLabels {
		if _, known := keys[key]; !known || key == options.By {
			return nil, optionError("--ignore-label %q must be a label other than %s; the labels are %q", key, options.By, slices.Sorted(maps.Keys(keys)))
		}
	}
	found := map[string]map[string]string{}
	for key := range keys {
		if values := valuesByArm(members, key); key != options.By && !isRepeatWord(key) && len(slices.Compact(slices.Sorted(maps.Values(values)))) > 1 {
			found[key] = values
		}
	}
	return found, nil
}

// valuesByArm returns nil when the label varies within an arm.
func valuesByArm(members []*member, key string) map[string]string {
	values := map[string]string{}
	for _, m := range members {
		value, set := m.Summary.Labels[key]
		if !set && m.State != campaign.Accepted {
			continue // it may have stopped before its last labels were given
		}
		if earlier, seen := values[m.arm]; seen && earlier != value {
			return nil
		}
		values[m.arm] = value
	}
	return values
}

func describeLabels(labels map[string]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		parts = append(parts, key+"="+cmp.Or(labels[key], `""`))
	}
	return strings.Join(parts, " ")
}
