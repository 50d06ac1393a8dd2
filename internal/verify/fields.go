package verify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// storedSummary is compared as JSON rather than as a delta.Summary, which would drop the fields that it does not know.
type storedSummary struct {
	Derivation int                  `json:"derivation"`
	Evidence   []delta.EvidenceFile `json:"evidence"`
	text       []byte
}

func parseSummary(text []byte) (storedSummary, error) {
	s := storedSummary{text: text}
	err := json.Unmarshal(text, &s)
	return s, err
}

// differences names the fields in which the stored summary departs from the derived one. Layout and key order do not count.
func (s storedSummary) differences(derived delta.Summary) ([]Problem, error) {
	text, err := evidence.EncodeJSON(derived)
	if err != nil || bytes.Equal(text, s.text) {
		return nil, err
	}
	got, err := decode(s.text)
	if err != nil {
		return nil, err
	}
	want, err := decode(text)
	if err != nil {
		return nil, err
	}
	return compareValues("", got, want), nil
}

type (
	absent struct{}
	// twice stands for a key that is given more than once: readers disagree on which counts.
	twice struct{}
)

func decode(text []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decodeValue(decoder)
}

func decodeValue(decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	if _, nested := token.(json.Delim); !nested {
		return token, err
	}
	var items []any // in an object, keys and values in turn
	for decoder.More() {
		item, err := decodeValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); err != nil || token == json.Delim('[') {
		return items, err
	}
	object := map[string]any{}
	for member := range slices.Chunk(items, 2) {
		key, value := member[0].(string), member[1]
		if _, seen := object[key]; seen {
			value = twice{}
		}
		object[key] = value
	}
	return object, nil
}

func compareValues(path string, stored, derived any) (found []Problem) {
	switch got := stored.(type) {
	case map[string]any:
		if want, ok := derived.(map[string]any); ok {
			both := maps.Clone(got)
			maps.Copy(both, want)
			for _, key := range slices.Sorted(maps.Keys(both)) {
				found = append(found, compareValues(path+accessor(key), member(got, key), member(want, key))...)
			}
			return found
		}
	case []any:
		if want, ok := derived.([]any); ok {
			for i := range max(len(got), len(want)) {
				found = append(found, compareValues(fmt.Sprintf("%s[%d]", path, i), element(got, i), element(want, i))...)
			}
			return found
		}
	case json.Number:
		if want, ok := derived.(json.Number); ok && sameNumber(got, want) {
			return nil
		}
	default:
		if stored == derived {
			return nil
		}
	}
	return []Problem{problem(Field, path, "stored %s, derived %s", describe(stored), describe(derived))}
}

func sameNumber(a, b json.Number) bool {
	x, errX := delta.ParseNumber(string(a))
	y, errY := delta.ParseNumber(string(b))
	return errX == nil && errY == nil && x == y
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return absent{}
}

func element(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return absent{}
}

func accessor(key string) string {
	const letters = "abcdefghijklmnopqrstuvwxyz_"
	if key != "" && strings.Contains(letters, key[:1]) && strings.Trim(key, letters+"0123456789") == "" {
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}

func describe(value any) string {
	const longest = 200
	switch value.(type) {
	case absent:
		return "nothing"
	case twice:
		return "more than once"
	}
	text, _ := json.Marshal(value) // it came from JSON
	if runes := []rune(string(text)); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return string(text)
}
