package evidence

import (
	"fmt"
	"path/filepath"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/discover"
	"cellmeter/internal/logtail"
)

// FormatVersion is the version of the layout that this release writes.
const FormatVersion = 1

// Manifest is everything about a cell but its readings. It holds no credential.
type Manifest struct {
	Format int `json:"format"`
	// Derivation is that of the release that recorded the cell.
	Derivation int         `json:"derivation"`
	Setup      delta.Setup `json:"setup,omitzero"`
	Origin     Origin      `json:"origin,omitzero"`
	// Engines has an entry for each of Setup.Engines.
	Engines []EngineSource `json:"engines,omitempty"`
	// Fleet is set instead of the three above in a cell that is merged from several hosts. See [Parts].
	Fleet *delta.Fleet `json:"fleet,omitempty"`
}

// Origin is the moment from which the readings' monotonic times count.
type Origin struct {
	BootID    string        `json:"boot_id"`
	Monotonic time.Duration `json:"monotonic_ns"` // CLOCK_MONOTONIC
	UnixNano  int64         `json:"unix_ns"`
}

// EngineSource is how an engine was reached, and what was found behind its address.
type EngineSource struct {
	// Redacted is set when the address had a user or a query, which are not stored.
	Redacted bool            `json:"redacted,omitempty"`
	Found    discover.Engine `json:"found"`
	Log      logtail.Source  `json:"log,omitzero"`
}

// ReadManifest reads the manifest of the cell in dir.
func ReadManifest(dir string) (m Manifest, err error) {
	path := filepath.Join(dir, manifestFile)
	if err := readJSON(path, &m); m.Format > FormatVersion {
		return m, fmt.Errorf("%s has format %d, and this cellmeter reads up to %d: upgrade it", path, m.Format, FormatVersion)
	} else if err != nil {
		return m, err
	}
	if m.Format >= 1 && m.Fleet != nil {
		if err := checkFleet(m.Fleet); err != nil {
			return m, fmt.Errorf("%s: %w", path, err)
		}
		return m, nil
	}
	if m.Format < 1 || len(m.Engines) == 0 || len(m.Engines) != len(m.Setup.Engines) {
		return m, fmt.Errorf("%s is not the manifest of a cell", path)
	}
	for _, engine := range m.Setup.Engines {
		if !IsEngineName(engine.Name) {
			return m, fmt.Errorf("%s: %q is not an engine's name", path, engine.Name)
		}
	}
	for _, profile := range m.Setup.Profiles {
		if err := profile.Validate(); err != nil {
			return m, fmt.Errorf("%s: profile %q: %w", path, profile.Kind, err)
		}
	}
	if m.Derivation < delta.Derivation {
		delta.UpgradeProfiles(m.Setup.Profiles)
	}
	return m, nil
}
