package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"cellmeter/internal/testrig"
)

func startPrometheus(b *bench, t *target) *scraper {
	program, config, data := b.find("prometheus", "prometheus"), scrapeConfig(b, t), b.TempDir()
	server := testrig.StartServer(b, "/-/ready", func(port string) *exec.Cmd {
		return exec.Command(program, "--config.file", config, "--storage.tsdb.path", data, "--web.listen-address", "127.0.0.1:"+port)
	})
	return peer(b, "Prometheus"+debianVersion("prometheus"), server, t, "prometheus_tsdb_head_samples_appended_total")
}

func startVMAgent(b *bench, t *target) *scraper {
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusNoContent)
	}))
	b.Cleanup(sink.Close)
	program, config, data := b.find("vmagent", "victoria-metrics"), scrapeConfig(b, t), b.TempDir()
	server := testrig.StartServer(b, "/health", func(port string) *exec.Cmd {
		return exec.Command(program, "-promscrape.config", config, "-remoteWrite.url", sink.URL, "-remoteWrite.tmpDataPath", data, "-httpListenAddr", "127.0.0.1:"+port)
	})
	return peer(b, "vmagent"+debianVersion("victoria-metrics"), server, t, "vmagent_remotewrite_block_size_rows_sum")
}

func scrapeConfig(b *bench, t *target) string {
	const config = "scrape_configs:\n- {job_name: engine, scrape_interval: %v, static_configs: [{targets: [%q]}]}\n"
	path := filepath.Join(b.TempDir(), "scrape.yml")
	b.must(os.WriteFile(path, fmt.Appendf(nil, config, scrapeInterval, t.address()), 0o644))
	return path
}

// peer describes a server whose own metric storedName counts the samples that it has kept.
func peer(b *bench, name string, server *testrig.Server, t *target, storedName string) *scraper {
	stored := func() (samples float64) {
		_, _, page := testrig.Get(b, server.URL()+"/metrics")
		for line := range strings.Lines(page) {
			if fields := strings.Fields(line); strings.HasPrefix(line, storedName) {
				value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
				b.must(err)
				samples += value
			}
		}
		return samples
	}
	return &scraper{name: name, pid: server.PID(), target: t, stored: stored}
}

// debianVersion returns a space and the upstream version, or nothing. Debian's vmagent does not know its own.
func debianVersion(name string) string {
	version, _ := exec.Command("dpkg-query", "--show", "--showformat", " ${source:Upstream-Version}", name).Output()
	upstream, _, _ := strings.Cut(string(version), "+")
	return upstream
}
