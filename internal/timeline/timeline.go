// Package timeline folds a cell's readings into series small enough to draw.
//
// A timeline's size does not grow with the cell's length: a long series is
// thinned, and keeps its peaks, troughs and gaps.
package timeline

// Timeline is a cell over time. Times are milliseconds from the start of the
// work, so those of the before snapshot are negative.
type Timeline struct {
	Format int      `json:"format"`
	End    int64    `json:"end_ms"` // of the last reading
	Phases []Phase  `json:"phases,omitempty"`
	Series []Series `json:"series,omitempty"`
	Events []Event  `json:"events,omitempty"`
}

// Phase is one visit to a label, or a wait for the engine to settle. It lasts until the next.
type Phase struct {
	Label    string `json:"label,omitempty"`
	Settling bool   `json:"settling,omitempty"`
	From     int64  `json:"from_ms"`
}

// Measure is what a series is of.
type Measure string

// The measures.
const (
	Running     Measure = "running"
	Waiting     Measure = "waiting"
	KVUsage     Measure = "kv_usage"   // from 0 to 1
	TokenRate   Measure = "token_rate" // generated tokens a second, up to each point
	GPUUsed     Measure = "gpu_used"   // bytes, as are the rest
	GPUUsable   Measure = "gpu_usable" // used plus free
	CgroupUsed  Measure = "cgroup_used"
	CgroupLimit Measure = "cgroup_limit"
)

// Series is one measure of one engine, GPU or cgroup. It has one value at least.
type Series struct {
	Measure Measure    `json:"measure"`
	Name    string     `json:"name"`
	Engines []string   `json:"engines,omitempty"` // whose it is; empty when that is unknown
	Times   []int64    `json:"ms"`                // strictly increasing
	Values  []*float64 `json:"values"`            // nil is a gap
	Thinned bool       `json:"thinned,omitempty"`
}

// EventKind is what happened.
type EventKind string

// The kinds of Event.
const (
	Preemption EventKind = "preemption"
	GPUOOM     EventKind = "gpu_oom"
	HostOOM    EventKind = "host_oom"
	CgroupGone EventKind = "cgroup_gone"
)

// Event is something that was first seen in the readings from From to To.
type Event struct {
	Kind    EventKind `json:"kind"`
	Engines []string  `json:"engines,omitempty"`
	From    int64     `json:"from_ms"`
	To      int64     `json:"to_ms"`
	Count   float64   `json:"count"`
}
