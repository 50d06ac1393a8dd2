package scrape

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/config"

	"cellmeter/delta"
)

// Client scrapes one engine over one kept connection. It is not safe for concurrent use.
type Client struct {
	http        *http.Client
	timeout     time.Duration
	given       *url.URL
	url         *url.URL
	redacted    bool
	located     bool
	startsEmpty bool // the engine prints nothing before its first request
	secrets     []string
	conn        keptConn
	body        bytes.Buffer
	parser      Parser
}

// Result is one scrape. Body and Page are valid until the client's next scrape.
type Result struct {
	Body        []byte
	Page        *delta.Page
	StartHeader string        // changes when the engine restarts; empty on most engines
	Waited      time.Duration // from sending the request to the last byte of the reply
}

// NewClient returns a client for HOST:PORT, an API base such as
// http://host:8000/v1, or a metrics URL. Of settings it uses TLSConfig, and the
// inline values of Authorization or BasicAuth, unless the address has a user.
// Timeout limits each request.
func NewClient(address string, settings config.HTTPClientConfig, timeout time.Duration) (*Client, error) {
	u, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	private := u.User != nil || u.RawQuery != ""
	if u.User != nil {
		password, _ := u.User.Password()
		settings.Authorization = nil
		settings.BasicAuth = &config.BasicAuth{Username: u.User.Username(), Password: config.Secret(password)}
		u.User = nil
	}
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	c := &Client{given: u, url: u, redacted: private, timeout: timeout, secrets: secretsOf(u, settings)}
	if c.conn.tls, err = config.NewTLSConfig(&settings.TLSConfig); err != nil {
		return nil, err
	}
	c.http = &http.Client{Transport: &c.conn, CheckRedirect: sameOrigin}
	if auth := settings.Authorization; auth != nil {
		c.http.Transport = config.NewAuthorizationCredentialsRoundTripper(auth.Type, config.NewInlineSecret(string(auth.Credentials)), &c.conn)
	} else if auth := settings.BasicAuth; auth != nil {
		c.http.Transport = config.NewBasicAuthRoundTripper(config.NewInlineSecret(auth.Username), config.NewInlineSecret(string(auth.Password)), &c.conn)
	}
	return c, nil
}

// Scrape fetches and parses the engine's metrics. Errors name the URL and hold no credential.
func (c *Client) Scrape(ctx context.Context) (result Result, err error) {
	if c.located {
		result, err = c.scrape(ctx)
	} else {
		c.url = c.given
		result, err = c.locate(ctx)
		c.located = err == nil
	}
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", c.URL(), c.withoutSecrets(err))
	}
	return result, nil
}

// Pin skips the search for the metrics page, which an earlier client found at this URL.
func (c *Client) Pin(found string) {
	if u, err := url.Parse(found); err == nil {
		c.url = &url.URL{Scheme: c.given.Scheme, Host: c.given.Host, Path: u.Path, RawQuery: c.given.RawQuery}
		c.located, c.startsEmpty = true, strings.HasSuffix(u.Path, "/prometheus/metrics")
	}
}

// URL returns the address being scraped, without credentials.
func (c *Client) URL() string { return redacted(c.url) }

// Redacted reports whether the address had a user or a query, which URL leaves out.
func (c *Client) Redacted() bool { return c.redacted }

// Peer returns the address of the latest connection, or the zero value before the first.
func (c *Client) Peer() netip.AddrPort {
	if peer := c.conn.peer.Load(); peer != nil {
		return *peer
	}
	return netip.AddrPort{}
}

// Close releases the connection.
func (c *Client) Close() { c.conn.close() }

func (c *Client) scrape(ctx context.Context) (Result, error) {
	sent := time.Now()
	reply, err := c.get(ctx, c.url)
	if err != nil {
		return Result{}, err
	}
	result := Result{Body: c.body.Bytes(), StartHeader: reply.header.Get("Process-Start-Time-Unix"), Waited: time.Since(sent)}
	if result.Page, err = c.parser.Parse(result.Body); err != nil {
		return Result{}, err
	}
	if page := result.Page; len(page.Samples)+len(page.Types) == 0 && len(page.Bad) > 0 {
		return Result{}, notMetrics("other text", result.Body)
	}
	if isEmpty(result.Page) && !c.startsEmpty {
		return Result{}, ErrEmpty
	}
	if reply.cutShort(result.Body) {
		return Result{}, errCutShort
	}
	if !c.located {
		c.url = reply.url // later scrapes skip any redirect
		c.startsEmpty = c.startsEmpty || bytes.Contains(result.Body, []byte("\ntrtllm_"))
	}
	return result, nil
}

// sameOrigin blames the page, not the server: a gateway may send only the paths that it does not know elsewhere.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return quoting("it redirects to another server, and only addresses that you gave are contacted", []byte(next.URL.Scheme+"://"+next.URL.Host))
	}
	if len(via) >= 5 {
		return quoting("it redirects in a loop", nil)
	}
	return nil
}
