package scripted

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
)

// Holds checks that the JSON of got has everything in want, a JSON document; got may have more keys.
// Numbers are compared as text. Null also matches an absent key, and {} matches only an empty object.
func Holds(tb testing.TB, got any, want string) {
	tb.Helper()
	text, err := json.Marshal(got)
	if err != nil {
		tb.Fatal(err)
	}
	for _, difference := range differences("", decode(tb, text), decode(tb, []byte(want))) {
		tb.Error(difference)
	}
}

func decode(tb testing.TB, text []byte) (value any) {
	tb.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || decoder.More() {
		tb.Fatalf("not one JSON document (%v): %s", err, text)
	}
	return value
}

func differences(path string, got, want any) (found []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok && (len(want) > 0 || len(got) == 0) {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				found = append(found, differences(path+"."+key, got[key], want[key])...)
			}
			return found
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), got[i], want[i])...)
			}
			return found
		}
	default:
		if got == want {
			return nil
		}
	}
	gotText, _ := json.Marshal(got) // both were decoded from JSON
	wantText, _ := json.Marshal(want)
	return []string{fmt.Sprintf("%s is %.1000s, want %s", path, gotText, wantText)}
}
