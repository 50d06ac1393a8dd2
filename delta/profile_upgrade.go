package delta

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
)

// unmarkedBuiltins holds the start of the SHA-256 of each built-in profile of derivation 1, which stored no Builtin flag.
var unmarkedBuiltins = map[string]string{
	"flare":    "d45b2cad6d5b9d97",
	"vllm":     "de30601bb996e0df",
	"sglang":   "d36332cd017eb6e7",
	"trtllm":   "18f561d3a4c034bc",
	"llamacpp": "f3b3287e85caa219",
	"tgi":      "d54e20aa42741c4d",
	"triton":   "715b064aa6474650",
	"generic":  "157e40f218633929",
}

// UpgradeProfiles replaces an older release's built-in profiles with this release's, in place. A user's profile is kept.
func UpgradeProfiles(stored []Profile) {
	for i, profile := range stored {
		text, _ := json.Marshal(profile) // it was decoded from JSON
		hash := sha256.Sum256(text)
		if !profile.Builtin && unmarkedBuiltins[profile.Kind] != hex.EncodeToString(hash[:8]) {
			continue
		}
		if j := slices.IndexFunc(BuiltinProfiles(), func(p Profile) bool { return p.Kind == profile.Kind }); j >= 0 {
			stored[i] = BuiltinProfiles()[j]
		}
	}
}
