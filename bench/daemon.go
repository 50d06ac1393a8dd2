package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"cellmeter/internal/api"
	"cellmeter/internal/testrig"
)

func measureDaemon(b *bench) {
	const series = 700 // a page of vLLM's size
	runs, scrapes := choose(b.options, 21, 3), choose(b.options, scrapesInAnHour, 600)
	engine := b.serveEach(newEndlessPage(series, 0).next)
	server, socket := startDaemon(b, engine.URL)
	flags := []string{"--daemon", socket, "--out", b.TempDir()}
	commands, calls := b.newTimings(), b.newTimings()
	for i := range runs {
		commands.cell(fmt.Sprint("command-", i), flags, nil)
		calls.callRoutes(server.URL(), fmt.Sprint("call-", i))
	}

	b.output(b.command(b.binary, slices.Concat([]string{"begin", "long"}, flags, hurried())...))
	b.workUntil(engine, engine.scrapes()+scrapes)
	commands.run(fmt.Sprintf("`end` of a cell of %s scrapes, once", count(scrapes)), slices.Concat([]string{"end", "long"}, flags)...)

	_, _, page := testrig.Get(b, engine.URL+"/metrics")
	paragraph("Medians of %d cells, with an idle engine whose page is %s. Commands are whole processes on a Unix socket, and `end` includes copying the cell. "+
		"Each API call opens a loopback connection. The long cell holds the scrapes of %v at %s, hurried by %s.",
		runs, kilobytes(len(page)), length(scrapes/int(time.Second/scrapeInterval)), milliseconds(scrapeInterval), code(hurried()))
	header("Through the daemon", "Wall time")
	for _, t := range []*timings{commands, calls} {
		for _, name := range t.names {
			row(name, milliseconds(median(t.wall[name])))
		}
	}
	endTable()
	paragraph("The daemon's peak RSS: %s.", mebibytes(b.peakRSS(server.PID())))
}

func startDaemon(b *bench, engineURL string) (server *testrig.Server, socket string) {
	dir := b.TempDir()
	config, socket := filepath.Join(dir, "config.yaml"), "unix:"+filepath.Join(dir, "socket")
	b.must(os.WriteFile(config, fmt.Appendf(nil, "limits: {min_interval: %v}\n", hurriedInterval), 0o644))
	return testrig.StartServer(b, api.RouteInfo.Path("", 0, ""), func(port string) *exec.Cmd {
		return exec.Command(b.binary, "serve", "--config", config, "--engine", engineURL,
			"--state", filepath.Join(dir, "state"), "--listen", socket, "--listen", "127.0.0.1:"+port)
	}), socket
}

// callRoutes times the API over the life of one cell.
func (t *timings) callRoutes(url, cell string) {
	b := t.bench
	for _, call := range []struct {
		route api.Route
		body  any
	}{
		{api.RouteInfo, nil}, {api.RouteBegin, api.Begin{}}, {api.RouteMark, api.Mark{Label: "measured"}}, {api.RouteCell, nil},
		{api.RouteEnd, api.End{}}, {api.RouteSummary, nil}, {api.RouteArchive, nil}, {api.RouteList, nil},
	} {
		address, start := url+call.route.Path(cell, 0, ""), time.Now()
		if call.body != nil {
			b.must(testrig.PostJSON(b.ctx, address, "", call.body, new(json.RawMessage)))
		} else if status, _, text := testrig.Get(b, address); status != http.StatusOK {
			b.Fatalf("%s answered %d: %s", address, status, text)
		}
		t.add("`"+string(call.route)+"`", time.Since(start))
	}
}
