package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/logtail"
	"cellmeter/internal/results"
	"cellmeter/scrape"
)

// DefaultEngine is the name of an engine that the user did not name.
const DefaultEngine = "engine"

// Saved is a cell that was recorded by other means.
type Saved struct {
	Name     string
	Scrapes  []string // oldest first, taken to be evenly spaced
	Log      string   // all of it is taken to be within the cell
	Results  string
	Duration time.Duration
	Labels   map[string]string
	Expect   delta.Expect
	Profiles []delta.Profile
}

// Diff derives the summary of saved scrapes.
func Diff(saved Saved) (*delta.Summary, error) {
	const notSaved = "saved scrapes do not show it"
	setup := delta.Setup{
		Cell: saved.Name, Labels: saved.Labels, Offline: true, Profiles: saved.Profiles, Expect: saved.Expect,
		Engines: []delta.EngineSetup{{Name: DefaultEngine, Log: delta.LogSetup{Source: saved.Log}}},
		GPU:     delta.GPUSetup{Unavailable: notSaved},
		Host:    delta.HostSetup{Unwatched: []delta.UnwatchedEngine{{Engine: DefaultEngine, Reason: notSaved, Remote: true}}},
	}
	accumulator := delta.NewAccumulator(setup)
	var failed error
	add := func(r delta.Reading) { failed = cmp.Or(failed, accumulator.Add(r)) }

	add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkStart}})
	var parser scrape.Parser
	var emptyErr error
	for i, path := range saved.Scrapes {
		page, err := parser.ParseFile(path)
		s := &delta.Scrape{Engine: DefaultEngine, Round: i, Page: page}
		if errors.Is(err, scrape.ErrEmpty) && i == len(saved.Scrapes)-1 {
			emptyErr, s.Error = err, err.Error()
		} else if err != nil {
			return nil, err
		}
		if i == 0 {
			saved.Profiles = delta.ProfilesFor(saved.Profiles, page)
		}
		at := time.Duration(float64(saved.Duration) * float64(i) / float64(len(saved.Scrapes)-1))
		add(delta.Reading{At: at, Scrape: s})
	}
	files := saved.Scrapes
	if saved.Log != "" {
		filter := delta.NewLogFilter(saved.Profiles)
		if err := logtail.ReadFile(saved.Log, func(line logtail.Line) { filter.Add(line.Text, line.Time) }); err != nil {
			return nil, fmt.Errorf("cannot read the log: %w", err)
		}
		add(delta.Reading{Log: &delta.LogReading{Engine: DefaultEngine, Lines: filter.Take(), Final: true}})
		files = append(slices.Clip(files), saved.Log)
	}
	// An empty last file is what curl leaves of a dead engine, but only the log can tell that from a mistake.
	if emptyErr != nil && accumulator.CrashCause(DefaultEngine) == "" {
		return nil, emptyErr
	}
	if saved.Results != "" {
		var client *delta.ClientReading
		path, err := results.Find(saved.Results, saved.Name, time.Time{})
		if err == nil {
			client, err = results.Read(path, saved.Name)
		}
		if err != nil {
			client = &delta.ClientReading{Error: err.Error()}
		}
		client.File, files = path, append(slices.Clip(files), path)
		add(delta.Reading{Client: client})
	}
	add(delta.Reading{At: saved.Duration, Mark: &delta.Mark{Kind: delta.MarkStop}})
	add(delta.Reading{At: saved.Duration, Mark: &delta.Mark{Kind: delta.MarkEnd}})

	summary := accumulator.Summary()
	for _, path := range files {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue // a pipe cannot be read twice
		}
		file, err := evidence.Describe(path)
		summary.Evidence, failed = append(summary.Evidence, file), cmp.Or(failed, err)
	}
	return &summary, failed
}
