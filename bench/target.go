package main

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const scrapeInterval = 100 * time.Millisecond

// target serves a page to one scraper, and counts the scrapes that it answered in full.
type target struct {
	*httptest.Server
	busy     atomic.Bool // each scrape moves on to the next page
	changes  atomic.Int64
	answered atomic.Int64

	mu   sync.Mutex
	page []byte
	next func() []byte
}

// serve serves pages in turn.
func (b *bench) serve(pages ...[]byte) *target {
	at := -1
	return b.serveEach(func() []byte {
		if at++; at == len(pages) {
			b.Errorf("a scraper ran past the last of %d pages, so its page stopped changing", len(pages))
		}
		return pages[min(at, len(pages)-1)]
	})
}

func (b *bench) serveEach(next func() []byte) *target {
	t := &target{page: next(), next: next}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", t.scrape)
	t.Server = httptest.NewServer(routes)
	b.Cleanup(t.Close)
	return t
}

func (t *target) scrape(w http.ResponseWriter, _ *http.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.busy.Load() {
		t.page = t.next()
		t.changes.Add(1)
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	w.Header().Set("Content-Length", strconv.Itoa(len(t.page)))
	if _, err := w.Write(t.page); err == nil {
		t.answered.Add(1)
	}
}

func (t *target) address() string { return t.Listener.Addr().String() }
func (t *target) scrapes() int    { return int(t.answered.Load()) }

// workUntil keeps the page changing until that many scrapes have been answered in all.
func (b *bench) workUntil(t *target, scrapes int) {
	t.busy.Store(true)
	defer t.busy.Store(false)
	for seen, seenAt := 0, time.Now(); seen < scrapes; b.sleep(10 * time.Millisecond) {
		if now := t.scrapes(); now > seen {
			seen, seenAt = now, time.Now()
		} else if time.Since(seenAt) > 30*time.Second {
			b.Fatalf("the scraper stopped after %d scrapes of %d", seen, scrapes)
		}
	}
}

// pagesFor returns how many pages outlast a window.
func pagesFor(window time.Duration) int { return int((window + 10*time.Second) / scrapeInterval) }
