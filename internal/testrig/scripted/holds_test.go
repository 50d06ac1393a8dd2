package scripted

import "testing"

func TestHoldsFindsEachDifference(t *testing.T) {
	got := decode(t, []byte(`{"a": {"n": 9007199254740993, "zero": 0}, "list": [1, 2]}`))
	for want, count := range map[string]int{
		`{"a": {"n": 9007199254740993}, "absent": null}`: 0,
		`{"a": {"n": 9007199254740992, "zero": null}}`:   2,
		`{"a": {}}`:                   1,
		`{"a": 1, "absent": 0}`:       2,
		`{"list": [1]}`:               1,
		`{"list": [1, 3]}`:            1,
		`{"absent": {"below": null}}`: 1,
	} {
		if found := differences("", got, decode(t, []byte(want))); len(found) != count {
			t.Errorf("%s: found %q, want %d differences", want, found, count)
		}
	}
}
