package delta

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
)

const genericKind = "generic"

//go:embed profiles/*.yaml
var profileFiles embed.FS

// BuiltinProfiles returns the profiles of the engines that cellmeter knows, the
// generic one last. The caller must not change them.
func BuiltinProfiles() []Profile { return slices.Clip(builtinProfiles()) }

var builtinProfiles = sync.OnceValue(func() (profiles []Profile) {
	// A gateway or Triton can print another engine's names beside its own; on a tie the earlier wins.
	for _, name := range []string{"flare", "vllm", "sglang", "trtllm", "llamacpp", "tgi", "triton", genericKind} {
		text, _ := profileFiles.ReadFile("profiles/" + name + ".yaml")
		profile, err := decodeProfile(text)
		if err != nil {
			panic(fmt.Sprintf("built-in profile %s: %v", name, err))
		}
		profile.Builtin = true
		profiles = append(profiles, profile)
	}
	return profiles
})

// ParseProfile reads and checks a profile file. Unknown keys are errors.
func ParseProfile(text []byte) (Profile, error) {
	profile, err := decodeProfile(text)
	if err != nil {
		return Profile{}, err
	}
	return profile, profile.Validate()
}

func decodeProfile(text []byte) (profile Profile, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err = decoder.Decode(&profile); errors.Is(err, io.EOF) {
		return profile, errors.New("the profile is empty")
	}
	var rest any // nil after a closing "---"
	if err == nil && !errors.Is(decoder.Decode(&rest), io.EOF) && (rest != nil || !errors.Is(decoder.Decode(&rest), io.EOF)) {
		return profile, errors.New("the file holds more than one profile; give each its own file")
	}
	return profile, err
}

// Validate checks what the file format alone cannot.
func (p *Profile) Validate() error {
	switch {
	case !regexp.MustCompile(`^[\w.-]+$`).MatchString(p.Kind):
		return errors.New("kind must be one word that names the engine")
	case p.Kind != genericKind && len(p.Prefixes) == 0 || slices.Contains(p.Prefixes, ""):
		return errors.New("prefixes must list how the engine's metric names start")
	case !(p.QuietSeconds >= 0 && p.QuietSeconds <= 3600):
		return errors.New("quiet_seconds must be between 0 and 3600")
	case slices.ContainsFunc(slices.Collect(maps.Values(p.Steps)), func(step float64) bool { return !(step > 0 && Float(step).Finite()) }):
		return errors.New("steps must be numbers above 0")
	case p.SignificantDigits < 0:
		return errors.New("significant_digits cannot be negative")
	case !slices.Contains([]SizeLines{"", SizesPerPool, SizesLast, SizesTotal}, p.Log.Sizes):
		return fmt.Errorf("log: sizes is %q; use per_pool, last or total", p.Log.Sizes)
	}
	for _, role := range slices.Sorted(maps.Keys(p.Roles)) {
		if !slices.Contains(allRoles, role) {
			return fmt.Errorf("roles: %q is not one of %v", role, allRoles)
		}
		if err := validateSources(p.Roles[role], slices.Contains(gaugeRoles, role)); err != nil {
			return fmt.Errorf("roles: %s: %w", role, err)
		}
	}
	if err := validateSources(slices.Concat(p.Idle, p.IdleFallback, p.Unprefixed), true); err != nil {
		return fmt.Errorf("idle or unprefixed: %w", err)
	}
	_, err := compileLogRules(p.Log)
	return err
}

func validateSources(sources []Source, gauge bool) error {
	for _, s := range sources {
		switch {
		case s.Name == "":
			return errors.New("a source has no name")
		case !slices.Contains([]Absence{"", AbsentIsZero, AbsentIsZeroDeclared}, s.Absent):
			return fmt.Errorf("%s: absent is %q; use zero or zero_if_declared", s.Name, s.Absent)
		case !gauge && (s.Label != "" || s.By != "" || s.Largest || s.Minus != nil || s.Times != nil || s.Over != nil || s.Scale != 0):
			return fmt.Errorf("%s: label, by, largest, minus, times, over and scale are for gauges only", s.Name)
		case !Float(s.Scale).Finite():
			return fmt.Errorf("%s: scale is not a finite number", s.Name)
		}
		for _, pattern := range slices.Concat(slices.Collect(maps.Values(s.Where)), slices.Collect(maps.Values(s.Unless))) {
			_, alone := regexp.Compile(pattern)
			if _, whole := regexp.Compile(wholeValue(pattern)); alone != nil || whole != nil {
				return fmt.Errorf("%s: %w", s.Name, cmp.Or(alone, whole))
			}
		}
		if err := validateSources(s.terms(), gauge); err != nil {
			return err
		}
	}
	return nil
}
