package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// load fills in a cell that was found, and returns the labels of its phases.
func (c *Cell) load(options Options) (phases []string) {
	whole, finished, err := readCell(c.Dir, options)
	if err != nil {
		c.State, c.Why = Broken, strings.ReplaceAll(err.Error(), c.Dir+"/", "")+"."
		return nil
	}
	for _, phase := range whole.Phases {
		phases = append(phases, phase.Label)
	}
	if c.State, c.Why = judge(whole); !finished && c.State != Interrupted {
		c.State, c.Why = Interrupted, strings.TrimSpace("it has no "+evidence.SummaryFile+", so its figures are derived from the stored readings. "+c.Why)
	}
	c.Phase = cmp.Or(options.Phase, whole.Phase)
	if narrow, ok := whole.Narrow(c.Phase); ok {
		c.Summary = narrow
		return phases
	}
	// The whole cell's figures must not pass for those of a phase.
	if c.Why = strings.TrimSpace(fmt.Sprintf("%s it has no phase %q.", c.Why, c.Phase)); c.State == Accepted {
		c.State = Missing
	}
	return phases
}

func readCell(dir string, options Options) (s *delta.Summary, finished bool, err error) {
	text, err := os.ReadFile(filepath.Join(dir, evidence.SummaryFile))
	if errors.Is(err, fs.ErrNotExist) {
		s, err = evidence.Derive(dir)
		return s, false, err
	} else if err != nil {
		return nil, true, err
	}
	if s, err = decodeSummary(text, options); err != nil {
		return nil, true, fmt.Errorf("%s cannot be read: %w", evidence.SummaryFile, err)
	}
	if s.Derivation < delta.Derivation && !options.KeepDerivation {
		s = upgradeSummary(dir, s)
	}
	return s, true, nil
}

// checkPhase catches a mistyped phase, which would leave every cell missing.
func (c *Campaign) checkPhase(labels []string) error {
	readable := slices.ContainsFunc(c.Cells, func(cell Cell) bool { return cell.Phase != "" })
	switch slices.Sort(labels); {
	case c.Phase == "" || !readable || slices.Contains(labels, c.Phase):
		return nil
	case len(labels) == 0:
		return fmt.Errorf("no cell has the phase %q, or any other: cellmeter mark starts one", c.Phase)
	}
	const most = 10
	labels = slices.Compact(labels)
	return fmt.Errorf("no cell has the phase %q; there are %q", c.Phase, labels[:min(most, len(labels))])
}
