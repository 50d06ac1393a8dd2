// Package api holds the routes and wire types of the daemon. docs/api.md describes them.
//
// A name is in use while its cell is open. Recorded again later, it gets the next
// recording number and the earlier recordings stay. Every route of a cell means
// its latest recording, unless the query has [RecordingParameter].
package api

import (
	"net/url"
	"strconv"
	"strings"
)

// DefaultSocket is where the packaged daemon listens.
const DefaultSocket = "/run/cellmeter.sock"

// Route is a method and a path, written as a pattern of net/http.
type Route string

// The routes, with what each takes and gives. A POST needs the Content-Type
// application/json, and may have an empty body. A status from 400 comes with an [Error].
const (
	RouteInfo    Route = "GET /v1/info"                  // gives Info
	RouteList    Route = "GET /v1/cells"                 // gives List
	RouteBegin   Route = "POST /v1/cells/{name}/begin"   // takes Begin, gives Cell
	RouteMark    Route = "POST /v1/cells/{name}/mark"    // takes Mark, gives Cell
	RouteStop    Route = "POST /v1/cells/{name}/stop"    // takes Stop, gives Cell
	RouteEnd     Route = "POST /v1/cells/{name}/end"     // takes End, gives delta.Summary
	RouteAbort   Route = "POST /v1/cells/{name}/abort"   // takes Abort, gives delta.Summary
	RouteCell    Route = "GET /v1/cells/{name}"          // gives Cell, with Live while it is open
	RouteSummary Route = "GET /v1/cells/{name}/summary"  // gives the delta.Summary of a finished cell
	RouteArchive Route = "GET /v1/cells/{name}/evidence" // gives a finished cell's folder as a tar; paths are relative, summary.json is last
	RouteFile    Route = "GET /v1/cells/{name}/evidence/{file...}"
	// Uploads take the raw bytes and go to an open cell. The same name again replaces the file,
	// and a cell has one results file. They give Upload.
	RouteResults Route = "PUT /v1/cells/{name}/results/{file}"
	RouteAttach  Route = "PUT /v1/cells/{name}/attachments/{file}"
)

// The query parameters, and the header that names the recording of a reply.
const (
	RecordingParameter = "recording"   // on any route of a cell but begin
	AgeParameter       = "age_seconds" // how long ago the work was over, on RouteStop and RouteEnd, or the file was written, on RouteResults
	StateParameter     = "state"       // on RouteList: open or finished
	AfterParameter     = "after"       // on RouteList: the Next of the page before
	LimitParameter     = "limit"       // on RouteList
	RecordingHeader    = "Cellmeter-Recording"
)

// Method returns the route's HTTP method.
func (r Route) Method() string {
	method, _, _ := strings.Cut(string(r), " ")
	return method
}

// Path returns the route's escaped path and query. Recording 0 is the latest.
func (r Route) Path(name string, recording int, file string) string {
	_, path, _ := strings.Cut(string(r), " ")
	path = strings.NewReplacer("{name}", url.PathEscape(name), "{file}", url.PathEscape(file), "{file...}", (&url.URL{Path: file}).EscapedPath()).Replace(path)
	if recording > 0 {
		path += "?" + RecordingParameter + "=" + strconv.Itoa(recording)
	}
	return path
}
