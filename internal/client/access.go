package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/common/config"

	"cellmeter/internal/textfile"
)

// BasicAuthVariable holds USER:PASSWORD for the daemons when no file does.
const BasicAuthVariable = "CELLMETER_DAEMON_BASIC_AUTH"

// Access says how to reach the daemons. It names credentials and holds none.
type Access struct {
	CAFile        string `json:"ca_file,omitempty"`
	CertFile      string `json:"cert_file,omitempty"`
	KeyFile       string `json:"key_file,omitempty"`
	BasicAuthFile string `json:"basic_auth_file,omitempty"`
	// Patience is the longest wait for a daemon that does not answer; 0 is the default.
	Patience time.Duration `json:"patience_ns,omitempty"`
}

// with returns a with what other gives in place of its own.
func (a Access) with(other Access) Access {
	return Access{
		cmp.Or(other.CAFile, a.CAFile), cmp.Or(other.CertFile, a.CertFile), cmp.Or(other.KeyFile, a.KeyFile),
		cmp.Or(other.BasicAuthFile, a.BasicAuthFile), cmp.Or(other.Patience, a.Patience),
	}
}

func (a Access) httpClient(address Address) (*http.Client, error) {
	socket := address.Socket()
	if socket != "" {
		return config.NewClientFromConfig(config.HTTPClientConfig{}, "daemon", config.WithDialContextFunc(func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}))
	}
	basic, err := a.basicAuth()
	if err != nil {
		return nil, err
	}
	if basic != nil && address.exposed() {
		return nil, fmt.Errorf("%s would get the password in the clear: use https://", address.Location)
	}
	return config.NewClientFromConfig(config.HTTPClientConfig{
		BasicAuth: basic, TLSConfig: config.TLSConfig{CAFile: a.CAFile, CertFile: a.CertFile, KeyFile: a.KeyFile},
	}, "daemon")
}

func (a Access) basicAuth() (*config.BasicAuth, error) {
	secret, source := os.Getenv(BasicAuthVariable), "$"+BasicAuthVariable
	if a.BasicAuthFile != "" {
		text, err := textfile.Read(a.BasicAuthFile, 64<<10)
		if err != nil {
			return nil, err
		}
		secret, source = string(text), a.BasicAuthFile
	} else if secret == "" {
		return nil, nil
	}
	name, password, hasPassword := strings.Cut(strings.TrimSpace(secret), ":")
	if !hasPassword || strings.ContainsAny(name+password, "\r\n") {
		return nil, errors.New(source + " must hold USER:PASSWORD alone, on one line")
	}
	return &config.BasicAuth{Username: name, Password: config.Secret(password)}, nil
}

// groupAdvice says how to get at a socket. When its folder is closed too, the folder's group is the one to join.
func groupAdvice(socket string) string {
	info, err := os.Stat(socket)
	for path := socket; err != nil && path != "/"; {
		path = filepath.Dir(path)
		info, err = os.Stat(path)
	}
	if err != nil {
		return ""
	}
	group := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Gid))
	if known, err := user.LookupGroupId(group); err == nil {
		group = known.Name
	}
	return fmt.Sprintf("Join the group %[1]s (sudo usermod -aG %[1]s $USER) and log in again.", group)
}
