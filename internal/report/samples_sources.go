package report

import (
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/render"
)

func (p *player) addScrape(s *delta.Scrape) {
	if s.Page == nil {
		p.add("cellmeter_engine_up", 0)
		return
	}
	p.add("cellmeter_engine_up", 1)
	for _, sample := range s.Page.Samples {
		if p.options.keeps(sample.Series.Key) {
			p.batch.samples = append(p.batch.samples, sample)
		}
	}
}

func (p *player) addGPUs(r *delta.GPUReading) {
	for i, sample := range r.Devices[:min(len(r.Devices), len(p.setup.GPU.Devices))] {
		device := p.setup.GPU.Devices[i]
		labels := []delta.Label{{Name: "gpu", Value: strings.TrimPrefix(device.String(), "GPU ")}, {Name: "uuid", Value: device.UUID}}
		if sample.Memory != nil {
			p.add("cellmeter_gpu_memory_used_bytes", float64(sample.Memory.Used), labels...)
			p.add("cellmeter_gpu_memory_free_bytes", float64(sample.Memory.Free), labels...)
		}
		if sample.EnergyMillijoules != nil {
			p.add("cellmeter_gpu_energy_joules_total", float64(*sample.EnergyMillijoules)/1000, labels...)
		}
	}
}

func (p *player) addHost(r *delta.HostReading) {
	known := func(name string, value *int64, labels ...delta.Label) {
		if value != nil {
			p.add(name, float64(*value), labels...)
		}
	}
	known("cellmeter_host_memory_available_bytes", r.Available)
	for i, sample := range r.Cgroups[:min(len(r.Cgroups), len(p.setup.Host.Cgroups))] {
		if sample.Gone || sample.Error != "" {
			continue
		}
		cgroup := delta.Label{Name: "cgroup", Value: p.setup.Host.Cgroups[i].Dir}
		known("cellmeter_cgroup_memory_current_bytes", &sample.Current, cgroup)
		known("cellmeter_cgroup_oom_kills_total", sample.Kills, cgroup)
		if d := sample.Detail; d != nil {
			known("cellmeter_cgroup_memory_anonymous_bytes", d.Anonymous, cgroup)
			known("cellmeter_cgroup_memory_page_cache_bytes", d.PageCache, cgroup)
			known("cellmeter_cgroup_memory_limit_bytes", lowestLimit(d), cgroup)
		}
	}
}

func lowestLimit(d *delta.CgroupDetail) (lowest *int64) {
	for _, limit := range d.Limits {
		if !d.LimitUnknown && (lowest == nil || limit.Bytes < *lowest) {
			lowest = &limit.Bytes
		}
	}
	return lowest
}

// add adds a sample of one of cellmeter's own series. The first label tells those of one name apart.
func (p *player) add(name string, value float64, labels ...delta.Label) {
	id := [2]string{name}
	if len(labels) > 0 {
		id[1] = labels[0].Value
	}
	series := p.own[id]
	if series == nil {
		series = &delta.Series{Key: name, Name: name, Labels: labels}
		if len(labels) > 0 {
			series.Key += labelText(labels)
		}
		p.own[id] = series
	}
	if p.options.keeps(series.Key) {
		p.batch.samples = append(p.batch.samples, delta.Sample{Series: series, Value: delta.Float(value)})
	}
}

// labelText spells labels as the text formats of Prometheus do.
func labelText(labels []delta.Label) string {
	pairs := make([]string, len(labels))
	for i, l := range labels {
		value := strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(l.Value, `\`, `\\`), `"`, `\"`), "\n", `\n`)
		pairs[i] = l.Name + `="` + render.Plain(value) + `"`
	}
	return "{" + strings.Join(pairs, ",") + "}"
}
