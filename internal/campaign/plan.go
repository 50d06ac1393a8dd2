package campaign

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"cellmeter/internal/textfile"
)

// planned puts the cells in the plan's order, and adds those that were not found.
// A plan names a cell by the end of its path: NAME, or ARM/NAME.
func planned(found []Cell, file string) ([]Cell, error) {
	const largest = 64 << 20 // a whole anvil document can be the plan
	text, err := textfile.Read(file, largest)
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	names, err := parsePlan(text)
	if err != nil {
		return nil, fmt.Errorf("the plan %s: %w", file, err)
	}
	var dirs []string
	for _, c := range found {
		dirs = append(dirs, norm.NFC.String(c.Dir)) // a Mac spells accents as two characters
	}
	var cells []Cell
	taken, listed := make([]bool, len(found)), map[string]bool{}
	for _, name := range names {
		if listed[name] {
			continue
		}
		listed[name] = true
		ending := "/" + norm.NFC.String(strings.TrimPrefix(name, "/"))
		matches := func(dir string) bool { return strings.HasSuffix(dir, ending) }
		i := slices.IndexFunc(dirs, matches)
		if i < 0 {
			cells = append(cells, Cell{Name: name, State: Missing, Why: "the plan requires it, and no such cell was found.", Required: true})
			continue
		}
		if j := slices.IndexFunc(dirs[i+1:], matches); j >= 0 {
			return nil, fmt.Errorf("the plan %s: %q could be %s or %s: name each cell with its folder", file, name, found[i].Name, found[i+1+j].Name)
		}
		if !taken[i] {
			taken[i], cells = true, append(cells, Cell{Name: name, Dir: found[i].Dir, Required: true})
		}
	}
	for i, c := range found {
		if !taken[i] {
			cells = append(cells, Cell{Name: c.Name, Dir: c.Dir})
		}
	}
	return cells, nil
}

func parsePlan(text []byte) (names []string, err error) {
	// Comments and Markdown's fences become empty lines, so that errors keep their line numbers.
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	for i, line := range lines {
		if lines[i] = strings.TrimSpace(line); strings.HasPrefix(lines[i], "#") || strings.HasPrefix(lines[i], "//") || strings.HasPrefix(lines[i], "```") {
			lines[i] = ""
		}
		if name, _, _ := strings.Cut(strings.ReplaceAll(lines[i], "\t#", " #"), " # "); name != "" {
			names = append(names, name)
		}
	}
	if len(names) > 0 && (names[0][0] == '[' || names[0][0] == '{') {
		if names, err = parseJSONPlan([]byte(strings.Join(lines, "\n"))); err != nil {
			return nil, err
		}
	}
	if len(names) == 0 {
		return nil, errors.New("it lists no cell: give one name a line, a JSON list, or a document with required_cells")
	}
	for i, name := range names {
		if name = strings.TrimSpace(name); name == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return nil, fmt.Errorf("entry %d, %.40q, cannot be a cell's name: give one name a line, in UTF-8", i+1, name)
		}
		names[i] = path.Clean(name)
	}
	return names, nil
}

func parseJSONPlan(text []byte) (names []string, err error) {
	var document struct {
		Required []string `json:"required_cells"`
		Coverage struct {
			Required []string `json:"required_cells"`
		} `json:"metrics_coverage"`
	}
	if bytes.TrimSpace(text)[0] == '[' {
		err = json.Unmarshal(text, &names)
	} else if err = json.Unmarshal(text, &document); document.Required != nil {
		names = document.Required
	} else {
		names = document.Coverage.Required
	}
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(text[:bad.Offset], []byte("\n")), err)
	} else if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("the cells must be a list of strings, and it has a JSON %s", bad.Value)
	}
	return names, err
}
