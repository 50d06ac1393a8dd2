package scrape

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync/atomic"
	"time"
)

const maxHeaderBytes = 1 << 20

var errLongHeader = errors.New("the reply's header is over the limit of 1 MiB")

// keptConn is an HTTP/1.1 transport for GETs to one server, one at a time.
//
// It works on its caller's goroutine. http.Transport hands each request to two
// others, and those wake-ups cost more than parsing and storing the scrape.
type keptConn struct {
	tls      *tls.Config
	deadline time.Time // for the current request and its redirects
	peer     atomic.Pointer[netip.AddrPort]

	conn    net.Conn // nil when there is none
	budget  io.LimitedReader
	reader  *bufio.Reader
	writer  *bufio.Writer
	release func() bool // ends the watch on the request's context
}

// RoundTrip implements http.RoundTripper.
func (k *keptConn) RoundTrip(request *http.Request) (*http.Response, error) {
	reused := k.conn != nil
	response, err := k.attempt(request)
	// A server may close an idle connection at any moment, and some leave a 408 on it.
	if err == nil && reused && response.StatusCode == http.StatusRequestTimeout {
		k.finish(false)
		return k.attempt(request)
	}
	if err != nil && reused && k.budget.N == maxHeaderBytes && !errors.Is(err, os.ErrDeadlineExceeded) {
		return k.attempt(request)
	}
	return response, err
}

func (k *keptConn) attempt(request *http.Request) (response *http.Response, err error) {
	ctx := request.Context()
	if k.conn == nil {
		if err := k.dial(ctx, request); err != nil {
			return nil, err
		}
	}
	conn := k.conn
	k.budget.N = maxHeaderBytes
	err = conn.SetDeadline(k.deadline)
	k.release = context.AfterFunc(ctx, func() { conn.Close() })
	if err == nil {
		err = cmp.Or(request.Write(k.writer), k.writer.Flush())
	}
	for err == nil && (response == nil || response.StatusCode < http.StatusOK) {
		response, err = http.ReadResponse(k.reader, request)
	}
	if err != nil {
		if k.finish(false); k.budget.N == 0 {
			err = errLongHeader
		}
		return nil, cmp.Or(ctx.Err(), err)
	}
	k.budget.N = math.MaxInt64
	response.Body = &keptBody{owner: k, content: response.Body, reusable: !response.Close}
	return response, nil
}

func (k *keptConn) dial(ctx context.Context, request *http.Request) (err error) {
	dialer := &net.Dialer{Deadline: k.deadline}
	dial := dialer.DialContext
	if request.URL.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer, Config: k.tls}).DialContext
	}
	if k.conn, err = dial(ctx, "tcp", net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), request.URL.Scheme))); err != nil {
		return err
	}
	if remote, ok := k.conn.RemoteAddr().(*net.TCPAddr); ok {
		k.peer.Store(new(netip.AddrPortFrom(remote.AddrPort().Addr().Unmap(), remote.AddrPort().Port())))
	}
	k.budget.R = k.conn
	k.reader, k.writer = bufio.NewReader(&k.budget), bufio.NewWriter(k.conn)
	return nil
}

// finish ends a request, and keeps the connection only if the next can start cleanly on it.
func (k *keptConn) finish(clean bool) {
	if !k.release() || !clean || k.reader.Buffered() > 0 {
		k.close()
	}
}

func (k *keptConn) close() {
	if k.conn != nil {
		k.conn.Close()
		k.conn = nil
	}
}

type keptBody struct {
	owner           *keptConn
	content         io.Reader
	reusable, ended bool
}

func (b *keptBody) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

// Close never reads on: the rest of the body may be endless.
func (b *keptBody) Close() error {
	if b.owner != nil {
		b.owner.finish(b.reusable && (b.ended || b.content == http.NoBody))
		b.owner = nil
	}
	return nil
}
