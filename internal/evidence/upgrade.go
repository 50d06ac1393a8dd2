package evidence

import (
	"path/filepath"

	"cellmeter/delta"
	"cellmeter/internal/results"
)

// upgradeClient reads an older release's copy of the result file again, since that release took less from it.
// The stored reading stays when the copy is gone or cannot be read.
func upgradeClient(dir string, m Manifest, stored *delta.ClientReading) *delta.ClientReading {
	if m.Derivation >= delta.Derivation || stored == nil || stored.Error != "" || !filepath.IsLocal(stored.File) {
		return stored
	}
	reading, err := results.Read(filepath.Join(dir, stored.File), m.Setup.Cell)
	if err != nil {
		return stored
	}
	reading.File = stored.File
	return reading
}
