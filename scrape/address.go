package scrape

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// parseAddress reads an engine's address as people type it. Its errors never
// quote the address, which may hold a password.
func parseAddress(address string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if strings.HasPrefix(address, ":") {
		address = "localhost" + address
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the address is not HOST:PORT or an http or https URL; percent-encode special characters in a password")
	}
	u.Fragment = ""
	return u, nil
}

// Redact returns an address without its user, password and query, any of which can be a credential.
func Redact(address string) (string, error) {
	u, err := parseAddress(address)
	if err != nil {
		return "", err
	}
	return redacted(u), nil
}

// SameServer reports whether two addresses have one scheme, host and port.
func SameServer(a, b string) bool {
	u, errU := parseAddress(a)
	v, errV := parseAddress(b)
	return errU == nil && errV == nil && u.Scheme == v.Scheme && u.Host == v.Host
}

func redacted(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

var inferencePath = regexp.MustCompile(`(/v1(/(chat/completions|completions|responses|messages|models))?)?/*$`)

// serverRoot returns the URL under which to look for metrics. It reports false
// when u names some other page, which is then taken to be the metrics.
func serverRoot(u *url.URL) (*url.URL, bool) {
	root := *u
	root.RawPath = ""
	path := strings.TrimRight(u.Path, "/")
	var ok bool
	if root.Path, ok = strings.CutSuffix(path, "/prometheus/metrics"); !ok {
		root.Path, ok = strings.CutSuffix(path, "/metrics")
	}
	if !ok {
		root.Path = inferencePath.ReplaceAllString(path, "")
		ok = root.Path != path || path == ""
	}
	return &root, ok
}

func below(root *url.URL, path string) *url.URL {
	u := *root
	u.Path += path
	return &u
}
