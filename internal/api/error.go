package api

import (
	"fmt"
	"net/http"
)

// Code names a kind of failure. Scripts depend on the codes; the messages may change.
type Code string

// The codes.
const (
	BadRequest  Code = "bad_request"
	Forbidden   Code = "forbidden"
	NotFound    Code = "not_found"
	NameInUse   Code = "name_in_use"   // an open cell has the name
	Ended       Code = "already_ended" // by another request, or by its age; its summary and evidence are there
	StillOpen   Code = "still_open"    // there is no summary or evidence yet
	Lost        Code = "lost"          // its evidence could not be read back after a restart
	TooLarge    Code = "too_large"
	OverLimit   Code = "over_limit"
	SourceError Code = "source_error" // an engine, or another source that the configuration names, cannot be read
	Stopping    Code = "stopping"     // the daemon is going down; retry with the same request id
	DiskFull    Code = "disk_full"    // retry once there is room
	Internal    Code = "internal"
)

// Error is the body of a failed call.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"error"`
}

// Errorf returns an [Error].
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Status returns the HTTP status that goes with the code.
func (c Code) Status() int {
	switch c {
	case BadRequest:
		return http.StatusBadRequest
	case Forbidden:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case NameInUse, Ended, StillOpen:
		return http.StatusConflict
	case Lost:
		return http.StatusGone
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case OverLimit:
		return http.StatusTooManyRequests
	case SourceError:
		return http.StatusBadGateway
	case Stopping:
		return http.StatusServiceUnavailable
	case DiskFull:
		return http.StatusInsufficientStorage
	}
	return http.StatusInternalServerError
}
