package e2e

import (
	"os"
	"strings"
	"testing"

	"cellmeter/internal/testrig/scripted"
)

func TestResultsAreTheFileThatTheCommandWrote(t *testing.T) {
	for name, c := range map[string]struct {
		results   string
		written   []string
		viaDaemon bool
		message   string
	}{
		"a directory":               {results: "out [1]", written: []string{"run-2.json"}},
		"a glob":                    {results: "out [1]/run-*.json", written: []string{"run-2.json", "other.json"}},
		"a glob through a daemon":   {results: "out*/run-?.json", written: []string{"run-2.json"}, viaDaemon: true},
		"only an earlier file":      {results: "out [1]", message: "was written during the cell"},
		"the same through a daemon": {results: "out [1]", viaDaemon: true, message: "was written during the cell"},
		"two new files":             {results: "out [1]", written: []string{"run-2.json", "run-3.json"}, message: "is ambiguous"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			engine := u.freshEngine()
			must(t, os.Mkdir(u.path("out [1]"), 0o777))
			u.write("out [1]/run-1.json", resultLines(9))
			flags := only(engine.URL)
			if c.viaDaemon {
				flags = []string{"--daemon", u.socketHost("host", engine).address}
			}
			u.record("c", append(flags, "--results", c.results), func() {
				engine.Show(scripted.VLLM{Requests: 2, Input: 200, Generated: 20}.Page(), 2)
				for _, file := range c.written {
					u.write("out [1]/"+file, resultLines(2))
					u.write("out [1]/settings.json", `{"seed": 1}`)
				}
			}).exits(0)
			if c.message == "" {
				scripted.Holds(t, u.summary("c"), `{"findings": [], "metrics": {"e2e_ms": {"source": "results/run-2.json", "observation": {"samples": 2}}}}`)
				return
			}
			scripted.Holds(t, u.summary("c"), `{"findings": [{"code": "bad_results"}], "metrics": {"e2e_ms": {"status": "not_collected"}}}`)
			if !strings.Contains(string(u.summary("c")), c.message) {
				t.Errorf("the summary does not say %q", c.message)
			}
		})
	}
}
