package daemon

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"cellmeter/internal/recorder"
)

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, about string, err error, message string) {
	t.Helper()
	if message == "" && err != nil || message != "" && (err == nil || !strings.Contains(err.Error(), message)) {
		t.Errorf("%q: got %v, want an error with %q", about, err, message)
	}
}

func TestConfigurationOfTheManual(t *testing.T) {
	page, _ := os.ReadFile("../../docs/daemon.md")
	c, err := ReadConfig(fileWith(t, string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1])))
	if err != nil || c.Host != "gpu-01" || c.Engines[0].Unit != "vllm.service" || c.Retention != 90*24*time.Hour || c.Limits.OpenCells != 4 || c.Limits.Marks != 10_000 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestConfigurationAsPeopleSaveIt(t *testing.T) {
	t.Setenv("CREDENTIALS_DIRECTORY", "/credentials")
	path := fileWith(t, "\ufeff---\r\nlisten: unix:s\r\ngpu: [0, 1]\r\ninterval: off\r\nsettle_timeout:\r\nlimits:\r\nengines:\r\n"+
		"  - url: localhost:8000\r\n    log: engine.log\r\n    cgroup: none\r\n    bearer_token_file: ${CREDENTIALS_DIRECTORY}/key\r\n")
	c, err := ReadConfig(path)
	if err != nil {
		t.Fatal(err)
	}
	want := recorder.Engine{Name: "engine", Address: "localhost:8000", Log: filepath.Join(filepath.Dir(path), "engine.log"), Cgroup: recorder.None}
	want.Access.BearerTokenFile = "/credentials/key"
	if c.Engines[0] != want || c.Listen[0] != "unix:"+filepath.Join(filepath.Dir(path), "s") || c.GPU.Automatic() || c.Interval != 0 || c.SettleTimeout != time.Minute {
		t.Errorf("got %+v", c)
	}
}

func TestConfigurationErrorsNameTheCause(t *testing.T) {
	for text, message := range map[string]string{
		"# only comments\n":                        "",
		"retension: 1d":                            `line 1: unknown key "retension"`,
		"engines:\n- url: a:1\n  token: x":         `line 3: unknown key "token"`,
		"limits: {cells: 2}":                       `unknown key "cells"`,
		"host: a\nhost: b":                         "already defined",
		"host: a\n---\nhost: b":                    "several YAML documents",
		"retention: 30":                            "with its unit",
		"retention: -1h":                           "with its unit",
		"retention: 6m":                            "m is minutes",
		"limits:\n\tmarks: 1":                      "line 2: a tab",
		"limits: {marks: 0}":                       "from 1",
		"limits:\n  upload_bytes: 1,5GiB":          "give a size",
		"host_interval: auto":                      "give off",
		"engines: localhost:8000":                  "a list of engines",
		"engines: [{name: a}]":                     "engine 1: it has no url",
		"engines: [{url: 'a:1'}, {url: 'b:1'}]":    "engine 1: its name",
		"engines: [{name: ../a, url: 'a:1'}]":      "its name",
		"gpu: first":                               "is not a GPU",
		"host: a/b":                                "the host name",
		"max_cell_age: 0":                          "more than 0",
		"listen: 9400":                             "neither unix:PATH nor HOST:PORT",
		"listen: unix:@abstract":                   "must name a file",
		"metrics_listen: ':9400'":                  "both TLS and auth",
		"listen: ['localhost:9400', '[::1]:9400']": "",
	} {
		c, err := ReadConfig(fileWith(t, text))
		if err == nil {
			err = c.Check()
		}
		wantError(t, text, err, message)
	}
}

const (
	withTLS   = "tls_server_config:\n  cert_file: c\n  key_file: k\n  min_version: TLS13\n"
	withUsers = "basic_auth_users: {harness: hash}\n"
)

func TestOtherThanLoopbackNeedsTLSAndAuth(t *testing.T) {
	for text, message := range map[string]string{
		"": "no tls_server_config", withUsers: "no tls_server_config", withTLS: "neither basic_auth_users", withTLS + withUsers: "",
		withTLS + "  client_auth_type: VerifyClientCertIfGiven\n  client_ca_file: ca\n":    "neither",
		withTLS + "  client_auth_type: RequireAndVerifyClientCert\n":                       "neither",
		withTLS + "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca\n": "",
	} {
		wantError(t, text, checkAddress("0.0.0.0:9400", fileWith(t, text)), message)
	}
}

func TestTCPGuard(t *testing.T) {
	loopback, everywhere := &net.TCPAddr{IP: net.IPv6loopback}, &net.TCPAddr{IP: net.IPv4zero}
	for _, test := range []struct {
		at                         net.Addr
		url, header, webConfigText string
		want                       int
	}{
		{loopback, "http://localhost:9400", "", "", 200},
		{loopback, "http://[::1]:9400", "Content-Type: application/json; charset=utf-8", "", 200},
		{loopback, "http://localhost:9400", "Content-Type: text/plain", "", 403},
		{loopback, "http://localhost:9400", "Origin: null", "", 403},
		{loopback, "http://localhost:9400", "Sec-Fetch-Site: cross-site", "", 403},
		{loopback, "http://rebound.example:9400", "", "", 403},
		{everywhere, "https://gpu.example:9400", "", withTLS + withUsers, 200},
		{everywhere, "https://gpu.example:9400", "", withTLS, 403},
	} {
		request, got := httptest.NewRequest(http.MethodPost, test.url, nil), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/json")
		if key, value, ok := strings.Cut(test.header, ": "); ok {
			request.Header.Set(key, value)
		}
		guardTCP(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), test.at, fileWith(t, test.webConfigText)).ServeHTTP(got, request)
		if got.Code != test.want {
			t.Errorf("%+v: status %d", test, got.Code)
		}
	}
}

func TestSocketIsForOneGroupAndReplacesOnlyAStaleOne(t *testing.T) {
	t.Chdir(t.TempDir())
	listener, err := listen("unix:s", "")
	if info, _ := os.Stat("s"); err != nil || info.Mode().Perm() != 0o660 {
		t.Fatalf("got %v, %v", info, err)
	}
	_, err = listen("unix:s", "")
	wantError(t, "in use", err, "another process is listening")
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	listener.Close()
	if listener, err = listen("unix:s", ""); err != nil {
		t.Fatal(err)
	}
	listener.Close()
	_, err = listen("unix:s", "no such group")
	wantError(t, "group", err, "unknown group")
	wantError(t, "file", os.WriteFile("f", nil, 0o600), "")
	_, err = listen("unix:f", "")
	wantError(t, "file", err, "is not a socket")
}
