package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"cellmeter/internal/testrig/scripted"
)

// servedHost is a daemon that watches a scripted engine of its own, and nothing else on this machine.
type servedHost struct {
	u       *user
	engine  *scripted.Engine
	address string
	serve   []string
	process *process
}

// configureHost does not start the daemon. Settings are more lines of its configuration.
func (u *user) configureHost(name, listen, settings string, engine *scripted.Engine) *servedHost {
	config := fmt.Sprintf("host: %s\nlisten: %q\nstate: state-%[1]s\ngpu: none\ninterval: 10ms\n%[3]s\nengines:\n  - {name: vllm, url: %[4]q, cgroup: none, log: none}\n",
		name, listen, settings, engine.URL)
	return &servedHost{u: u, engine: engine, address: listen, serve: []string{"serve", "--config", u.write(name+".yaml", config)}}
}

// socketHost starts a daemon on a Unix socket.
func (u *user) socketHost(name string, engine *scripted.Engine) *servedHost {
	u.t.Helper()
	h := u.configureHost(name, "unix:"+u.socketPath(), "", engine)
	h.start()
	return h
}

func (h *servedHost) start(access ...string) {
	h.u.t.Helper()
	h.process = h.u.start(h.serve...)
	if r := h.u.cellmeter(slices.Concat([]string{"list", "--daemon", h.address, "--daemon-timeout", "30s"}, access)...); r.status != 0 {
		h.u.t.Fatalf("the daemon did not start: %s\n%s", r.stderr, &h.process.stderr)
	}
}

func (h *servedHost) kill() {
	h.u.t.Helper()
	if err := syscall.Kill(h.process.pid, syscall.SIGKILL); err != nil {
		h.u.t.Fatal(err)
	}
	<-h.process.exited
}

// finish has the engine show that it has completed that many requests since it started.
func (h *servedHost) finish(requests int) {
	h.engine.Set(scripted.VLLM{Requests: requests, Input: 100 * requests, Generated: 10 * requests}.Page())
}

func (u *user) freshEngine() *scripted.Engine { return scripted.Start(u.t, scripted.VLLM{}.Page()) }

// outHolds checks everything in the user's --out, hidden files too.
func (u *user) outHolds(names ...string) {
	u.t.Helper()
	entries, _ := os.ReadDir(u.path("cells"))
	var found []string
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	if !slices.Equal(found, names) {
		u.t.Errorf("--out holds %q, want %q", found, names)
	}
}

// resultLines is a result file of that many completed requests.
func resultLines(requests int) string {
	return strings.Repeat(`{"status": 200, "e2e_ms": 20, "prompt_tokens": 100, "completion_tokens": 10}`+"\n", requests)
}
