package recorder

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"cellmeter/delta"
	"cellmeter/gpu"
	"cellmeter/host"
)

// Check is one thing that a cell would measure here, or would not.
type Check struct {
	Engine  string `json:"engine,omitempty"`
	Subject string `json:"subject"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// Inspect opens the sources as a cell would, and goes on past those that fail.
// Ready is false when a cell could not begin.
func Inspect(ctx context.Context, o Sources) (checks []Check, ready bool, err error) {
	s := sources{profiles: o.Profiles}
	defer s.closeSources()
	if err := s.connect(ctx, o, clockFrom(thisMoment())); err != nil {
		return nil, false, err
	}
	ready = true
	for i, e := range s.engines {
		own, fatal := e.inspect(ctx, o.Engines[i], o.Profiles)
		for _, check := range own {
			check.Engine = e.name
			checks = append(checks, check)
		}
		ready = ready && !fatal
	}
	if err := s.openGPUs(o.GPU); err != nil {
		return append(checks, Check{Subject: "GPU", Detail: err.Error()}), false, nil
	}
	return append(checks, inspectGPUs(s.gpu)...), ready, nil
}

func (e *engine) inspect(ctx context.Context, given Engine, profiles []delta.Profile) (checks []Check, fatal bool) {
	if e.err == nil {
		checks = e.inspectMetrics(ctx, profiles)
	} else {
		checks, fatal = []Check{{Subject: "metrics", Detail: e.err.Error(), Fix: remedy(e.err)}}, true
	}
	if err := e.find(ctx, given); err != nil {
		return append(checks, Check{Subject: "process", Detail: err.Error()}), true
	}
	found := e.source.Found
	if found.PID != 0 {
		checks = append(checks, Check{Subject: "process", OK: true, Detail: fmt.Sprintf("%s, pid %d", found.Process, found.PID)})
	}
	if found.Unit != "" {
		checks = append(checks, Check{Subject: "unit", OK: true, Detail: found.Unit})
	}
	if c := found.Container; c != nil {
		checks = append(checks, Check{Subject: "container", OK: true, Detail: fmt.Sprintf("%s (%s)", cmp.Or(c.Name, c.ID), c.Runtime)})
	}
	cgroup, err := e.inspectCgroup()
	checks, fatal = append(checks, cgroup...), fatal || err != nil

	log := Check{Subject: "log"}
	if err = e.openLog(ctx, given.Log, profiles); err == nil {
		err = e.readHistory(ctx)
	}
	switch {
	case err != nil:
		log.Detail, fatal = err.Error(), true
	case e.log == nil:
		log.Detail = cmp.Or(e.noLog, "none was found") + "; GPU out-of-memory errors and KV cache bytes show only there"
		log.Fix = "send the engine's output to a file, and give --log FILE"
	default:
		log.OK, log.Detail = true, fmt.Sprintf("%s, with %d useful lines so far", e.source.Log, len(e.log.filter.Take()))
	}
	return append(checks, log), fatal
}

func (e *engine) inspectMetrics(ctx context.Context, profiles []delta.Profile) []Check {
	accumulator := delta.NewAccumulator(delta.Setup{Engines: []delta.EngineSetup{{Name: e.name}}, Profiles: profiles})
	_ = accumulator.Add(e.reading) // the engine is in the setup
	series, summary := len(e.reading.Scrape.Page.Samples), accumulator.Summary().Engines[e.name]
	e.scrape(ctx, clock{time.Now()}, 0, 0) // the first scrape paid for the connection
	intervals := computeIntervalRange(e.costs)
	checks := []Check{{Subject: "metrics", OK: true, Detail: fmt.Sprintf("%s at %s: %d series in %s, so under load --interval auto goes from %s to %s",
		summary.Kind, e.url, series, e.costs[len(e.costs)-1].Round(10*time.Microsecond), intervals.early, intervals.late)}}
	if progress := accumulator.Progress(); len(progress.Busy) > 0 {
		checks = append(checks, Check{Subject: "idle", Detail: obstacle(progress) + ", and a cell waits for that to end", Fix: "stop the engine's other clients"})
	}
	for _, counted := range []struct {
		subject string
		figure  delta.Figure
	}{{"requests", summary.Metrics.Requests}, {"preemptions", summary.Metrics.Preemptions}, {"refusals", summary.Metrics.RefusedRequests}} {
		f := counted.figure
		checks = append(checks, Check{Subject: counted.subject, OK: f.Status == delta.Measured, Detail: cmp.Or(f.Reason, "from "+f.Source)})
	}
	return checks
}

func (e *engine) inspectCgroup() ([]Check, error) {
	found := e.source.Found
	if found.Cgroup == "" {
		return []Check{{Subject: "cgroup", Detail: found.Missing, Fix: found.Fix}}, nil
	}
	witnesses, err := host.Witnesses(targetOf(e.name, found))
	if err != nil {
		return []Check{{Subject: "cgroup", Detail: err.Error()}}, err
	}
	checks := []Check{{Subject: "cgroup", OK: true, Detail: found.Cgroup}}
	if len(found.SharedWith) > 0 {
		checks = append(checks, Check{Subject: "own cgroup", Detail: "it is shared with " + strings.Join(found.SharedWith, ", "), Fix: found.Fix})
	}
	for _, w := range witnesses {
		checks = append(checks, Check{Subject: w.Name, OK: w.Available, Detail: w.Detail, Fix: w.Fix})
	}
	return checks, nil
}

func inspectGPUs(monitor *gpu.Monitor) (checks []Check) {
	setup := monitor.Setup()
	if len(setup.Devices) == 0 {
		return []Check{{Subject: "GPU", Detail: setup.Unavailable, Fix: "run cellmeter where nvidia-smi works; in a container, pass --gpus all"}}
	}
	for _, device := range setup.Devices {
		checks = append(checks, Check{Subject: "GPU", OK: true, Detail: fmt.Sprintf("%d: %s, %s", device.Index, device.Name, device.UUID)})
	}
	accumulator := delta.NewAccumulator(delta.Setup{Engines: []delta.EngineSetup{{Name: DefaultEngine}}, GPU: setup})
	_ = accumulator.Add(delta.Reading{GPU: monitor.Read(gpu.Snapshot)}) // names no engine
	summary := accumulator.Summary()
	if memory := summary.Metrics.GPUMemory; !memory.Known() || memory.Status == delta.Partial {
		checks = append(checks, Check{Subject: "GPU memory", Detail: memory.Reason})
	}
	for _, f := range summary.Findings {
		if f.Code == delta.GPUShared {
			checks = append(checks, Check{Subject: "own GPU", Detail: f.Message})
		}
	}
	for _, note := range setup.Notes {
		checks = append(checks, Check{Subject: "GPU", Detail: note})
	}
	return checks
}
