package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
)

const (
	// DefaultPatience is long enough for a daemon to restart.
	DefaultPatience = 30 * time.Second
	// For a daemon that has yet to answer once, whose address may be a slip, and after an interrupt.
	shortPatience = 3 * time.Second
	probeEvery    = time.Second
	maxReplyBytes = 512 << 20
)

// daemon calls one daemon. A call that gets no answer is sent again as it was, with its request id.
type daemon struct {
	Address
	http *http.Client
	base string
	// How long it may refuse calls, and how long it may take them and say nothing.
	mayBeDown, mayBeSilent atomic.Int64
}

// connect prepares calls to a daemon. It sends nothing.
func connect(address Address, access Access) (*daemon, error) {
	client, err := access.httpClient(address)
	if err != nil {
		return nil, err
	}
	d := &daemon{Address: address, http: client, base: address.Location}
	if address.Socket() != "" {
		d.base = "http://localhost"
	}
	d.mayBeDown.Store(int64(cmp.Or(access.Patience, shortPatience)))
	d.mayBeSilent.Store(int64(cmp.Or(access.Patience, DefaultPatience)))
	return d, nil
}

func (d *daemon) bePatient(patience time.Duration) {
	d.mayBeDown.Store(int64(patience))
	d.mayBeSilent.Store(int64(patience))
}

func (d *daemon) silenceLimit() time.Duration { return time.Duration(d.mayBeSilent.Load()) }

// request is one call. Its functions may run once for each attempt.
type request struct {
	route api.Route
	path  string
	body  func() io.Reader // nil for none
	size  int64
	about time.Time // if set, each attempt says how long ago this was
	read  func(io.Reader) error
}

// call sends and receives JSON. Either value may be nil.
func (d *daemon) call(ctx context.Context, r request, send, receive any) error {
	if send != nil {
		text, err := json.Marshal(send)
		if err != nil {
			return err
		}
		r.body, r.size = func() io.Reader { return bytes.NewReader(text) }, int64(len(text))
	}
	r.read = func(reply io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(reply, maxReplyBytes))
		if err == nil && receive != nil && evidence.DecodeJSON(text, receive) != nil {
			return errors.New("the reply is not that of a cellmeter daemon")
		}
		return err
	}
	return d.do(ctx, r)
}

func (d *daemon) do(ctx context.Context, r request) error {
	var downSince time.Time
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := d.attempt(ctx, r)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !passing(err):
			return d.explain(err)
		case downSince.IsZero():
			downSince = time.Now()
		}
		if errors.Is(err, errSilent) || time.Since(downSince) >= time.Duration(d.mayBeDown.Load()) {
			return &unreachableError{d.Location, err}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

var errSilent = errors.New("calls to it hang")

// attempt has no deadline, since settling can take long: it lasts while the daemon answers other calls.
func (d *daemon) attempt(ctx context.Context, r request) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for heard := time.Now(); time.Since(heard) < d.silenceLimit(); {
			select {
			case <-ctx.Done():
				return
			case <-time.After(min(probeEvery, d.silenceLimit()/4)):
			}
			if d.answers(ctx) {
				heard = time.Now()
			}
		}
		cancel(errSilent)
	}()
	err := d.exchange(ctx, r)
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}

func (d *daemon) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, min(d.silenceLimit(), 5*probeEvery))
	defer cancel()
	return !passing(d.exchange(ctx, request{route: api.RouteInfo, path: api.RouteInfo.Path("", 0, ""), read: discard}))
}

func discard(reply io.Reader) error {
	_, err := io.Copy(io.Discard, io.LimitReader(reply, maxReplyBytes))
	return err
}

func (d *daemon) exchange(ctx context.Context, r request) error {
	var body io.Reader
	if r.size > 0 {
		body = r.body()
	}
	call, err := http.NewRequestWithContext(ctx, r.route.Method(), d.base+r.path, body)
	if err != nil {
		return err
	}
	if query := call.URL.Query(); !r.about.IsZero() {
		query.Set(api.AgeParameter, strconv.FormatFloat(max(time.Since(r.about).Seconds(), 0), 'f', 6, 64))
		call.URL.RawQuery = query.Encode()
	}
	if call.ContentLength = r.size; call.Method == http.MethodPost {
		call.Header.Set("Content-Type", "application/json")
	}
	reply, err := d.http.Do(call)
	if err != nil {
		return transportError{errors.Unwrap(err)}
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 == 2 {
		return r.read(replyReader{reply.Body})
	}
	var refusal api.Error
	if json.NewDecoder(io.LimitReader(reply.Body, 64<<10)).Decode(&refusal) == nil && refusal.Code != "" {
		return &refusal
	}
	return statusError(reply.StatusCode)
}

func (d *daemon) info(ctx context.Context) (info api.Info, err error) {
	if err = d.call(ctx, request{route: api.RouteInfo, path: api.RouteInfo.Path("", 0, "")}, nil, &info); err == nil && len(info.Engines) == 0 {
		err = fmt.Errorf("%s has no engine configured, or is not a cellmeter daemon", d.Location)
	}
	return info, err
}
