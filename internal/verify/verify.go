// Package verify checks that a cell's files are those that its summary lists,
// and that the summary follows from them. docs/verify.md says what that proves.
package verify

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cellmeter/internal/campaign"
	"cellmeter/internal/evidence"
)

// Schema names the format of a Report.
const Schema = "cellmeter.verify/v1"

// Outcome is what became of one cell.
type Outcome string

// The outcomes. Failed and NoSummary do not pass.
const (
	Verified  Outcome = "verified"
	Rederived Outcome = "rederived" // the evidence is intact, and this release derives from it otherwise than an older one did
	Failed    Outcome = "failed"
	NoSummary Outcome = "no_summary"
)

// Kind names a kind of Problem.
type Kind string

// The kinds. Field is about a field of the summary, and the others about a file.
const (
	Changed      Kind = "changed"
	Missing      Kind = "missing"
	Unlisted     Kind = "unlisted"
	Outside      Kind = "outside"
	Irregular    Kind = "irregular"
	Unreadable   Kind = "unreadable"
	Inconsistent Kind = "inconsistent"
	Newer        Kind = "newer"
	Field        Kind = "field"
)

// Problem is one thing that is not as it should be.
type Problem struct {
	Kind    Kind   `json:"kind"`
	Name    string `json:"name"` // a path within the cell, or a field as jq would name it
	Message string `json:"message"`
}

func problem(kind Kind, name, format string, args ...any) Problem {
	return Problem{kind, name, fmt.Sprintf(format, args...)}
}

// Result is the check of one cell.
type Result struct {
	Cell    string  `json:"cell"`
	Dir     string  `json:"dir"`
	Outcome Outcome `json:"outcome"`
	// SummarySHA256 pins the whole cell, since the summary holds the other hashes.
	SummarySHA256 string    `json:"summary_sha256,omitempty"`
	Files         int       `json:"files"`
	ScrapeBytes   int64     `json:"scrape_bytes"` // replayed, uncompressed
	Problems      []Problem `json:"problems"`
	Changes       []Problem `json:"changes"` // fields that an older release derived differently
}

// Report is the check of a campaign.
type Report struct {
	Schema string   `json:"schema"`
	Passed bool     `json:"passed"`
	Cells  []Result `json:"cells"`
}

// Campaign checks every cell, on all cores. It writes nothing.
func Campaign(c *campaign.Campaign) Report {
	r := Report{Schema: Schema, Cells: make([]Result, len(c.Cells))}
	c.Each(func(i int) {
		r.Cells[i] = Cell(c.Cells[i].Dir)
		r.Cells[i].Cell = c.Cells[i].Name
	})
	r.Passed = !slices.ContainsFunc(r.Cells, func(cell Result) bool { return len(cell.Problems) > 0 })
	return r
}

// Cell checks the cell in dir.
func Cell(dir string) Result {
	r := Result{Cell: filepath.Base(dir), Dir: dir, Outcome: Verified, Problems: []Problem{}, Changes: []Problem{}}
	switch err := r.check(); {
	case errors.Is(err, errNoSummary):
		r.Outcome = NoSummary
		r.add(problem(Missing, evidence.SummaryFile, "the cell is still open, its recorder was killed, or the file was removed; no hashes exist to check. cellmeter end finishes it"))
	case err != nil:
		r.Outcome = Failed
		r.add(problem(Unreadable, r.culprit(err), "%v", err))
	case len(r.Problems) > 0:
		r.Outcome = Failed
	case len(r.Changes) > 0:
		r.Outcome = Rederived
	}
	return r
}

var errNoSummary = errors.New("no summary")

func (r *Result) add(problems ...Problem) { r.Problems = append(r.Problems, problems...) }

// culprit names the file that an error is about, or else the cell's folder.
func (r *Result) culprit(err error) string {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		if path, err := filepath.Rel(r.Dir, failure.Path); err == nil {
			return path
		}
	}
	return "."
}

func (r *Result) check() error {
	// This goes first, so that nothing below follows a link out of the cell or waits on a pipe.
	if odd, err := irregularFiles(r.Dir); err != nil || len(odd) > 0 {
		r.add(odd...)
		return err
	}
	text, err := os.ReadFile(filepath.Join(r.Dir, evidence.SummaryFile))
	if errors.Is(err, fs.ErrNotExist) {
		return errNoSummary
	} else if err != nil {
		return err
	}
	hash := sha256.Sum256(text)
	r.SummarySHA256 = hex.EncodeToString(hash[:])
	stored, err := parseSummary(text)
	if err != nil {
		r.add(problem(Unreadable, evidence.SummaryFile, "%v", err))
		return nil
	}
	found, err := evidence.List(r.Dir)
	if err != nil {
		return err
	}
	r.Files = len(stored.Evidence)
	r.add(compareFiles(stored.Evidence, found)...)
	if slices.ContainsFunc(r.Problems, func(p Problem) bool { return p.Kind == Changed || p.Kind == Missing }) {
		return nil // what damaged evidence gives would only bury the file's name
	}
	return r.rederive(stored)
}
