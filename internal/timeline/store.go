package timeline

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// File is the name of a Timeline, as JSON, in a cell's folder.
const File = "timeline.json"

// format changes whenever a stored timeline should be derived again.
const format = 1

// Store writes the timeline into a cell's folder. Call it before the evidence is listed and hashed.
func (t Timeline) Store(dir string) error {
	file, err := os.Create(filepath.Join(dir, File))
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(t), file.Sync(), file.Close())
}

// Load returns the timeline of the cell in dir. The stored one only saves time,
// so a cell without a usable one, such as a killed recorder leaves, is replayed.
func Load(dir string) (Timeline, error) {
	var t Timeline
	if text, err := os.ReadFile(filepath.Join(dir, File)); err == nil && json.Unmarshal(text, &t) == nil && t.usable() {
		return t, nil
	}
	return Replay(dir)
}

func (t Timeline) usable() bool {
	return t.Format == format && !slices.ContainsFunc(t.Series, func(s Series) bool { return len(s.Times) == 0 || len(s.Times) != len(s.Values) })
}

// Replay derives the timeline of the cell in dir from its readings.
func Replay(dir string) (Timeline, error) {
	manifest, err := evidence.ReadManifest(dir)
	if err != nil {
		return Timeline{}, err
	}
	if manifest.Fleet != nil {
		return loadHosts(dir)
	}
	accumulator := delta.NewAccumulator(manifest.Setup)
	fold := NewFold(manifest.Setup, accumulator.Levels)
	err = evidence.Replay(dir, manifest, func(r delta.Reading, _ []byte) error {
		if err := accumulator.Add(r); err != nil {
			return err
		}
		fold.Add(r)
		return nil
	})
	if err != nil {
		return Timeline{}, err
	}
	return fold.Timeline(), nil
}
