package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"syscall"

	"cellmeter/internal/api"
)

// UsageError is a choice of daemons or engines that cannot be met.
type UsageError struct{ error }

func usageErrorf(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// transportError is a failure to send a call or to read its reply, as opposed to one of the caller's disk.
type transportError struct{ error }

func (e transportError) Unwrap() error { return e.error }

type replyReader struct{ io.Reader }

func (r replyReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = transportError{err}
	}
	return n, err
}

// statusError is a refusal that is not the API's. Its body is never shown, since a proxy may echo a credential.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
}

// unreachableError is a daemon that gave no answer for as long as it was waited for.
type unreachableError struct {
	location string
	cause    error
}

func (e *unreachableError) Error() string {
	return fmt.Sprintf("the daemon at %s does not answer: %v", e.location, e.cause)
}

func isUnreachable(err error) bool {
	_, unreachable := errors.AsType[*unreachableError](err)
	return unreachable
}

func hasCode(err error, code api.Code) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Code == code
}

// passing reports whether err is what a restarting daemon or a broken network gives.
func passing(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
	}
	if _, inTransit := errors.AsType[transportError](err); inTransit {
		_, ownFile := errors.AsType[*fs.PathError](err)
		return !ownFile && remedy(err) == "" && !errors.Is(err, fs.ErrPermission)
	}
	return errors.Is(err, errSilent) || hasCode(err, api.Stopping)
}

// remedy advises on a failure that waiting will not cure, or returns "".
func remedy(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, _ := errors.AsType[*net.OpError](err)
	status, _ := errors.AsType[statusError](err)
	switch {
	case untrusted:
		return "Give the authority of its certificate with --daemon-ca-file, and use a name or address that the certificate lists."
	case op != nil && op.Op == "remote error":
		return "It may want a client certificate: give --daemon-cert-file and --daemon-key-file."
	case errors.Is(err, http.ErrSchemeMismatch):
		return "It does not use TLS: give http:// instead."
	case op != nil && op.Net == "unix" && errors.Is(err, syscall.EINVAL):
		return "The path of a socket is at most 107 bytes."
	case status == http.StatusUnauthorized:
		return "Give USER:PASSWORD with --daemon-basic-auth-file or $" + BasicAuthVariable + "."
	case status != 0:
		return "Check that this is the address of a cellmeter daemon, and whether it wants https://."
	}
	return ""
}

func (d *daemon) explain(err error) error {
	advice := remedy(err)
	if _, inTransit := errors.AsType[transportError](err); inTransit && d.Socket() != "" && errors.Is(err, fs.ErrPermission) {
		advice = groupAdvice(d.Socket())
	}
	if advice != "" {
		advice = "\n" + advice
	}
	return fmt.Errorf("%s: %w%s", d.Location, err, advice)
}
