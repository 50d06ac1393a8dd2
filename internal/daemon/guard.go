package daemon

import (
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/url"
	"os"

	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"cellmeter/internal/api"
)

func checkWebConfig(path string) error {
	if err := web.Validate(path); err != nil {
		return fmt.Errorf("the web configuration %s: %w", path, err)
	}
	return nil
}

// checkProtected says what the web configuration lacks for callers from other machines, or returns nil.
func checkProtected(path string) error {
	if path == "" {
		return errors.New("that needs both TLS and auth, from --web-config-file")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var config web.Config
	if err := yaml.Unmarshal(text, &config); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	tls := config.TLSConfig
	// Without its own authority, any certificate that the system trusts would do.
	verifiesClients := tls.ClientAuth == "RequireAndVerifyClientCert" && tls.ClientCAs+tls.ClientCAsText != ""
	switch {
	case !tls.IsEnabled():
		return fmt.Errorf("that needs both TLS and auth, and %s has no tls_server_config", path)
	case len(config.Users) == 0 && !verifiesClients:
		return fmt.Errorf("that needs both TLS and auth, and %s has neither basic_auth_users nor RequireAndVerifyClientCert with a client CA", path)
	}
	return nil
}

// guardTCP keeps out web pages, which a browser lets send requests to any address.
func guardTCP(next http.Handler, at net.Addr, webConfig string) http.Handler {
	host, _, _ := net.SplitHostPort(at.String())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refusal := fromWebPage(r)
		// The toolkit reads its file for every request, so an edit could have taken the auth away.
		if refusal == "" && !isLoopback(host) && (r.TLS == nil || checkProtected(webConfig) != nil) {
			refusal = "the daemon's web configuration no longer has both TLS and auth"
		}
		if refusal != "" {
			reply(w, api.Forbidden.Status(), api.Error{Code: api.Forbidden, Message: refusal})
			return
		}
		next.ServeHTTP(w, r)
	})
}

func fromWebPage(r *http.Request) (refusal string) {
	site := r.Header.Get("Sec-Fetch-Site")
	contentType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case r.Header.Get("Origin") != "" || site != "" && site != "none":
		return "requests from web pages are refused"
	case r.TLS == nil && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		// A page can point its own name at this machine, but has no certificate of ours for it.
		return "without TLS, the Host must be localhost or a loopback address"
	case r.Method == http.MethodPost && contentType != "application/json":
		return "over TCP, a POST needs the header Content-Type: application/json"
	}
	return ""
}
