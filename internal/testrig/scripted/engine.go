// Package scripted is an HTTP engine whose metrics page a test can change, pages to
// give it, and a check of the JSON that comes out.
package scripted

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Engine serves a page at /metrics on a loopback port until the test ends. Its methods are safe for concurrent use.
type Engine struct {
	*httptest.Server
	tb testing.TB

	mu           sync.Mutex
	page         string
	intercept    Intercept
	requests     map[string]int // by path
	served       int
	connections  int
	inFlight     int
	mostInFlight int
}

// Intercept sees each request first, and reports whether it has answered it.
type Intercept func(w http.ResponseWriter, r *http.Request) (answered bool)

// HangUp drops every connection, as an engine that has died does. The port stays ours.
func HangUp(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }

// Start serves page over HTTP.
func Start(tb testing.TB, page string) *Engine {
	e := unstarted(tb, page)
	e.Start()
	return e
}

// StartTLS serves page over HTTPS, with a certificate that no system trusts.
func StartTLS(tb testing.TB, page string) *Engine {
	e := unstarted(tb, page)
	e.StartTLS()
	return e
}

func unstarted(tb testing.TB, page string) *Engine {
	e := &Engine{tb: tb, page: page, requests: map[string]int{}}
	e.Server = httptest.NewUnstartedServer(http.HandlerFunc(e.serve))
	e.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			e.locked(func() { e.connections++ })
		}
	}
	tb.Cleanup(e.Close)
	return e
}

func (e *Engine) serve(w http.ResponseWriter, r *http.Request) {
	var intercept Intercept
	e.locked(func() {
		e.requests[r.URL.Path]++
		e.inFlight++
		intercept, e.mostInFlight = e.intercept, max(e.mostInFlight, e.inFlight)
	})
	answered := func() bool {
		defer e.locked(func() { e.inFlight-- })
		return intercept != nil && intercept(w, r)
	}()
	if answered {
		return
	}
	if r.URL.Path != "/metrics" {
		http.NotFound(w, r)
		return
	}
	var page string
	e.locked(func() { page, e.served = e.page, e.served+1 })
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	_, _ = io.WriteString(w, page) // the client may have gone
}

func (e *Engine) locked(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

func (e *Engine) read(n *int) (value int) {
	e.locked(func() { value = *n })
	return value
}

// Set changes the page.
func (e *Engine) Set(page string) { e.locked(func() { e.page = page }) }

// Show changes the page, and returns when one client has surely finished with that many scrapes of it.
func (e *Engine) Show(page string, scrapes int) {
	e.tb.Helper()
	e.Set(page)
	e.AwaitScrapes(scrapes + 1)
}

// AwaitScrapes returns when the page has been served n more times.
func (e *Engine) AwaitScrapes(n int) {
	e.tb.Helper()
	goal := e.Scrapes() + n
	Await(e.tb, "the engine to be scraped", func() bool { return e.Scrapes() >= goal })
}

// Intercept puts f before the page. Nil takes it away.
func (e *Engine) Intercept(f Intercept) { e.locked(func() { e.intercept = f }) }

// Scrapes returns how often the page has been served.
func (e *Engine) Scrapes() int { return e.read(&e.served) }

// Connections returns how many have been opened.
func (e *Engine) Connections() int { return e.read(&e.connections) }

// MostInFlight returns the most requests that an Intercept has held at once.
func (e *Engine) MostInFlight() int { return e.read(&e.mostInFlight) }

// Requests returns how often a path was asked for, whatever the answer.
func (e *Engine) Requests(path string) (n int) {
	e.locked(func() { n = e.requests[path] })
	return n
}

// Await polls until done, and fails the test after a minute.
func Await(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}
