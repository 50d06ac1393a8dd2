package e2e

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"cellmeter/internal/testrig/scripted"
)

// daemon is a cellmeter serve, which the test calls over HTTP with no client of ours.
type daemon struct {
	*user
	socket string
	flags  []string
	client *http.Client
	served *process
}

// socketPath is outside the test's own folder, which has too long a name for a socket.
func (u *user) socketPath() string {
	dir, err := os.MkdirTemp("", "socket")
	must(u.t, err)
	u.t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func (u *user) newDaemon(flags ...string) *daemon {
	d := &daemon{user: u, socket: u.socketPath()}
	d.flags = append([]string{"serve", "--listen", "unix:" + d.socket, "--state", "state"}, flags...)
	d.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", d.socket) },
	}}
	return d
}

func (u *user) startDaemon(flags ...string) *daemon {
	d := u.newDaemon(flags...)
	d.serve()
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d *daemon) serve() {
	d.t.Helper()
	d.served = d.start(d.flags...)
	d.awaitLog(`msg=ready`)
}

// awaitLog returns the groups of the first match in the daemon's log.
func (d *daemon) awaitLog(pattern string) (groups []string) {
	d.t.Helper()
	wanted := regexp.MustCompile(pattern)
	scripted.Await(d.t, pattern+" in the log", func() bool {
		select {
		case <-d.served.exited:
			d.t.Fatalf("the daemon ended (%s):\n%s", d.served.state, &d.served.stderr)
		default:
		}
		groups = wanted.FindStringSubmatch(d.served.stderr.String())
		return groups != nil
	})
	return groups[1:]
}

func (d *daemon) stopWith(signal syscall.Signal) result {
	d.served.signal(signal)
	return d.served.wait()
}

// try takes a route such as "POST /v1/cells/a/begin".
func (d *daemon) try(route, body string) (status int, answer json.RawMessage, err error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	response, err := d.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

func (d *daemon) want(status int, route, body string) json.RawMessage {
	d.t.Helper()
	got, answer, err := d.try(route, body)
	if got != status || err != nil {
		d.t.Fatalf("%s: status %d, want %d; error %v: %.2000s\n%s", route, got, status, err, answer, &d.served.stderr)
	}
	return answer
}

func (d *daemon) post(path string) json.RawMessage {
	d.t.Helper()
	return d.want(http.StatusOK, "POST /v1/cells/"+path, "")
}
