package scrape

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// Anything else risks JSON from FLARE, or names without their colons from prometheus_client.
var requestHeader = http.Header{"Accept": {"text/plain; version=0.0.4"}, "User-Agent": {"cellmeter"}}

var (
	errCutShort = errors.New("the body was cut short")
	errTooLarge = fmt.Errorf("the body is over the limit of %d MiB", MaxBodyBytes>>20)
)

// StatusError is an HTTP reply other than 200.
type StatusError struct {
	Code        int
	content     *contentError
	fromFastAPI bool
}

func (e *StatusError) Error() string { return e.content.Error() }

func (e *StatusError) Unwrap() error { return e.content }

// Unauthorized reports whether the engine wants other credentials.
func (e *StatusError) Unauthorized() bool {
	return e.Code == http.StatusUnauthorized || e.Code == http.StatusForbidden
}

type reply struct {
	url    *url.URL // after redirects
	header http.Header
	framed bool // HTTP itself would have reported a missing end
}

// get reads the page at u into c.body.
func (c *Client) get(ctx context.Context, u *url.URL) (reply, error) {
	c.conn.deadline = time.Now().Add(c.timeout)
	request := &http.Request{Method: http.MethodGet, URL: u, Header: requestHeader}
	response, err := c.http.Do(request.WithContext(ctx))
	if err != nil {
		return reply{}, c.transportError(err)
	}
	defer response.Body.Close()
	if response.ContentLength > MaxBodyBytes {
		return reply{}, errTooLarge
	}
	c.body.Reset()
	c.body.Grow(int(response.ContentLength) + 1 + bytes.MinRead)
	_, err = c.body.ReadFrom(io.LimitReader(response.Body, MaxBodyBytes+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return reply{}, statusError(response, c.body.Bytes())
	case err != nil:
		return reply{}, c.transportError(err)
	case c.body.Len() > MaxBodyBytes:
		c.body = bytes.Buffer{}
		return reply{}, errTooLarge
	}
	return reply{response.Request.URL, response.Header, response.ContentLength >= 0 || len(response.TransferEncoding) > 0}, nil
}

// cutShort catches what HTTP cannot: a body cut inside a number still parses.
func (r reply) cutShort(body []byte) bool {
	if strings.HasPrefix(r.header.Get("Content-Type"), "application/openmetrics-text") {
		return !bytes.HasSuffix(bytes.TrimSpace(body), []byte("# EOF"))
	}
	return !r.framed && !bytes.HasSuffix(body, []byte("\n"))
}

func (c *Client) transportError(err error) error {
	var withURL *url.Error
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no complete answer within %s", c.timeout)
	case errors.As(err, &withURL) && errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it closed the connection without an answer")
	case withURL != nil:
		return withURL.Err // its URL has the query
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	}
	return err
}

func statusError(response *http.Response, body []byte) *StatusError {
	e := &StatusError{
		Code:        response.StatusCode,
		fromFastAPI: response.Header.Get("Server") == "uvicorn" || bytes.HasPrefix(body, []byte(`{"detail":`)),
	}
	if e.Unauthorized() {
		body = nil // servers like to echo the key that they refuse
	}
	e.content = quoting(fmt.Sprintf("it answered %d %s", e.Code, http.StatusText(e.Code)), body)
	return e
}
