package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

// tool returns a command of a real program, to run in the user's folder.
func (d *daemon) tool(name string, args ...string) *exec.Cmd {
	path, err := exec.LookPath(name)
	testrig.Require(d.t, name, err)
	cmd := exec.CommandContext(d.t.Context(), path, args...)
	cmd.Dir, cmd.Env = d.dir, append(os.Environ(), "CELLMETER_SOCKET="+d.socket)
	return cmd
}

func (d *daemon) succeeds(cmd *exec.Cmd) string {
	d.t.Helper()
	printed, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%.3000s", cmd.Path, err, printed)
	}
	return string(printed)
}

func apiExample(t *testing.T, language string) string {
	page, err := os.ReadFile("../docs/api.md")
	must(t, err)
	return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
}

func TestCurlExampleOfTheManual(t *testing.T) {
	u := newUser(t)
	d := u.startDaemon(only(u.freshEngine().URL)...)
	d.tool("curl")
	d.succeeds(d.tool("bash", "-eo", "pipefail", "-c", apiExample(t, "sh")))
	if !bytes.Equal(u.read("summary.json"), u.read("ctx8k-c4/summary.json")) || string(u.read("ctx8k-c4/attachments/notes.txt")) != "prefix cache off" {
		t.Error("the downloaded cell is not the one that was recorded")
	}
	u.cellmeter("verify", "ctx8k-c4").exits(0)
}

func TestPythonExampleOfTheManual(t *testing.T) {
	u := newUser(t)
	d := u.startDaemon(only(u.freshEngine().URL)...)
	const failing = "try:\n    with cell('fails'):\n        1 / 0\nexcept ZeroDivisionError:\n    print('passed on')\n"
	if printed := d.succeeds(d.tool("python3", "-c", apiExample(t, "python")+failing)); printed != "True measured\npassed on\n" {
		t.Errorf("it printed %q", printed)
	}
	scripted.Holds(t, d.want(http.StatusOK, "GET /v1/cells/ctx8k-c8/summary", ""), `{"labels": {"arm": "candidate"}, "phases": [{"label": "measured"}]}`)
	scripted.Holds(t, d.want(http.StatusOK, "GET /v1/cells/fails/summary", ""), `{"findings": [{"code": "interrupted"}]}`)
}

func fetchText(address string) (status int, text string) {
	response, err := http.Get(address)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestRealPrometheusScrapesTheDaemon(t *testing.T) {
	u := newUser(t)
	engine := u.freshEngine()
	d := u.startDaemon(only(engine.URL, "--metrics-listen", "127.0.0.1:0")...)
	address := d.awaitLog(`msg=listening address=(127\S+)`)[0]
	d.post("done/begin")
	engine.Set(vllm{Requests: 9, Preemptions: 41}.Page())
	d.post("done/end")
	d.post("open/begin")
	if status, _ := fetchText("http://" + address + "/v1/info"); status != http.StatusNotFound {
		t.Errorf("the address for metrics answers the API with %d", status)
	}
	_, page := fetchText("http://" + address + "/metrics")
	check := d.tool("promtool", "check", "metrics")
	check.Stdin = strings.NewReader(page)
	d.succeeds(check)

	u.write("prometheus.yml", fmt.Sprintf("scrape_configs: [{job_name: cellmeter, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", address))
	prometheus, log := d.tool("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:0"), &output{}
	prometheus.Stderr = log
	must(t, prometheus.Start())
	t.Cleanup(func() { _ = prometheus.Wait() }) // the test's context has killed it
	listening := regexp.MustCompile(`Listening on.*address=(127\S+)`)
	query := url.QueryEscape(`cellmeter_cell_preemptions{cell="done",state="finished"} * on(job) up * on(job) cellmeter_open_cells`)
	scripted.Await(t, "Prometheus to hold the cell's preemptions", func() bool {
		at := listening.FindStringSubmatch(log.String())
		if at == nil {
			return false
		}
		_, answer := fetchText("http://" + at[1] + "/api/v1/query?query=" + query)
		return strings.Contains(answer, `,"41"]`)
	})
}
