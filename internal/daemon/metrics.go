package daemon

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sys/unix"

	"cellmeter/delta"
	"cellmeter/internal/api"
)

const (
	metricsRoute = "GET /metrics"
	latestCells  = 5
)

type metrics struct {
	daemon                 *Daemon
	registry               *prometheus.Registry
	calls, ended           *prometheus.CounterVec
	resumed, unrecoverable prometheus.Counter
	reloaded               prometheus.Gauge

	mu     sync.Mutex
	latest []cellFigures // oldest first, one for each name
}

func newMetrics(d *Daemon) *metrics {
	m := &metrics{daemon: d, registry: prometheus.NewRegistry()}
	with := promauto.With(m.registry)
	m.calls = with.NewCounterVec(prometheus.CounterOpts{Name: "cellmeter_calls_total", Help: "API calls, by ok or the code of their error."}, []string{"route", "outcome"})
	m.ended = with.NewCounterVec(prometheus.CounterOpts{Name: "cellmeter_cells_finished_total", Help: "Cells finished by this process."}, []string{"valid"})
	m.resumed = with.NewCounter(prometheus.CounterOpts{Name: "cellmeter_cells_resumed_total", Help: "Open cells carried on after a stop, with a gap."})
	m.unrecoverable = with.NewCounter(prometheus.CounterOpts{Name: "cellmeter_cells_unrecoverable_total", Help: "Open cells whose evidence could not be read back."})
	m.reloaded = with.NewGauge(prometheus.GaugeOpts{Name: "cellmeter_config_last_reload_successful", Help: "Whether the configuration was accepted when it was last read."})
	m.reloaded.Set(1)
	m.ended.WithLabelValues("true")
	m.ended.WithLabelValues("false")
	m.registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (m *metrics) finished(s *delta.Summary) {
	m.ended.WithLabelValues(strconv.FormatBool(s.Valid)).Inc()
	figures := figuresOf(s, api.Finished)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest = append(slices.DeleteFunc(m.latest, func(f cellFigures) bool { return f.cell == s.Cell }), figures)
	m.latest = slices.Delete(m.latest, 0, max(len(m.latest)-latestCells, 0))
}

// Describe names nothing, since which figures are known changes from cell to cell.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

// Collect reads no engine and no GPU.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	d, unstored := m.daemon, 0
	open := d.openCells()
	m.mu.Lock()
	cells := slices.Clone(m.latest)
	m.mu.Unlock()
	for _, c := range open {
		var failure error
		c.locked(func() { failure = c.failure })
		if _, rec := c.view(); rec != nil {
			cells, failure = append(cells, figuresOf(new(rec.Summary()), api.Open)), cmp.Or(failure, rec.StorageError())
		}
		if failure != nil {
			unstored++
		}
	}
	config := d.config.Load()
	out <- gauge("cellmeter_daemon_info", "The daemon's name and version.", 1, prometheus.Labels{"host": config.Host, "version": config.Version})
	out <- gauge("cellmeter_open_cells", "Cells that are open.", float64(len(open)), nil)
	out <- gauge("cellmeter_unstored_cells", "Open cells whose latest readings could not be written.", float64(unstored), nil)
	var disk unix.Statfs_t
	if unix.Statfs(d.store.dir, &disk) == nil {
		out <- gauge("cellmeter_state_available_bytes", "Room left for the state folder.", float64(disk.Bavail)*float64(disk.Bsize), nil)
	}
	for _, figures := range cells {
		figures.collect(out)
	}
}

func gauge(name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}
