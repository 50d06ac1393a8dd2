package compare

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const digits = "0123456789"

func isRepeatWord(word string) bool {
	return slices.Contains([]string{"repeat", "rep", "repetition", "replicate", "run", "trial", "iteration", "iter"}, strings.ToLower(word))
}

// isSetting reports whether a number after this word is a size rather than a count of repeats.
func isSetting(word string) bool {
	return slices.Contains([]string{
		"c", "conc", "concurrency", "users", "clients", "workers", "b", "bs", "batch", "rate", "qps", "rps",
		"ctx", "context", "len", "isl", "osl", "tp", "pp", "dp", "ep", "gpus", "turns",
	}, strings.ToLower(word))
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, digits) == "" }

// words splits at punctuation, but keeps 0.5 whole.
func words(text string) []string {
	runes := []rune(text)
	for i, r := range runes {
		decimal := r == '.' && i > 0 && i+1 < len(runes) && unicode.IsDigit(runes[i-1]) && unicode.IsDigit(runes[i+1])
		if r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !decimal {
			runes[i] = ' '
		}
	}
	return strings.Fields(string(runes))
}

// withoutLabel removes the last mention of a label's value, with or without its key.
func withoutLabel(stem []string, key, value string) ([]string, bool) {
	if len(words(value)) == 0 {
		return stem, false
	}
	for _, mention := range [][]string{words(key + " " + value), words(key + value), words(value)} {
		for i := len(stem) - len(mention); i >= 0; i-- {
			if slices.EqualFunc(stem[i:i+len(mention)], mention, strings.EqualFold) {
				return slices.Delete(stem, i, i+len(mention)), true
			}
		}
	}
	return stem, false
}

// withoutArm also finds the arm in a word such as baseline2.
func withoutArm(stem []string, by, arm string) ([]string, bool) {
	if stem, found := withoutLabel(stem, by, arm); found {
		return stem, true
	}
	for i, word := range stem {
		if rest, found := strings.CutPrefix(word, arm); found && isNumber(rest) && arm != "" && arm == strings.TrimRight(arm, digits) {
			return slices.Replace(stem, i, i+1, rest), true
		}
	}
	return stem, false
}

// withoutRepeatMarks removes the likes of rep2 and run-3.
func withoutRepeatMarks(stem []string) (rest []string, found bool) {
	for i := 0; i < len(stem); i++ {
		word := strings.TrimRight(stem[i], digits)
		switch {
		case isRepeatWord(word) && word != stem[i]:
		case isRepeatWord(word) && i+1 < len(stem) && isNumber(stem[i+1]):
			i++
		default:
			rest = append(rest, stem[i])
		}
	}
	return rest, len(rest) < len(stem)
}

// findStems takes from each name what tells the arm or the repeat, which leaves what tells the workload.
func findStems(members []*member, pairsNothing func(key string) bool, by string) {
	for _, m := range members {
		var marked bool
		m.stem, m.namesArm = withoutArm(words(m.Name), by, m.arm)
		m.stem, marked = withoutRepeatMarks(m.stem)
		for _, key := range slices.Sorted(maps.Keys(m.Summary.Labels)) {
			switch value := m.Summary.Labels[key]; {
			case key == by || !pairsNothing(key):
			case !isRepeatWord(key):
				m.stem, _ = withoutLabel(m.stem, key, value)
			case marked:
				m.repeat = true
			default:
				m.repeat = true
				m.stem, _ = withoutLabel(m.stem, "r", value)
			}
		}
	}
	dropNicknames(members)
}

// dropNicknames removes the words that stand for an arm in place of its value: those in all of its names and in no other's.
func dropNicknames(members []*member) {
	arms := byArm(members)
	nicknames := make([][]string, len(arms))
	for i, arm := range arms {
		candidates := arm[0].stem
		if arm[0].namesArm {
			candidates = words(path.Dir(arm[0].Name))
		}
		for _, word := range candidates {
			if !slices.ContainsFunc(members, func(m *member) bool { return slices.Contains(m.stem, word) != (m.arm == arm[0].arm) }) {
				nicknames[i] = append(nicknames[i], word)
			}
		}
	}
	for i, arm := range arms {
		for _, m := range arm {
			m.stem = slices.DeleteFunc(m.stem, func(word string) bool { return slices.Contains(nicknames[i], word) })
		}
	}
}

func stemText(m *member) string { return strings.Join(m.stem, "-") }

// counted splits off a number such as 2 or r2 at either end of a stem. A stem without one is the first of its kind.
func counted(stem []string) (rest []string, n int) {
	number := func(word string) (int, bool) {
		n, err := strconv.Atoi(strings.TrimPrefix(word, "r"))
		return n, err == nil
	}
	last := len(stem) - 1
	if last < 0 {
		return stem, 1
	} else if n, ok := number(stem[last]); ok && (last == 0 || !isSetting(stem[last-1])) {
		return stem[:last], n
	} else if n, ok := number(stem[0]); ok {
		return stem[1:], n
	}
	return stem, 1
}

// countsUp reports whether the names are numbered 1, 2, 3 or 0, 1, 2, as a loop numbers its repeats, and not 1, 2, 4.
func countsUp(members []*member) bool {
	var numbers []int
	for _, m := range members {
		_, n := counted(m.stem)
		numbers = append(numbers, n)
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	return len(numbers) > 1 && numbers[0] <= 1 && numbers[len(numbers)-1]-numbers[0] == len(numbers)-1
}
