package recorder

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cellmeter/delta"
	"cellmeter/gpu"
	"cellmeter/host"
	"cellmeter/internal/discover"
)

// sources are the open sources of one cell.
type sources struct {
	shared   *Shared
	engines  []*engine
	profiles []delta.Profile
	gpu      *gpu.Monitor
	host     *host.Monitor
}

// connect makes a first attempt to scrape each engine.
func (s *sources) connect(ctx context.Context, o Sources, c clock) error {
	for _, given := range o.Engines {
		e, err := newEngine(s.shared, o.routeTo(given))
		if err != nil {
			return err
		}
		s.engines = append(s.engines, e)
	}
	scrapeTogether(ctx, s.engines, c, 0)
	var replaced []*engine
	for _, e := range s.engines {
		if e.err != nil && !e.newFeed && e.took < o.ScrapeTimeout {
			if err := e.feed.renew(ctx); err != nil {
				return err
			}
			replaced = append(replaced, e)
		}
	}
	scrapeTogether(ctx, replaced, c, 0)
	return nil
}

// open reaches every engine, and finds and opens all that goes with it.
func (s *sources) open(ctx context.Context, o Sources, c clock) (err error) {
	if err := s.connect(ctx, o, c); err != nil {
		return err
	}
	if err := s.unreachable(); err != nil {
		return err
	}
	var pages []*delta.Page
	for _, e := range s.engines {
		pages = append(pages, e.reading.Scrape.Page)
	}
	s.profiles = delta.ProfilesFor(o.Profiles, pages...)
	for i, e := range s.engines {
		if err := e.findAgain(ctx, o.Engines[i]); err != nil {
			return err
		}
		if err := e.openLog(ctx, o.Engines[i].Log, s.profiles); err != nil {
			return err
		}
	}
	if s.host, err = host.Open(s.targets()); err != nil {
		return err
	}
	return s.openGPUs(o.GPU)
}

func (s *sources) openGPUs(selection gpu.Selection) (err error) {
	options := s.gpuOptions(selection)
	if len(s.engines) > 0 && len(options.Engines) == 0 && selection.Automatic() {
		s.gpu = gpu.Resume(delta.GPUSetup{Unavailable: "the engine is on another machine; run cellmeter there, or give --gpu"}, options)
		return nil
	}
	s.gpu, err = gpu.Open(options)
	return err
}

func (s *sources) unreachable() (err error) {
	for _, e := range s.engines {
		err = errors.Join(err, e.unreachable())
	}
	return err
}

func (s *sources) readHistory(ctx context.Context) error {
	for _, e := range s.engines {
		if err := e.readHistory(ctx); err != nil {
			return fmt.Errorf("cannot read the log of %s: %w", e.name, err)
		}
	}
	return nil
}

func (s *sources) targets() (targets []host.Target) {
	for _, e := range s.engines {
		targets = append(targets, targetOf(e.name, e.source.Found))
	}
	return targets
}

func targetOf(engine string, found discover.Engine) host.Target {
	target := host.Target{Engine: engine, Dir: found.Cgroup, SharedWith: found.SharedWith, Remote: found.Remote}
	if !found.UserUnit {
		target.Unit = found.Unit
	}
	if found.Cgroup == "" {
		target.Unavailable = strings.TrimSuffix(found.Missing+"; "+found.Fix, "; ")
	}
	return target
}

func (s *sources) gpuOptions(selection gpu.Selection) gpu.Options {
	o := gpu.Options{Selection: selection, Owner: s.owner}
	for _, e := range s.engines {
		if !e.source.Found.Remote {
			o.Engines = append(o.Engines, e.name)
		}
	}
	return o
}

// owner tells which engine a process on a GPU belongs to.
func (s *sources) owner(pid int) (engine string, known bool) {
	known = true
	for _, e := range s.engines {
		if e.source.Found.Remote {
			continue
		}
		owns, told := e.source.Found.Owns(pid)
		if owns {
			return e.name, true
		}
		known = known && told
	}
	return "", known
}

func (s *sources) closeSources() {
	for _, e := range s.engines {
		e.rememberLog()
		e.log.close()
		s.shared.release(e.feed)
	}
	s.engines = nil
	if s.host != nil {
		s.host.Close()
	}
	if s.gpu != nil {
		s.shared.park(s.gpu)
	}
	s.host, s.gpu = nil, nil
}
