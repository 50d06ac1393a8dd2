package recorder

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/common/config"

	"cellmeter/internal/evidence"
	"cellmeter/internal/textfile"
)

// The environment variables that hold credentials when no file does.
const (
	BearerTokenVariable = "CELLMETER_BEARER_TOKEN"
	BasicAuthVariable   = "CELLMETER_BASIC_AUTH"
)

func httpSettings(access evidence.Access) (settings config.HTTPClientConfig, err error) {
	settings.TLSConfig = config.TLSConfig{CAFile: access.CAFile, CertFile: access.CertFile, KeyFile: access.KeyFile, InsecureSkipVerify: access.Insecure}
	token, basic := strings.TrimSpace(os.Getenv(BearerTokenVariable)), strings.TrimSpace(os.Getenv(BasicAuthVariable))
	if access.BearerTokenFile != "" || access.BasicAuthFile != "" {
		if token, err = secretIn(access.BearerTokenFile); err != nil {
			return settings, err
		}
		if basic, err = secretIn(access.BasicAuthFile); err != nil {
			return settings, err
		}
	}
	user, password, hasPassword := strings.Cut(basic, ":")
	switch {
	case token != "" && basic != "":
		return settings, errors.New("both a bearer token and basic auth are given; an engine takes one")
	case token != "":
		settings.Authorization = &config.Authorization{Type: "Bearer", Credentials: config.Secret(strings.TrimPrefix(token, "Bearer "))}
	case hasPassword:
		settings.BasicAuth = &config.BasicAuth{Username: user, Password: config.Secret(password)}
	case basic != "":
		return settings, errors.New("basic auth must be given as USER:PASSWORD")
	}
	return settings, nil
}

func secretIn(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := textfile.Read(path, 64<<10)
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(text))
	if secret == "" || strings.ContainsAny(secret, "\r\n") {
		return "", fmt.Errorf("%s must hold the credential alone, on one line", path)
	}
	return secret, nil
}
