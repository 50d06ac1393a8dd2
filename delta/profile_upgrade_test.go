package delta_test

import (
	"testing"

	"cellmeter/delta"
)

func TestOnlyBuiltinProfilesAreUpgraded(t *testing.T) {
	own, err := delta.ParseProfile([]byte("kind: vllm\nprefixes: ['vllm:']"))
	if err != nil {
		t.Fatal(err)
	}
	stored := []delta.Profile{own, {Kind: "vllm", Builtin: true}}
	if delta.UpgradeProfiles(stored); stored[0].Roles != nil || stored[1].Roles == nil {
		t.Errorf("the user's profile has %d roles and the built-in one %d", len(stored[0].Roles), len(stored[1].Roles))
	}
}
