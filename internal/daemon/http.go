package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
	"cellmeter/internal/textfile"
)

// handler returns the value to reply with, or nil if it has replied.
type handler func(w http.ResponseWriter, r *http.Request, wanted recording) (any, error)

// Handler serves the API and /metrics.
func (d *Daemon) Handler() http.Handler {
	mux := http.NewServeMux()
	route := func(name string, route api.Route, h handler) { mux.Handle(string(route), d.answer(name, h)) }
	route("info", api.RouteInfo, func(http.ResponseWriter, *http.Request, recording) (any, error) { return d.info(), nil })
	route("list", api.RouteList, func(_ http.ResponseWriter, r *http.Request, _ recording) (any, error) {
		return d.list(r.Context(), r.URL.Query())
	})
	route("begin", api.RouteBegin, withJSON(func(ctx context.Context, wanted recording, request api.Begin) (api.Cell, error) {
		return d.begin(ctx, wanted.name, request)
	}))
	route("mark", api.RouteMark, withJSON(d.mark))
	route("stop", api.RouteStop, withMoment(d.stopClock))
	route("end", api.RouteEnd, withMoment(d.end))
	route("abort", api.RouteAbort, withJSON(d.abort))
	route("cell", api.RouteCell, func(_ http.ResponseWriter, r *http.Request, wanted recording) (any, error) {
		return d.cellView(r.Context(), wanted)
	})
	route("summary", api.RouteSummary, func(w http.ResponseWriter, r *http.Request, wanted recording) (any, error) {
		return nil, d.sendFile(w, r, wanted, evidence.SummaryFile, "application/json")
	})
	route("evidence", api.RouteFile, func(w http.ResponseWriter, r *http.Request, wanted recording) (any, error) {
		return nil, d.sendFile(w, r, wanted, r.PathValue("file"), "application/octet-stream")
	})
	route("evidence", api.RouteArchive, func(w http.ResponseWriter, r *http.Request, wanted recording) (any, error) {
		return nil, d.sendArchive(w, r, wanted)
	})
	for to, folder := range map[api.Route]string{api.RouteResults: evidence.ResultsFolder, api.RouteAttach: evidence.AttachmentsFolder} {
		route("upload", to, func(w http.ResponseWriter, r *http.Request, wanted recording) (any, error) {
			return d.upload(w, r, wanted, folder)
		})
	}
	mux.Handle(metricsRoute, d.metrics.handler())
	route("unknown", "/", func(_ http.ResponseWriter, r *http.Request, _ recording) (any, error) {
		return nil, api.Errorf(api.NotFound, "there is no route %.20s %.300q; begin, mark, stop, end and abort are POST /v1/cells/NAME/...", r.Method, r.URL.Path)
	})
	return mux
}

func (d *Daemon) answer(route string, h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		var value any
		wanted, err := wantedBy(r)
		if err == nil {
			value, err = h(w, r, wanted)
		}
		if err != nil {
			failure := apiError(err)
			if failure.Code == api.DiskFull || failure.Code == api.Internal {
				d.log.Error("a call failed", "route", route, "cell", wanted.name, "err", err)
			}
			d.metrics.calls.WithLabelValues(route, string(failure.Code)).Inc()
			reply(w, failure.Code.Status(), failure)
			return
		}
		if d.metrics.calls.WithLabelValues(route, "ok").Inc(); value != nil {
			reply(w, http.StatusOK, value)
		}
	}
}

func wantedBy(r *http.Request) (wanted recording, err error) {
	if !strings.Contains(r.Pattern, "{name}") {
		return wanted, nil
	}
	wanted.name = r.PathValue("name")
	if digits := r.URL.Query().Get(api.RecordingParameter); digits != "" {
		if wanted.number, err = strconv.Atoi(digits); err != nil || wanted.number < 1 {
			return recording{}, api.Errorf(api.BadRequest, "recording is a number from 1")
		}
	}
	if err := evidence.CheckCellName(wanted.name); err != nil {
		return recording{}, api.Errorf(api.BadRequest, "%v", err)
	}
	return wanted, nil
}

func withJSON[Request, Reply any](call func(context.Context, recording, Request) (Reply, error)) handler {
	return func(w http.ResponseWriter, r *http.Request, wanted recording) (any, error) {
		var request Request
		if err := readJSON(w, r, &request); err != nil {
			return nil, err
		}
		return call(r.Context(), wanted, request)
	}
}

func withMoment[Request, Reply any](call func(context.Context, recording, Request, time.Time) (Reply, error)) handler {
	return func(w http.ResponseWriter, r *http.Request, wanted recording) (any, error) {
		moment, err := momentOf(r)
		if err != nil {
			return nil, err
		}
		return withJSON(func(ctx context.Context, wanted recording, request Request) (Reply, error) {
			return call(ctx, wanted, request, moment)
		})(w, r, wanted)
	}
}

// momentOf returns the time that a request is about. It goes by an age, because the caller's clock may differ from ours.
func momentOf(r *http.Request) (time.Time, error) {
	age := r.URL.Query().Get(api.AgeParameter)
	if age == "" {
		return time.Now(), nil
	}
	const century = 100 * 365 * 24 * time.Hour
	seconds, err := strconv.ParseFloat(age, 64)
	if err != nil || !(math.Abs(seconds) < century.Seconds()) {
		return time.Time{}, api.Errorf(api.BadRequest, "%s must be a number of seconds", api.AgeParameter)
	}
	return time.Now().Add(-time.Duration(max(seconds, 0) * float64(time.Second))), nil
}

func readJSON(w http.ResponseWriter, r *http.Request, request any) error {
	const longestRead = 30 * time.Second
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(longestRead)) // only a test's recorder has none
	text, err := textfile.Decode(http.MaxBytesReader(w, r.Body, maxRequestBytes), 2*maxRequestBytes)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return api.Errorf(api.TooLarge, "the request is over the limit of %d KiB", maxRequestBytes>>10)
	} else if err != nil {
		return badRequest("the body", err)
	}
	_ = connection.SetReadDeadline(time.Time{})
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(request); err != nil && !errors.Is(err, io.EOF) {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			field := strings.NewReplacer("Call.", "", "Claims.", "").Replace(wrong.Field)
			return api.Errorf(api.BadRequest, "%s cannot be the %s: it takes a JSON %s", cmp.Or(field, "the body"), wrong.Value, jsonKind(wrong.Type))
		}
		return badRequest("the body", errors.New(strings.TrimPrefix(err.Error(), "json: ")))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return api.Errorf(api.BadRequest, "the body goes on after its JSON object")
	}
	return nil
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "string"
	case reflect.Slice:
		return "array"
	case reflect.Int, reflect.Int64:
		return "integer"
	}
	return "object"
}

func apiError(err error) *api.Error {
	if failure, ok := errors.AsType[*api.Error](err); ok {
		return failure
	}
	switch {
	case evidence.IsFull(err):
		return &api.Error{Code: api.DiskFull, Message: "the daemon's disk is full: make room and try the same call again (" + err.Error() + ")"}
	case errors.Is(err, recorder.ErrSuspended):
		return &api.Error{Code: api.Stopping, Message: "the daemon is stopping: open cells stay open, so try the same call again"}
	case errors.Is(err, context.Canceled):
		return &api.Error{Code: api.BadRequest, Message: "the caller left"}
	}
	return &api.Error{Code: api.Internal, Message: err.Error()}
}

func reply(w http.ResponseWriter, status int, value any) {
	var text []byte
	switch value := value.(type) {
	case summary:
		text = value.text
		w.Header().Set(api.RecordingHeader, strconv.Itoa(value.number))
	case api.Cell:
		w.Header().Set(api.RecordingHeader, strconv.Itoa(value.Recording))
	}
	if text == nil {
		text, _ = evidence.EncodeJSON(value) // no reply holds a value that JSON cannot
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text) // the caller may be gone
}
