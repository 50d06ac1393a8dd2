package scrape_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/config"

	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

func TestErrorsHoldNoCredential(t *testing.T) {
	echo := func(status int, format string) scripted.Intercept {
		return func(w http.ResponseWriter, r *http.Request) bool {
			_, password, _ := r.BasicAuth()
			w.WriteHeader(status)
			fmt.Fprintf(w, format, fmt.Sprint(r.Header.Get("Authorization"), " ", password, " ", r.URL.RawQuery, " ", r.URL.Query().Get("key")))
			return true
		}
	}
	for name, intercept := range map[string]scripted.Intercept{
		"401": echo(401, "%s"), "500": echo(500, "%s"), "HTML": echo(200, "<html>%s</html>"), "JSON": echo(200, `{"you": %q}`), "text": echo(200, "no way, %s!"),
		"shortened": echo(500, strings.Repeat("x", 125)+"%s"), "hang-up": scripted.HangUp, "not HTTP": replyRaw("hunter2-token\r\n\r\n"),
	} {
		engine := scripted.Start(t, "")
		engine.Intercept(intercept)
		addresses := []string{engine.URL, engine.URL + "/metrics?key=hunter2%2Fquery"}
		if name != "not HTTP" {
			addresses = append(addresses, strings.Replace(engine.URL, "//", "//me:hunter2%40password@", 1))
		}
		for _, address := range addresses {
			client, err := scrape.NewClient(address, config.HTTPClientConfig{Authorization: &config.Authorization{Credentials: "hunter2-token"}}, time.Minute)
			if err != nil {
				t.Fatal(err)
			}
			const encodedPassword = "bWU6aHVudGVy"
			if _, err = client.Scrape(t.Context()); err == nil || strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), encodedPassword) {
				t.Errorf("%s at %s: %v", name, address, err)
			}
			client.Close()
		}
	}
}

func TestRedact(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:hunter2@host.test:8/v1?key=hunter2#hunter2": "https://host.test:8/v1",
		"me:hunter2@host.test:8":                                "http://host.test:8",
		"http://me:hunter2%zz@host.test":                        "",
		"ftp://me:hunter2@host.test":                            "",
		"":                                                      "",
	} {
		if got, err := scrape.Redact(address); got != want || (err != nil) != (want == "") || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q: got %q, %v; want %q", address, got, err, want)
		}
	}
}
