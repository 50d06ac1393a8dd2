// Package client records a cell through one or more daemons, and copies it to the caller's folder.
package client

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"

	"cellmeter/internal/evidence"
)

// Address is where a daemon listens. It holds no credential.
type Address struct {
	Host     string `json:"host,omitempty"` // its name among several
	Location string `json:"location"`       // unix:PATH or a URL
}

const socketScheme = "unix:"

// ParseAddress reads [HOST=]unix:PATH or [HOST=]URL. Its errors never quote the address, which may hold a password.
func ParseAddress(text string) (a Address, err error) {
	if host, rest, named := strings.Cut(text, "="); named && !strings.ContainsAny(host, ":/?@") {
		if !evidence.IsEngineName(host) {
			return a, fmt.Errorf("the host's name %q must be up to 64 letters, digits, dots, dashes and underscores", host)
		}
		a.Host, text = host, rest
	}
	if path, isSocket := strings.CutPrefix(text, socketScheme); isSocket && path != "" {
		path, err = filepath.Abs(path) // the cell may be ended from another folder
		a.Location = socketScheme + path
		return a, err
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return a, errors.New("give unix:PATH, or a URL such as https://gpu1:9464")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return a, errors.New("the URL cannot hold a user or a query; give a password with --daemon-basic-auth-file or $" + BasicAuthVariable)
	}
	a.Location = strings.TrimRight(u.String(), "/")
	return a, nil
}

// Socket returns the path of a Unix socket, or "" for a URL.
func (a Address) Socket() string {
	if path, isSocket := strings.CutPrefix(a.Location, socketScheme); isSocket {
		return path
	}
	return ""
}

// exposed reports whether what is sent there crosses a network in the clear.
func (a Address) exposed() bool {
	u, err := url.Parse(a.Location)
	if err != nil || u.Scheme != "http" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return !ip.IsLoopback() && u.Hostname() != "localhost"
}

// nickname makes a host's name of the address, for daemons whose own names are alike.
func (a Address) nickname() string {
	if socket := a.Socket(); socket != "" {
		return strings.TrimSuffix(filepath.Base(socket), ".sock")
	}
	_, rest, _ := strings.Cut(a.Location, "://")
	server, _, _ := strings.Cut(rest, "/")
	return strings.NewReplacer(":", "_", "[", "", "]", "").Replace(server)
}
