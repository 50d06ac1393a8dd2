package daemon

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
	"cellmeter/gpu"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
	"cellmeter/internal/testrig/scripted"
)

// rig is a daemon behind a Unix socket, with one scripted engine and no other source.
type rig struct {
	tb     testing.TB
	engine *scripted.Engine
	config Config
	daemon *Daemon
	server *http.Server
	client *http.Client
}

func idleEngine(requests int) string { return scripted.VLLM{Requests: requests}.Page() }

func busyEngine(requests int) string { return scripted.VLLM{Requests: requests, Running: 1}.Page() }

func engineAt(name string, e *scripted.Engine) recorder.Engine {
	return recorder.Engine{Name: name, Address: e.URL, Cgroup: recorder.None, Log: recorder.None}
}

func newRig(tb testing.TB, adjust ...func(*Config)) *rig {
	r := &rig{tb: tb, engine: scripted.Start(tb, idleEngine(0)), config: DefaultConfig()}
	r.config.State, r.config.Profiles, r.config.Engines = tb.TempDir(), delta.BuiltinProfiles(), []recorder.Engine{engineAt("engine", r.engine)}
	r.config.GPU, _ = gpu.ParseSelection("none")
	for _, f := range adjust {
		f(&r.config)
	}
	r.start()
	tb.Cleanup(r.stop)
	return r
}

func (r *rig) must(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

func (r *rig) start() {
	dir, err := os.MkdirTemp("", "socket") // a test's own folder has too long a name for a socket
	r.must(err)
	r.tb.Cleanup(func() { os.RemoveAll(dir) })
	path := filepath.Join(dir, "s")
	listener, err := listen(unixPrefix+path, "")
	r.must(err)
	r.daemon, err = New(r.config, slog.New(slog.DiscardHandler))
	r.must(err)
	server := &http.Server{Handler: r.daemon.Handler()}
	go func() { _ = server.Serve(listener) }()
	r.server, r.client = server, &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", path) },
	}}
}

func (r *rig) stop() {
	if r.daemon != nil {
		r.daemon.Close()
		r.server.Close()
		r.daemon = nil
	}
}

func (r *rig) restart() {
	r.stop()
	r.start()
}

type answer struct {
	tb     testing.TB
	status int
	body   []byte
	err    error
}

// send takes a route such as "POST cells/a/begin".
func (r *rig) send(ctx context.Context, route string, body io.Reader) answer {
	method, path, _ := strings.Cut(route, " ")
	if !strings.HasPrefix(path, "/") {
		path = "/v1/" + path
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, body)
	if err != nil {
		return answer{tb: r.tb, err: err}
	}
	response, err := r.client.Do(request)
	if err != nil {
		return answer{tb: r.tb, err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{r.tb, response.StatusCode, text, err}
}

func (r *rig) call(route, body string) answer {
	return r.send(context.Background(), route, strings.NewReader(body))
}

func (r *rig) post(path, body string) answer { return r.call("POST cells/"+path, body) }
func (r *rig) get(path string) answer        { return r.call("GET "+path, "") }

// later makes a call that may not return at once.
func (r *rig) later(ctx context.Context, path, body string) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- r.send(ctx, "POST cells/"+path, strings.NewReader(body)) }()
	return done
}

// awaitSettling returns once a call on the cell waits for the engine.
func (r *rig) awaitSettling(name string) {
	r.tb.Helper()
	scripted.Await(r.tb, name+" to wait", func() bool { return strings.Contains(string(r.get("cells/"+name).body), `"waiting":`) })
}

func (r *rig) awaitFinished(name string) answer {
	r.tb.Helper()
	scripted.Await(r.tb, name+" to finish", func() bool { return r.get("cells/"+name+"/summary").status == http.StatusOK })
	return r.get("cells/" + name + "/summary")
}

func (r *rig) folder(name string, number int) string {
	return store{dir: r.config.State}.folder(recording{name, number})
}

// wantSound checks a finished cell's hashes, and that its readings give its summary.
func (r *rig) wantSound(name string) {
	r.tb.Helper()
	dir := r.folder(name, 1)
	derived, err := evidence.Derive(dir)
	r.must(err)
	derived.Evidence, err = evidence.List(dir)
	r.must(err)
	want, err := evidence.EncodeJSON(derived)
	r.must(err)
	stored, err := os.ReadFile(filepath.Join(dir, evidence.SummaryFile))
	r.must(err)
	if diff := cmp.Diff(string(want), string(stored)); diff != "" {
		r.tb.Errorf("the stored summary differs from its evidence:\n%s", diff)
	}
}

func (a answer) ok() answer {
	a.tb.Helper()
	if a.err != nil || a.status != http.StatusOK {
		a.tb.Fatalf("status %d, error %v: %.2000s", a.status, a.err, a.body)
	}
	return a
}

func (a answer) holds(want string) answer {
	a.tb.Helper()
	scripted.Holds(a.tb, json.RawMessage(a.ok().body), want)
	return a
}

func (a answer) fails(code api.Code, message string) {
	a.tb.Helper()
	var got api.Error
	if json.Unmarshal(a.body, &got) != nil || got.Code != code || a.status != code.Status() || !strings.Contains(got.Message, message) {
		a.tb.Errorf("want %s with %q; got status %d, error %v: %.500s", code, message, a.status, a.err, a.body)
	}
}

func (a answer) summary() (s delta.Summary) {
	a.tb.Helper()
	if err := json.Unmarshal(a.ok().body, &s); err != nil {
		a.tb.Fatal(err)
	}
	return s
}

// finds checks the summary's finding codes, each counted once.
func (a answer) finds(want ...delta.Code) answer {
	a.tb.Helper()
	var got []delta.Code
	for _, f := range a.summary().Findings {
		got = append(got, f.Code)
	}
	if !slices.Equal(slices.Compact(got), want) {
		a.tb.Errorf("findings %+v, want the codes %v", a.summary().Findings, want)
	}
	return a
}

func (a answer) same(as answer) {
	a.tb.Helper()
	if diff := cmp.Diff(string(as.ok().body), string(a.ok().body)); diff != "" {
		a.tb.Errorf("the answer changed:\n%s", diff)
	}
}
