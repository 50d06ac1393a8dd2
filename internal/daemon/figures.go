package daemon

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/campaign"
)

// cellFigures is what /metrics shows of one cell. A figure that is unknown is left out.
type cellFigures struct {
	cell     string
	state    api.State
	figures  []figure
	findings []delta.Code
}

type figure struct {
	name, help string
	status     delta.Status
	value      float64
}

func figuresOf(s *delta.Summary, state api.State) cellFigures {
	f, m := cellFigures{cell: s.Cell, state: state}, s.Metrics
	add := func(name, help string, status delta.Status, value *delta.Number) {
		if value != nil && status != delta.NotCollected {
			f.figures = append(f.figures, figure{name, help, status, value.Float64()})
		}
	}
	count := func(name, help string, figure delta.Figure) { add(name, help, figure.Status, figure.Value) }
	add("duration_seconds", "Length of the cell's work.", delta.Measured, s.DurationSeconds)
	count("load_seconds", "Time from the first to the last work in the cell.", m.LoadSeconds)
	count("requests", "Requests completed in the cell.", m.Requests)
	count("input_tokens", "Input tokens in the cell.", m.InputTokens)
	count("generated_tokens", "Tokens generated in the cell.", m.GeneratedTokens)
	count("preemptions", "Preemptions in the cell.", m.Preemptions)
	count("refused_requests", "Requests refused for lack of capacity in the cell.", m.RefusedRequests)
	count("failed_requests", "Requests that ended in an error in the cell.", m.FailedRequests)
	count("aborted_requests", "Requests that started and never finished in the cell.", m.AbortedRequests)
	count("ooms", "Kernel OOM kills and GPU out-of-memory incidents in the cell.", m.OOMStatus.Figure)
	count("kv_cache_peak_usage_ratio", "Peak use of the KV cache in the cell.", m.KVCachePeakUsage)
	count("gpu_energy_joules", "Energy that the GPUs used in the cell.", m.GPUEnergyJoules)
	if seen := m.Concurrency.Observation; seen != nil {
		add("peak_running_requests", "Most requests running at once in the cell.", m.Concurrency.Status, seen.EngineMax)
		add("peak_waiting_requests", "Most requests waiting at once in the cell.", m.Concurrency.Status, seen.WaitingMax)
	}
	if seen := m.GPUMemory.Observation; seen != nil {
		add("gpu_peak_used_bytes", "Peak memory use of the fullest GPU in the cell.", m.GPUMemory.Status, campaign.Whole(seen.PeakUsedBytes))
	}
	if seen := m.HostMemory.Observation; seen != nil {
		add("cgroup_peak_bytes", "Peak memory use of the engine's cgroup in the cell.", m.HostMemory.Status, campaign.Whole(seen.CgroupPeakBytes))
	}
	if state == api.Finished {
		valid := 0.0
		if s.Valid {
			valid = 1
		}
		add("valid", "Whether the cell's evidence can be trusted.", delta.Measured, new(delta.Float(valid)))
	}
	for _, finding := range s.Findings {
		if !slices.Contains(f.findings, finding.Code) && (state == api.Finished || !needsEnd(finding)) {
			f.findings = append(f.findings, finding.Code)
		}
	}
	return f
}

func (f cellFigures) collect(out chan<- prometheus.Metric) {
	labels := func(key, value string) prometheus.Labels {
		return prometheus.Labels{"cell": f.cell, "state": string(f.state), key: value}
	}
	for _, figure := range f.figures {
		out <- gauge("cellmeter_cell_"+figure.name, figure.help, figure.value, labels("status", string(figure.status)))
	}
	for _, code := range f.findings {
		out <- gauge("cellmeter_cell_finding", "The cell has a finding with this code.", 1, labels("code", string(code)))
	}
}
