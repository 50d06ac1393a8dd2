package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cellmeter/delta"
)

// A merged cell has each host's whole cell under hostsFolder, and no readings of its own.
const (
	hostsFolder = "hosts"
	clientFile  = "client.json" // the normal form of the results
)

// Part is the readings of one host.
type Part struct {
	// Prefix turns the part's engine names into the summary's: "HOST/", or "" in a plain cell.
	Prefix string
	// Dir is a plain cell, for ReadManifest and Replay.
	Dir string
	// Engines are a host's, without the prefix. It is empty in a plain cell.
	Engines []string
}

// Parts lists the parts of the cell in dir. A plain cell is one part, and a lost host has none.
func Parts(dir string) (parts []Part, err error) {
	m, err := ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	if m.Fleet == nil {
		return []Part{{Dir: dir}}, nil
	}
	for _, host := range m.Fleet.Hosts {
		if host.Lost == "" {
			parts = append(parts, Part{host.Name + "/", HostDir(dir, host.Name), host.Engines})
		}
	}
	return parts, nil
}

// HostDir returns the folder of one host in the merged cell dir.
func HostDir(dir, host string) string { return filepath.Join(dir, hostsFolder, host) }

func checkFleet(fleet *delta.Fleet) error {
	if len(fleet.Hosts) == 0 {
		return errors.New("it names no host")
	}
	for i, host := range fleet.Hosts {
		if !IsEngineName(host.Name) || slices.ContainsFunc(fleet.Hosts[:i], func(h delta.FleetHost) bool { return h.Name == host.Name }) {
			return fmt.Errorf("%q is not a host's name, or is there twice", host.Name)
		}
		if len(host.Engines) == 0 {
			return fmt.Errorf("the host %s has no engine", host.Name)
		}
	}
	return nil
}

func deriveFleet(dir string, merged Manifest) (*delta.Summary, error) {
	fleet := *merged.Fleet
	if err := readJSON(filepath.Join(dir, clientFile), &fleet.Client); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	merged.Setup.Cell = fleet.Cell
	fleet.Client = upgradeClient(dir, merged, fleet.Client)
	for i, host := range fleet.Hosts {
		if host.Lost != "" {
			continue
		}
		part := HostDir(dir, host.Name)
		m, err := ReadManifest(part)
		if err != nil {
			return nil, err
		}
		if m.Fleet != nil {
			return nil, fmt.Errorf("%s is a merged cell, not one host's", part)
		}
		if fleet.Hosts[i].Readings, err = fold(part, m); err != nil {
			return nil, err
		}
	}
	return new(fleet.Summary()), nil
}

// Merging makes a merged cell in a folder that holds each host's cell in its [HostDir].
type Merging struct{ *Writer }

// Merge starts on the existing folder dir. Results and attachments can be copied in before Finish.
func Merge(dir string) Merging { return Merging{&Writer{dir: dir}} }

// Finish stores the fleet, and the summary that is derived from what is then in the folder.
func (m Merging) Finish(fleet delta.Fleet) (*delta.Summary, error) {
	if err := os.RemoveAll(filepath.Join(m.dir, clientFile)); err != nil {
		return nil, err
	}
	if fleet.Client != nil {
		if err := WriteJSON(filepath.Join(m.dir, clientFile), fleet.Client); err != nil {
			return nil, err
		}
	}
	manifest := Manifest{Format: FormatVersion, Derivation: delta.Derivation, Fleet: &fleet}
	if err := WriteJSON(filepath.Join(m.dir, manifestFile), manifest); err != nil {
		return nil, err
	}
	summary, err := Derive(m.dir)
	if err != nil {
		return nil, err
	}
	return summary, m.Writer.Finish(summary)
}
