package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cellmeter/internal/testrig/scripted"
)

// misbehaviour answers on the raw connection, which is closed afterwards. Elsewhere is another server's URL.
type misbehaviour func(conn *net.TCPConn, elsewhere string)

func says(reply string) misbehaviour {
	return func(conn *net.TCPConn, elsewhere string) {
		_, _ = io.WriteString(conn, strings.ReplaceAll(reply, "ELSEWHERE", elsewhere))
	}
}

// repeats sends start, and then more until the client hangs up.
func repeats(start, more string, pause time.Duration) misbehaviour {
	return func(conn *net.TCPConn, _ string) {
		for _, err := io.WriteString(conn, start); err == nil; _, err = io.WriteString(conn, more) {
			time.Sleep(pause)
		}
	}
}

func (m misbehaviour) intercept(elsewhere string) scripted.Intercept {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			m(conn.(*net.TCPConn), elsewhere)
			conn.Close()
		}
		return true
	}
}

func TestEngineFaultAtTheStartInTheMiddleAndAtTheEnd(t *testing.T) {
	const ok, slow = "HTTP/1.1 200 OK\r\n", "no complete answer within 2s"
	// No figure may come from this part of a page.
	part := vllm{Requests: 1000}.Page()
	for name, fault := range map[string]struct {
		misbehaviour
		message string
	}{
		"hangs": {func(conn *net.TCPConn, _ string) { _, _ = io.Copy(io.Discard, conn) }, slow},
		"drips": {repeats(ok+"\r\n"+part, "#", 50*time.Millisecond), slow},
		"resets": {func(conn *net.TCPConn, _ string) {
			_, _ = io.WriteString(conn, ok+"\r\n"+part)
			_ = conn.SetLinger(0)
		}, "connection reset"},
		"cuts the body short":   {says(ok + "Content-Length: 99999\r\n\r\n" + part), "cut short"},
		"cuts the chunks short": {says(fmt.Sprintf("%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", ok, len(part), part)), "cut short"},
		"redirects":             {says("HTTP/1.1 302 Found\r\nLocation: ELSEWHERE/metrics\r\n\r\n"), "only addresses that you gave"},
		"answers 401":           {says("HTTP/1.1 401 Unauthorized\r\n\r\n"), "401 Unauthorized"},
		"answers HTML":          {says(ok + "\r\n<html><h1>Sign in</h1></html>\n"), "an HTML page"},
		"endless body":          {repeats(ok+"\r\n", strings.Repeat(part, 100), 0), "limit of 64 MiB"},
		"endless header":        {repeats(ok, "Padding: "+strings.Repeat("x", 1000)+"\r\n", 0), "limit of 1 MiB"},
		"endless interim":       {repeats("", strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 100), 0), "limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			u, engine, other := newUser(t), scripted.Start(t, vllm{}.Page()), scripted.Start(t, part)
			broken, flags := fault.intercept(other.URL), only(engine.URL, "--settle-timeout", "0")
			if fault.message == slow {
				flags = append(flags, "--scrape-timeout", "2s")
			} else {
				flags = append(flags, "--scrape-timeout", "1m")
			}
			wantFinding := func(cell string) {
				t.Helper()
				if found := u.decodedSummary(cell).Findings; len(found) != 1 || !strings.Contains(found[0].Message, fault.message) {
					t.Errorf("%s has the findings %v, want one with %q", cell, found, fault.message)
				}
				u.cellmeter("verify", u.path("cells", cell)).exits(0)
			}

			engine.Intercept(broken)
			if r := u.cellmeter(command("run start", flags, "-- echo ran")...).exits(1, engine.URL, fault.message); r.stdout != "" {
				t.Error("the command ran")
			}
			u.wantNoCell("start")

			engine.Intercept(nil)
			u.record("middle", flags, func() {
				var struck atomic.Bool
				engine.Intercept(func(w http.ResponseWriter, r *http.Request) bool { return !struck.Swap(true) && broken(w, r) })
				engine.Show(vllm{Requests: 5}.Page(), 2)
			}).exits(0)
			wantFinding("middle")
			scripted.Holds(t, u.summary("middle"), `{"valid": true, "findings": [{"code": "gap"}], "metrics": {"requests": {"status": "measured", "value": 5}}}`)

			u.cellmeter(command("begin end", flags, "")...).exits(0)
			engine.Set(vllm{Requests: 8}.Page())
			u.cellmeter("mark", "end", "last").exits(0)
			engine.Intercept(broken)
			if name == "answers 401" { // another key may help, so the cell stays open
				u.cellmeter("end", "end").exits(1, fault.message)
				engine.Intercept(nil)
				u.cellmeter("end", "end", "--format", "json").exits(0).holds(`{"metrics": {"requests": {"status": "measured", "value": 3}}}`)
				return
			}
			u.cellmeter("end", "end", "--format", "json").exits(3).holds(
				`{"valid": false, "findings": [{"code": "engine_lost"}], "metrics": {"requests": {"status": "estimated", "value": 3, "max": null}, "preemptions": {"status": "estimated"}}}`)
			if wantFinding("end"); other.Connections() > 0 {
				t.Error("a server that the user did not give was contacted")
			}
		})
	}
}
