package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/evidence"
)

// batch is the samples of one reading. It is valid only until the next.
type batch struct {
	time    time.Time
	elapsed time.Duration // since the cell's first reading
	phase   string
	host    string // in a cell that was merged from several
	source  string // engine, gpu or host
	engine  string
	samples []delta.Sample
}

// eachBatch replays a cell's samples in the order taken. Evidence that cannot
// be read costs a warning and the rest of that cell; an error of visit's ends all.
func eachBatch(c *campaign.Campaign, cell *campaign.Cell, options Options, visit func(*batch) error) error {
	if cell.State != campaign.Accepted {
		options.warn(fmt.Errorf("%s is not accepted (%s): %s", cell.Name, cell.State, cell.Why))
	}
	if cell.Summary == nil {
		return nil
	}
	parts, unread := evidence.Parts(cell.Dir)
	for _, part := range parts {
		manifest, err := evidence.ReadManifest(part.Dir)
		p := player{
			setup: &manifest.Setup, prefix: part.Prefix, only: c.Phase, options: options, visit: visit,
			own: map[[2]string]*delta.Series{}, baseline: map[string]batch{},
		}
		if p.batch.host = strings.TrimSuffix(part.Prefix, "/"); c.Phase == delta.UnmarkedPhase {
			p.batch.phase = c.Phase
		}
		if err == nil {
			err = evidence.Replay(part.Dir, manifest, p.play)
		}
		if p.failed != nil {
			return p.failed
		}
		unread = cmp.Or(unread, err)
	}
	if unread != nil {
		options.warn(fmt.Errorf("%s lacks samples: %w", cell.Name, unread))
	}
	return nil
}

type player struct {
	setup   *delta.Setup
	prefix  string // of its engines' names
	only    string // the phase to play; "" for all
	options Options
	visit   func(*batch) error
	failed  error

	first    *delta.Reading
	batch    batch
	own      map[[2]string]*delta.Series // cellmeter's series, by name and device
	baseline map[string]batch            // each engine's last scrape outside the phase to play
}

func (p *player) play(r delta.Reading, _ []byte) error {
	if p.first == nil {
		p.first = &r
	}
	// The wall clock is read once, so that a step in it cannot reorder the samples.
	b := &p.batch
	b.elapsed, b.engine, b.samples = r.At-p.first.At, "", b.samples[:0]
	b.time = time.Unix(0, p.first.UnixNano).Add(b.elapsed)
	switch {
	case r.Mark != nil && r.Mark.Kind == delta.MarkPhase:
		return p.enter(r.Mark.Label)
	case r.Scrape != nil:
		b.source, b.engine = "engine", p.prefix+r.Scrape.Engine
		p.addScrape(r.Scrape)
	case r.GPU != nil:
		b.source = "gpu"
		p.addGPUs(r.GPU)
	case r.Host != nil:
		b.source = "host"
		p.addHost(r.Host)
	}
	if p.only == "" || b.phase == p.only {
		p.failed = p.visit(b)
	} else if r.Scrape != nil && r.Scrape.Page != nil {
		p.baseline[b.engine], b.samples = *b, p.baseline[b.engine].samples
	}
	return p.failed
}

// enter starts a phase. One that is played alone starts with the scrapes that its deltas count from.
func (p *player) enter(phase string) error {
	p.batch.phase = phase
	for _, engine := range p.setup.Engines {
		if b, held := p.baseline[p.prefix+engine.Name]; held && phase == p.only && p.failed == nil {
			delete(p.baseline, b.engine)
			b.phase = phase
			p.failed = p.visit(&b)
		}
	}
	return p.failed
}
