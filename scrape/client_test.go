package scrape_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/config"

	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

func newClient(t *testing.T, address string) *scrape.Client {
	t.Helper()
	client, err := scrape.NewClient(address, config.HTTPClientConfig{}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func wantBody(t *testing.T, client *scrape.Client, body string) {
	t.Helper()
	if result, err := client.Scrape(t.Context()); err != nil || string(result.Body) != body {
		t.Fatalf("scraped %q, %v; want %q", result.Body, err, body)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, want one with %q", err, part)
		}
	}
}

// replyRaw answers with exactly these bytes, and hangs up.
func replyRaw(reply string) scripted.Intercept {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, reply)
			conn.Close()
		}
		return true
	}
}

func TestEveryFormOfAddressReachesTheMetrics(t *testing.T) {
	engine := scripted.Start(t, "a 1\n")
	host := strings.TrimPrefix(engine.URL, "http://")
	for _, address := range []string{host, engine.URL + "/", engine.URL + "/v1", host + "/v1/chat/completions", engine.URL + "/metrics", engine.URL + "/metrics/"} {
		client := newClient(t, address)
		if wantBody(t, client, "a 1\n"); client.URL() != engine.URL+"/metrics" {
			t.Errorf("%s led to %s", address, client.URL())
		}
	}
}

func TestOneConnectionIsKept(t *testing.T) {
	engine := scripted.Start(t, "")
	engine.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if accept := r.Header.Get("Accept"); accept != "text/plain; version=0.0.4" || r.Method != http.MethodGet {
			t.Errorf("%s with Accept: %s", r.Method, accept)
		}
		return false
	})
	client := newClient(t, engine.URL)
	for i := range 20 {
		page := fmt.Sprintf("a %d\n", i)
		engine.Set(page)
		wantBody(t, client, page)
	}
	if engine.Connections() != 1 || engine.Scrapes() != 20 {
		t.Errorf("%d connections for %d scrapes", engine.Connections(), engine.Scrapes())
	}
	engine.CloseClientConnections()
	wantBody(t, client, "a 19\n")
}

func redirectMetrics(to string) scripted.Intercept {
	return func(w http.ResponseWriter, r *http.Request) bool {
		switch r.URL.Path {
		case "/metrics":
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		case "/metrics/":
			fmt.Fprint(w, "moved 1\n")
		default:
			return false
		}
		return true
	}
}

func TestRedirectsAreFollowedOnlyOnTheSameServer(t *testing.T) {
	engine, other := scripted.Start(t, ""), scripted.Start(t, "a 1\n")
	engine.Intercept(redirectMetrics("/metrics/"))
	client := newClient(t, engine.URL)
	wantBody(t, client, "moved 1\n")
	if wantBody(t, client, "moved 1\n"); engine.Requests("/metrics") != 1 {
		t.Error("a later scrape paid for the redirect again")
	}
	for to, message := range map[string]string{other.URL + "/metrics": other.URL, "/metrics": "loop"} {
		engine.Intercept(redirectMetrics(to))
		_, err := newClient(t, engine.URL).Scrape(t.Context())
		wantError(t, err, message)
	}
	if other.Connections() > 0 {
		t.Error("a server that the user did not name was contacted")
	}
}

func TestBodyCutShortOverHTTPIsAFailedScrape(t *testing.T) {
	for name, reply := range map[string]string{
		"length":      "Content-Length: 99\r\n\r\na 12\n",
		"chunks":      "Transfer-Encoding: chunked\r\n\r\n5\r\na 12\n\r\n",
		"no framing":  "\r\na 12",
		"OpenMetrics": "Content-Type: application/openmetrics-text\r\nContent-Length: 5\r\n\r\na 12\n",
	} {
		t.Run(name, func(t *testing.T) {
			engine := scripted.Start(t, "a 1\n")
			client := newClient(t, engine.URL)
			wantBody(t, client, "a 1\n")
			engine.Intercept(replyRaw("HTTP/1.1 200 OK\r\n" + reply))
			_, err := client.Scrape(t.Context())
			wantError(t, err, "cut short")
			engine.Intercept(nil)
			wantBody(t, client, "a 1\n")
		})
	}
}

func TestHungEngineTimesOut(t *testing.T) {
	engine := scripted.Start(t, "")
	engine.Intercept(func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true })
	client, err := scrape.NewClient(engine.URL, config.HTTPClientConfig{}, 50*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.Scrape(t.Context())
	wantError(t, err, engine.URL, "50ms")
}

func TestTensorRTBufferIsNeverDrained(t *testing.T) {
	const page = "# TYPE trtllm_request_success_total counter\ntrtllm_request_success_total 1\n"
	for name, c := range map[string]struct {
		status        int
		body, refusal string
	}{
		"busy":                     {200, page, ""},
		"before its first request": {200, "", ""},
		"metrics off":              {404, `{"detail":"Not Found"}`, "return_perf_metrics"},
	} {
		t.Run(name, func(t *testing.T) { wantUndrained(t, c.status, c.body, c.refusal) })
	}
}

func wantUndrained(t *testing.T, status int, body, refusal string) {
	engine := scripted.Start(t, "[]")
	engine.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch r.URL.Path {
		case "/prometheus/metrics":
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		case "/v1/models":
			fmt.Fprint(w, `{"data": [{"id": "m", "owned_by": "tensorrt_llm"}]}`)
		default:
			return false
		}
		return true
	})
	for _, path := range []string{"", "/v1", "/metrics", "/prometheus/metrics"} {
		client := newClient(t, engine.URL+path)
		if refusal == "" {
			wantBody(t, client, body)
			wantBody(t, client, body)
		} else {
			_, err := client.Scrape(t.Context())
			wantError(t, err, refusal)
		}
		if engine.Scrapes() > 0 {
			t.Fatalf("with the path %q, /metrics was read", path)
		}
	}
}
