package recorder

import (
	"context"
	"net/http/httptrace"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/scrape"
)

// route is how an engine is reached.
type route struct {
	name, address string
	access        evidence.Access
	timeout       time.Duration
}

func (r route) client() (*scrape.Client, error) {
	settings, err := httpSettings(r.access)
	if err != nil {
		return nil, err
	}
	return scrape.NewClient(r.address, settings, r.timeout)
}

// feed scrapes one engine, for one cell or for all those of a [Shared].
type feed struct {
	route  route
	shared bool
	dials  atomic.Int64

	turn   chan struct{} // held while the two below are used
	client *scrape.Client
	latest *fetched

	mu      sync.Mutex
	found   *discovery
	history *logHistory
}

// fetched is one attempt to scrape.
type fetched struct {
	scrape.Result
	err        error
	began      time.Time
	took       time.Duration
	url        string
	redacted   bool
	peer       netip.AddrPort
	connection int64 // changes with each new one of a shared feed; otherwise 0
}

func newFeed(r route, shared bool) (*feed, error) {
	client, err := r.client()
	return &feed{route: r, shared: shared, turn: make(chan struct{}, 1), client: client}, err
}

// take waits for the feed, and reports false if ctx ended first.
func (f *feed) take(ctx context.Context) bool {
	select {
	case f.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (f *feed) give() { <-f.turn }

// fetch gives e a scrape that it has not seen and that is at most maxAge old: another cell's, or else a new one.
func (f *feed) fetch(ctx context.Context, e *engine, maxAge time.Duration) {
	asked := time.Now()
	if !f.take(ctx) {
		e.fetched = fetched{err: ctx.Err(), began: asked, took: time.Since(asked), url: e.url, peer: e.peer}
		return
	}
	defer f.give()
	if f.latest == nil || !f.latest.began.After(e.began) || asked.Sub(f.latest.began) > maxAge {
		f.scrape(ctx)
	}
	if e.fetched = *f.latest; f.shared && e.err == nil {
		// The client reuses its buffers, perhaps before this cell has recorded them.
		e.ownBody, e.ownSamples = append(e.ownBody[:0], e.Body...), append(e.ownSamples[:0], e.Page.Samples...)
		e.Body, e.Page = e.ownBody, &delta.Page{Samples: e.ownSamples, Types: e.Page.Types, Bad: slices.Clone(e.Page.Bad)}
	}
	if ctx.Err() != nil {
		f.latest = nil // that one cell gave up says nothing about the engine
	}
}

func (f *feed) scrape(ctx context.Context) {
	latest := &fetched{began: time.Now()}
	if f.shared {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			ConnectStart: func(_, _ string) { f.dials.Add(1) },
		})
	}
	latest.Result, latest.err = f.client.Scrape(ctx)
	latest.took, latest.url, latest.peer = time.Since(latest.began), f.client.URL(), f.client.Peer()
	latest.redacted, latest.connection, f.latest = f.client.Redacted(), f.dials.Load(), latest
}

// renew reads the credentials again and forgets where the page was, as a replaced engine needs.
func (f *feed) renew(ctx context.Context) error {
	client, err := f.route.client()
	if err != nil {
		return err
	}
	if !f.take(ctx) {
		return context.Cause(ctx)
	}
	defer f.give()
	f.client.Close()
	f.client, f.latest = client, nil
	return nil
}
