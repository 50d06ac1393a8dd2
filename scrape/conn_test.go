package scrape_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/config"

	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

// Each reply is followed by a hang-up, so every scrape but the first meets a dead connection.
func TestEveryFramingOfAReplyIsRead(t *testing.T) {
	const plain = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\na 1\n"
	for name, reply := range map[string]string{
		"closed while idle":         plain,
		"HTTP/1.0 without a length": "HTTP/1.0 200 OK\r\n\r\na 1\n",
		"chunks and a trailer":      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n3;x=y\r\n 1\n\r\n0\r\nSum: 1\r\n\r\n",
		"interim replies":           "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + plain,
		"a second reply, unasked":   plain + strings.Replace(plain, "a 1", "a 2", 1),
	} {
		t.Run(name, func(t *testing.T) {
			engine := scripted.Start(t, "")
			engine.Intercept(replyRaw(reply))
			client := newClient(t, engine.URL+"/page")
			for range 3 {
				wantBody(t, client, "a 1\n")
			}
		})
	}
}

func TestA408LeftOnAnIdleConnectionIsNoFailure(t *testing.T) {
	engine := scripted.Start(t, "a 1\n")
	client := newClient(t, engine.URL)
	wantBody(t, client, "a 1\n")
	engine.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		engine.Intercept(nil)
		return replyRaw("HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n")(w, r)
	})
	wantBody(t, client, "a 1\n")
}

func TestGatewayThatRedirectsOnlyUnknownPathsIsScraped(t *testing.T) {
	engine, login := scripted.Start(t, "a 1\n"), scripted.Start(t, "")
	engine.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/metrics" {
			http.Redirect(w, r, login.URL, http.StatusFound)
		}
		return r.URL.Path != "/metrics"
	})
	if wantBody(t, newClient(t, engine.URL+"/metrics"), "a 1\n"); login.Connections() > 0 {
		t.Error("the other server was contacted")
	}
}

func unstartedEngine(t *testing.T) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a 1\n") }))
	t.Cleanup(server.Close)
	return server
}

func TestIPv6(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("there is no IPv6 loopback:", err)
	}
	server := unstartedEngine(t)
	server.Listener.Close()
	server.Listener = listener
	server.Start()
	client := newClient(t, listener.Addr().String())
	if wantBody(t, client, "a 1\n"); client.Peer().String() != listener.Addr().String() {
		t.Errorf("the peer is %s", client.Peer())
	}
}

func TestClientCertificate(t *testing.T) {
	server := unstartedEngine(t)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	asPEM := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	certificate := asPEM("CERTIFICATE", server.Certificate().Raw)
	for settings, wantOK := range map[config.TLSConfig]bool{
		{CA: certificate}: false,
		{CA: certificate, Cert: certificate, Key: config.Secret(asPEM("PRIVATE KEY", key))}: true,
	} {
		client, err := scrape.NewClient(server.URL, config.HTTPClientConfig{TLSConfig: settings}, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = client.Scrape(t.Context()); (err == nil) != wantOK {
			t.Errorf("with a certificate: %t; the error is %v", wantOK, err)
		}
		client.Close()
	}
}

func TestLineOverTheLimitCostsThatLineOnly(t *testing.T) {
	page, err := new(scrape.Parser).Parse(fmt.Appendf(nil, "a 1\nb{prompt=\"%s\"} 2\nc 3\n", strings.Repeat("x", 17<<20)))
	if err != nil || len(page.Samples) != 2 || len(page.Bad) != 1 {
		t.Errorf("%v, or the page lacks two samples and one bad line", err)
	}
}
