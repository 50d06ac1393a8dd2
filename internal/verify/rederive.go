package verify

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// rederive replays evidence whose hashes hold, and sets the outcome against the stored summary.
func (r *Result) rederive(stored storedSummary) error {
	manifest, err := evidence.ReadManifest(r.Dir)
	if err != nil {
		return err
	}
	// A later release may end a cell that an earlier one began, but the number in the summary never excuses more than the hashed one does.
	older := stored.Derivation < delta.Derivation && stored.Derivation >= manifest.Derivation
	if newest := max(stored.Derivation, manifest.Derivation); newest > delta.Derivation {
		r.add(problem(Newer, ".derivation", "the cell claims derivation %d, and this cellmeter knows up to %d: upgrade it to check the summary", newest, delta.Derivation))
		return nil
	}
	derived, err := r.replay(manifest)
	if err != nil {
		return err
	}
	if derived.Evidence = stored.Evidence; older {
		derived.Derivation = stored.Derivation
	}
	differences, err := stored.differences(derived)
	for _, d := range differences {
		if older && !recorded(d.Name) {
			r.Changes = append(r.Changes, d)
		} else {
			r.add(d)
		}
	}
	return err
}

// recorded reports whether a field is copied from the evidence, so that no change of arithmetic explains a difference.
func recorded(field string) bool {
	return slices.ContainsFunc([]string{".cell", ".labels", ".started_at", ".command.program", ".command.exit_status"}, func(name string) bool {
		rest, found := strings.CutPrefix(field, name)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// replay derives the summary, and checks the plain copies of each engine's first and last scrape in the same pass.
func (r *Result) replay(manifest evidence.Manifest) (delta.Summary, error) {
	if manifest.Fleet != nil {
		return r.replayHosts()
	}
	accumulator := delta.NewAccumulator(manifest.Setup)
	first, last := map[string][]byte{}, map[string][]byte{}
	err := evidence.Replay(r.Dir, manifest, func(reading delta.Reading, body []byte) error {
		if s := reading.Scrape; s != nil && s.Page != nil {
			if _, seen := first[s.Engine]; !seen {
				first[s.Engine] = slices.Clone(body)
			}
			last[s.Engine] = append(last[s.Engine][:0], body...)
			r.ScrapeBytes += int64(len(body))
		}
		return accumulator.Add(reading)
	})
	if err != nil {
		return delta.Summary{}, err
	}
	for _, engine := range manifest.Setup.Engines {
		if body, scraped := first[engine.Name]; scraped {
			r.checkCopy(engine.Name, "first", body)
			r.checkCopy(engine.Name, "last", last[engine.Name])
		}
	}
	return accumulator.Summary(), nil
}

// replayHosts checks each host of a merged cell as the cell that it is, and merges them again.
func (r *Result) replayHosts() (delta.Summary, error) {
	parts, err := evidence.Parts(r.Dir)
	if err != nil {
		return delta.Summary{}, err
	}
	for _, part := range parts {
		host := Cell(part.Dir)
		r.ScrapeBytes += host.ScrapeBytes
		for _, p := range host.Problems {
			r.add(problem(p.Kind, p.Name, "in the cell of the host %s: %s", filepath.Base(part.Dir), p.Message))
		}
	}
	derived, err := evidence.Derive(r.Dir)
	if err != nil {
		return delta.Summary{}, err
	}
	return *derived, nil
}

func (r *Result) checkCopy(engine, end string, want []byte) {
	path := filepath.Join("engines", engine, end+".prom")
	if got, err := os.ReadFile(filepath.Join(r.Dir, path)); err != nil {
		r.add(problem(Unreadable, path, "%v", err))
	} else if !bytes.Equal(got, want) {
		r.add(problem(Inconsistent, path, "it is not the %s scrape of the engine's stream", end))
	}
}
