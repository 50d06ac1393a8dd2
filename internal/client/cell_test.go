package client

import (
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"cellmeter/internal/api"
	"cellmeter/internal/recorder"
)

// flakyDaemon answers like a daemon with one finished cell, after whatever trouble a test has queued for a route.
type flakyDaemon struct {
	options Options
	mu      sync.Mutex
	trouble map[api.Route][]http.HandlerFunc
	ids     map[api.Route][]string
}

func startFlaky(t *testing.T, trouble map[api.Route][]http.HandlerFunc) *flakyDaemon {
	t.Setenv(BasicAuthVariable, "")
	d := &flakyDaemon{trouble: trouble, ids: map[api.Route][]string{}}
	file := entry{name: "cell.json", content: strings.Repeat("x", 4096)}
	summary := summaryOf(listing(file))
	info, _ := json.Marshal(api.Info{Host: "h", Engines: []api.Engine{{Name: "engine"}}})
	mux := http.NewServeMux()
	for route, reply := range map[api.Route]string{
		api.RouteInfo: string(info), api.RouteBegin: `{"recording": 1, "engines": ["engine"]}`, api.RouteMark: "{}",
		api.RouteEnd: summary.content, api.RouteArchive: string(archiveOf(t, file, summary)),
	} {
		mux.HandleFunc(string(route), func(w http.ResponseWriter, r *http.Request) {
			var call api.Call
			body, _ := io.ReadAll(r.Body)
			_ = json.Unmarshal(body, &call)
			answer := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }
			d.mu.Lock()
			if d.ids[route] = append(d.ids[route], call.RequestID); len(d.trouble[route]) > 0 {
				answer, d.trouble[route] = d.trouble[route][0], d.trouble[route][1:]
			}
			d.mu.Unlock()
			answer(w, r)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	d.options = Options{Dir: filepath.Join(t.TempDir(), "c"), Daemons: []Address{{Location: server.URL}}, Access: Access{Patience: time.Minute}}
	return d
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (d *flakyDaemon) begin(t *testing.T) *Cell {
	t.Helper()
	c, err := Begin(t.Context(), d.options, Beginning{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (d *flakyDaemon) sentOneID(t *testing.T, route api.Route, times int) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if ids := d.ids[route]; len(ids) != times || ids[0] == "" || strings.Join(ids, "") != strings.Repeat(ids[0], times) {
		t.Errorf("%s got the ids %q, want one id %d times", route, ids, times)
	}
}

func TestRetriesKeepTheRequestID(t *testing.T) {
	stopping := replying(http.StatusServiceUnavailable, `{"code": "stopping", "error": "going down"}`)
	cutShort := func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(archiveOf(t, entry{name: "cell.json", content: strings.Repeat("x", 4096)})[:2000])
		_ = http.NewResponseController(w).Flush()
		hangUp(w, r)
	}
	d := startFlaky(t, map[api.Route][]http.HandlerFunc{
		api.RouteBegin: {hangUp, stopping}, api.RouteMark: {replying(http.StatusBadGateway, "<html>")}, api.RouteEnd: {hangUp}, api.RouteArchive: {cutShort},
	})
	c := d.begin(t)
	if err := c.Mark(t.Context(), "measured"); err != nil {
		t.Fatal(err)
	}
	if _, err := c.End(t.Context(), recorder.Ending{}); err != nil {
		t.Fatal(err)
	}
	d.sentOneID(t, api.RouteBegin, 3)
	d.sentOneID(t, api.RouteMark, 2)
	d.sentOneID(t, api.RouteEnd, 2)
}

func TestFailedCopyLeavesNothingAndCanBeTriedAgain(t *testing.T) {
	damaged := archiveOf(t, entry{name: "cell.json", content: strings.Repeat("y", 4096)})
	d := startFlaky(t, map[api.Route][]http.HandlerFunc{api.RouteArchive: {replying(http.StatusOK, string(damaged))}})
	dir := d.options.Dir
	if summary, err := d.begin(t).End(t.Context(), recorder.Ending{}); summary != nil || err == nil || !strings.Contains(err.Error(), "hash") {
		t.Fatalf("got %v", err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Fatalf("the cell's folder has %v, %v", left, err)
	}
	endAgain := func() error {
		c, err := Open(t.Context(), Options{Dir: dir})
		if err == nil {
			_, err = c.End(t.Context(), recorder.Ending{})
		}
		return err
	}
	own := filepath.Join(dir, "notes.txt")
	if err := os.WriteFile(own, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := endAgain(); err == nil || !strings.Contains(err.Error(), "never overwritten") {
		t.Fatalf("with a file in the way: %v", err)
	}
	if err := os.Remove(own); err != nil {
		t.Fatal(err)
	}
	if err := endAgain(); err != nil {
		t.Fatal(err)
	}
	d.sentOneID(t, api.RouteEnd, 2)
	if files, _ := fs.Glob(os.DirFS(filepath.Dir(dir)), "*/*"); strings.Join(files, " ") != "c/cell.json c/summary.json" {
		t.Errorf("--out has %q", files)
	}
}

func TestHungDaemonIsGivenUpOn(t *testing.T) {
	d := startFlaky(t, map[api.Route][]http.HandlerFunc{})
	c := d.begin(t)
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	d.mu.Lock()
	d.trouble[api.RouteMark] = []http.HandlerFunc{hang}
	for range 100 {
		d.trouble[api.RouteInfo] = append(d.trouble[api.RouteInfo], hang)
	}
	d.mu.Unlock()
	c.bePatient(50 * time.Millisecond)
	if err := c.Mark(t.Context(), "measured"); !isUnreachable(err) {
		t.Errorf("got %v", err)
	}
}

func TestPasswordIsNeverShownOrSentInTheClear(t *testing.T) {
	d := startFlaky(t, map[api.Route][]http.HandlerFunc{api.RouteInfo: {replying(http.StatusUnauthorized, "bad password hunter2")}})
	t.Setenv(BasicAuthVariable, "me:hunter2")
	_, refused := Begin(t.Context(), d.options, Beginning{})
	_, inURL := ParseAddress("https://me:hunter2@127.0.0.1:1")
	_, inClear := connect(Address{Location: "http://gpu1.invalid"}, Access{}) // which sends nothing
	for want, err := range map[string]error{"401": refused, "cannot hold a user": inURL, "in the clear": inClear} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPermissionDeniedNamesTheGroup(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "daemon.sock")
	if err := os.WriteFile(socket, nil, 0); err != nil {
		t.Fatal(err)
	}
	group := strconv.Itoa(os.Getegid())
	if known, err := user.LookupGroupId(group); err == nil {
		group = known.Name
	}
	address := Address{Location: socketScheme + socket}
	err := (&daemon{Address: address}).explain(transportError{fs.ErrPermission})
	if os.Geteuid() != 0 { // root is never refused
		_, err = List(t.Context(), address, Access{Patience: time.Minute}, "")
	}
	if err == nil || !strings.Contains(err.Error(), "Join the group "+group) {
		t.Errorf("got %v", err)
	}
}
