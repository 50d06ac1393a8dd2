package recorder

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/discover"
	"cellmeter/internal/evidence"
	"cellmeter/scrape"
)

// engine is one engine being recorded.
type engine struct {
	name    string
	feed    *feed
	newFeed bool // no earlier cell used it
	source  evidence.EngineSource
	log     *engineLog // nil when none is read
	noLog   string     // why

	// The latest scrape, valid until the next.
	fetched
	reading    delta.Reading
	ownBody    []byte
	ownSamples []delta.Sample
	costs      []time.Duration // of the latest few scrapes
}

func newEngine(shared *Shared, r route) (*engine, error) {
	feed, isNew, err := shared.feed(r)
	if err != nil {
		return nil, err
	}
	return &engine{name: r.name, feed: feed, newFeed: isNew}, nil
}

// scrape takes another cell's scrape in place of a new one, if it is at most maxAge old.
func (e *engine) scrape(ctx context.Context, c clock, round int, maxAge time.Duration) {
	e.feed.fetch(ctx, e, maxAge)
	e.reading = c.span(e.began, e.took)
	e.reading.Scrape = &delta.Scrape{Engine: e.name, Round: round, StartHeader: e.StartHeader, Page: e.Page}
	if e.err != nil {
		e.reading.Scrape.Error = strings.ToValidUTF8(e.err.Error(), "?")
		return
	}
	const remembered = 9
	e.costs = append(e.costs[max(len(e.costs)-remembered+1, 0):], e.Waited)
}

// scrapeTogether scrapes all the engines at the same moment.
func scrapeTogether(ctx context.Context, engines []*engine, c clock, round int) {
	var scrapes sync.WaitGroup
	for _, e := range engines {
		scrapes.Go(func() { e.scrape(ctx, c, round, 0) })
	}
	scrapes.Wait()
}

// unreachable explains the engine's latest scrape, if it failed.
func (e *engine) unreachable() error {
	if e.err == nil {
		return nil
	}
	return fmt.Errorf("cannot scrape %s: %w%s", e.name, e.err, strings.TrimSuffix("\n"+remedy(e.err), "\n"))
}

func unauthorized(err error) bool {
	status, ok := errors.AsType[*scrape.StatusError](err)
	return ok && status.Unauthorized()
}

func remedy(err error) string {
	status, _ := errors.AsType[*scrape.StatusError](err)
	switch {
	case unauthorized(err):
		return "Give its key with --bearer-token-file or " + BearerTokenVariable + ", or use --basic-auth-file."
	case errors.Is(err, syscall.ECONNREFUSED):
		return "Check that the engine has finished loading, and that this is its port."
	case status != nil && (status.Code == http.StatusNotFound || status.Code == http.StatusNotImplemented):
		return "Switch its metrics on (SGLang: --enable-metrics; llama.cpp: --metrics), or give the URL of the metrics page."
	}
	return ""
}

// endpoint is the same for two addresses of one page. A host name stays in it
// unless the server is on this machine, since a proxy can route by name.
func (e *engine) endpoint() string {
	u, err := url.Parse(e.url)
	if err != nil || e.redacted {
		return ""
	}
	if peer := e.peer; peer.Addr().IsLoopback() && (u.Hostname() == "localhost" || u.Host == peer.String()) {
		u.Host = peer.String()
	}
	return u.Host + u.Path
}

// find looks for the engine's process and cgroup, as far as the user has not named them.
func (e *engine) find(ctx context.Context, given Engine) (err error) {
	request := discover.Request{Peer: e.peer, PID: given.PID, Unit: given.Unit, Container: given.Container}
	if e.source.Found, err = discover.Find(ctx, request); err != nil {
		return err
	}
	switch found := &e.source.Found; {
	case given.Cgroup == None:
		found.Cgroup, found.SharedWith, found.Missing, found.Fix = "", nil, "--cgroup none was given", ""
	case given.Cgroup != "" && given.Cgroup != found.Cgroup:
		named := discover.InCgroup(given.Cgroup)
		named.PID, named.Process, named.Started, named.Listener = found.PID, found.Process, found.Started, found.Listener
		*found = named
	}
	return nil
}
