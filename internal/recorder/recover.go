package recorder

import (
	"encoding/json"
	"slices"
	"time"

	"cellmeter/delta"
	"cellmeter/gpu"
	"cellmeter/host"
	"cellmeter/internal/evidence"
	"cellmeter/internal/logtail"
	"cellmeter/scrape"
)

// Recovered is a cell whose recorder stopped at any moment, read back as far as its evidence is whole.
type Recovered struct {
	*Cell
	manifest evidence.Manifest
	cursors  map[string]logtail.Cursor
}

// Recover takes over the cell in dir, which was recorded with a [Shared], and gives heard each reading,
// with its note if it has one. Unless the cell has [Cell.Stopped], it goes on with [Recovered.Resume].
func Recover(dir string, heard func(delta.Reading, json.RawMessage) error) (Recovered, error) {
	c, cursors, latest := &Cell{options: Options{Dir: dir}}, map[string]logtail.Cursor{}, time.Duration(0)
	writer, m, err := evidence.Recover(dir, func(m evidence.Manifest, r delta.Reading, extra evidence.Extra) error {
		if c.accumulator == nil {
			c.startFolding(m.Setup)
		}
		if latest = max(latest, r.At+r.Took); r.Scrape != nil {
			c.rounds.number = max(c.rounds.number, r.Scrape.Round)
		}
		if r.Log != nil && extra.Cursor != nil {
			cursors[r.Log.Engine] = *extra.Cursor
		}
		c.see(r)
		if err := heard(r, extra.Note); err != nil {
			return err
		}
		return c.fold(r)
	})
	if err != nil {
		return Recovered{}, err
	}
	c.writer, c.phase, c.began = writer, c.accumulator.Phase(), time.Unix(0, m.Origin.UnixNano)
	// After a reboot only the wall clock is left, and it may have been set back.
	if c.clock = clockFrom(m.Origin); c.clock.now() <= latest {
		c.clock = clock{time.Now().Add(-latest - time.Microsecond)}
	}
	return Recovered{c, m, cursors}, nil
}

// Engines names the cell's engines.
func (r Recovered) Engines() (names []string) {
	for _, engine := range r.manifest.Setup.Engines {
		names = append(names, engine.Name)
	}
	return names
}

// Resume records the gap and samples again. The cell keeps the sources that it began with: those
// of o only give the credentials, and without them the engine is tried as its evidence names it.
func (r Recovered) Resume(o Options) error {
	c, m := r.Cell, r.manifest
	o.Dir = c.options.Dir
	c.options, c.shared = o, o.Shared
	for i, setup := range m.Setup.Engines {
		var e *engine
		var err error
		at := slices.IndexFunc(o.Engines, func(e Engine) bool { return e.Name == setup.Name && scrape.SameServer(e.Address, setup.URL) })
		if at >= 0 {
			e, err = newEngine(o.Shared, o.routeTo(o.Engines[at]))
		}
		if at < 0 || err != nil {
			if e, err = newEngine(o.Shared, route{name: setup.Name, address: setup.URL, timeout: o.ScrapeTimeout}); err != nil {
				return err
			}
		}
		c.adopt(e, m, i, r.cursors)
	}
	c.resumeMachine(m)
	resume := c.clock.stamp()
	resume.Mark = &delta.Mark{Kind: delta.MarkResume}
	c.record(resume, nil)
	c.startSampling()
	return nil
}

// adopt makes e the engine at index i of an earlier process's manifest.
func (c *Cell) adopt(e *engine, m evidence.Manifest, i int, cursors map[string]logtail.Cursor) {
	if e.url = m.Setup.Engines[i].URL; e.newFeed {
		e.feed.turn <- struct{}{}
		e.feed.client.Pin(e.url)
		e.feed.give()
	}
	e.source, c.engines = m.Engines[i], append(c.engines, e)
	if cursor, read := cursors[e.name]; read {
		follower, lost := logtail.Resume(e.source.Log, cursor)
		e.log = newEngineLog(e.name, follower, m.Setup.Profiles)
		e.log.lost, e.log.cursor = lost, cursor
	}
}

func (c *Cell) resumeMachine(m evidence.Manifest) {
	c.host, c.gpu = host.Resume(m.Setup.Host), gpu.Resume(m.Setup.GPU, c.gpuOptions(gpu.Selection{}))
}
