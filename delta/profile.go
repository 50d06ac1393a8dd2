package delta

import "slices"

// Profile is what is particular to one engine. docs/profiles.md describes the file.
type Profile struct {
	Kind string `yaml:"kind" json:"kind"`
	// Builtin lets a later release replace the copy that a cell stores.
	Builtin bool `yaml:"-" json:"builtin,omitempty"`
	// Prefixes start the engine's metric names. The profile spells names with
	// the first; the others are spellings of the same metrics.
	Prefixes []string `yaml:"prefixes" json:"prefixes,omitempty"`
	// Unprefixed recognises a build that prints the names with no prefix at all.
	Unprefixed []Source `yaml:"unprefixed" json:"unprefixed,omitempty"`

	// Roles gives the sources of each figure. The first that the engine has is used.
	Roles map[Role][]Source `yaml:"roles" json:"roles,omitempty"`
	// Idle lists gauges that are all 0 on an idle engine.
	Idle []Source `yaml:"idle" json:"idle,omitempty"`
	// IdleFallback is used when the engine has none of Idle.
	IdleFallback []Source `yaml:"idle_fallback" json:"idle_fallback,omitempty"`
	QuietSeconds float64  `yaml:"quiet_seconds" json:"quiet_seconds,omitempty"`

	// RankLabels tell apart processes that repeat one figure.
	RankLabels []string `yaml:"rank_labels" json:"rank_labels,omitempty"`
	// ReplicaLabel tells apart data-parallel replicas on the gauge of running requests.
	ReplicaLabel string `yaml:"replica_label" json:"replica_label,omitempty"`
	// PartLabels split a gauge, or a figure of each rank, whose total is also printed without the label.
	PartLabels []string `yaml:"part_labels" json:"part_labels,omitempty"`
	// Levels are metrics that are declared counters but are not.
	Levels []string `yaml:"levels" json:"levels,omitempty"`
	// SignificantDigits is the precision to which values are rounded; 0 if they are not.
	SignificantDigits int `yaml:"significant_digits" json:"significant_digits,omitempty"`
	// Steps gives the smallest step of counters that do not count in ones.
	Steps map[string]float64 `yaml:"steps" json:"steps,omitempty"`
	// VanishOnRestart is set when counters are created on first use and never removed.
	VanishOnRestart bool `yaml:"vanish_on_restart" json:"vanish_on_restart,omitempty"`
	// RecountsPreempted is set when a preempted request's prefill and cached tokens count again on its return.
	RecountsPreempted bool `yaml:"recounts_preempted" json:"recounts_preempted,omitempty"`
	// UncountedRecompute is set when no counter shows the prefill that a preempted request repeats.
	UncountedRecompute bool `yaml:"uncounted_recompute" json:"uncounted_recompute,omitempty"`
	// RepeatsLookups is set when prefix cache lookups count input tokens, each time that a request is tried.
	RepeatsLookups bool `yaml:"repeats_lookups" json:"repeats_lookups,omitempty"`
	// LaggingGauges says why sampled peaks are only estimates.
	LaggingGauges string `yaml:"lagging_gauges" json:"lagging_gauges,omitempty"`
	// UncountedRefusals says how the engine can refuse a request without counting it.
	UncountedRefusals string `yaml:"uncounted_refusals" json:"uncounted_refusals,omitempty"`

	Log LogPatterns `yaml:"log" json:"log,omitzero"`
}

// Source selects series and combines them into one figure:
// (the series + Plus - Minus) × Times ÷ Over × Scale.
type Source struct {
	Name   string            `yaml:"name" json:"name"`
	Where  map[string]string `yaml:"where" json:"where,omitempty"`   // every label must match its pattern
	Unless map[string]string `yaml:"unless" json:"unless,omitempty"` // no label may match its pattern
	Absent Absence           `yaml:"absent" json:"absent,omitempty"`
	// Estimate says why the figure is not exact.
	Estimate string `yaml:"estimate" json:"estimate,omitempty"`
	// Undercounts says what a counter misses. It is then a lower bound, and its 0 proves nothing.
	Undercounts string `yaml:"undercounts" json:"undercounts,omitempty"`
	// Overlaps says how several series can count one event. The figure then lies between the largest and their sum.
	Overlaps string `yaml:"overlaps" json:"overlaps,omitempty"`
	// MayInclude counts aborts that the counter may have counted too. The figure is then less by up to that many.
	MayInclude *Source `yaml:"may_include" json:"may_include,omitempty"`
	// EveryRank adds up the ranks, where each reports its own share.
	EveryRank bool     `yaml:"every_rank" json:"every_rank,omitempty"`
	Plus      []Source `yaml:"plus" json:"plus,omitempty"`

	// For gauges only.
	Label   string   `yaml:"label" json:"label,omitempty"`     // read the value from this label
	By      string   `yaml:"by" json:"by,omitempty"`           // the label that names a waiting reason
	Largest bool     `yaml:"largest" json:"largest,omitempty"` // each series repeats the total
	Minus   []Source `yaml:"minus" json:"minus,omitempty"`
	Times   *Source  `yaml:"times" json:"times,omitempty"`
	Over    *Source  `yaml:"over" json:"over,omitempty"`
	Scale   float64  `yaml:"scale" json:"scale,omitempty"`
}

func (s Source) terms() []Source {
	terms := slices.Concat(s.Plus, s.Minus)
	for _, term := range []*Source{s.Times, s.Over, s.MayInclude} {
		if term != nil {
			terms = append(terms, *term)
		}
	}
	return terms
}

// Absence says what it means when no series matches a [Source]. By default the figure is unknown.
type Absence string

// The meanings other than unknown.
const (
	AbsentIsZero         Absence = "zero"             // the engine creates the series on first use
	AbsentIsZeroDeclared Absence = "zero_if_declared" // likewise, if the page shows that this build has the metric
)

// LogPatterns are regular expressions for an engine's log. Only the text that they match is stored.
type LogPatterns struct {
	Ignore []string `yaml:"ignore" json:"ignore,omitempty"` // lines that quote a request
	Start  []string `yaml:"start" json:"start,omitempty"`   // a new process
	Pass   []string `yaml:"pass" json:"pass,omitempty"`     // sizes so far were a dry run
	Done   []string `yaml:"done" json:"done,omitempty"`     // later sizes are another model's

	// Workers multiplies its groups. One named "replicas" also multiplies the KV tokens.
	Workers []string `yaml:"workers" json:"workers,omitempty"`
	// Sizes add up their groups, in the unit of the group named "unit".
	KVCacheTokens []string  `yaml:"kv_cache_tokens" json:"kv_cache_tokens,omitempty"`
	KVCacheBytes  []string  `yaml:"kv_cache_bytes" json:"kv_cache_bytes,omitempty"`
	ModelBytes    []string  `yaml:"model_bytes" json:"model_bytes,omitempty"`
	Sizes         SizeLines `yaml:"sizes" json:"sizes,omitempty"`

	// GPUOOM lines repeat within one incident; groups named "size" and "gpu" tell incidents apart.
	GPUOOM     []string `yaml:"gpu_oom" json:"gpu_oom,omitempty"`
	GPUOOMOnce []string `yaml:"gpu_oom_once" json:"gpu_oom_once,omitempty"` // one line for each incident
	Refusal    []string `yaml:"refusal" json:"refusal,omitempty"`
	Preemption []string `yaml:"preemption" json:"preemption,omitempty"` // heeded when the engine prints no counter
	Fatal      []string `yaml:"fatal" json:"fatal,omitempty"`           // the cause of the engine's death
}

// SizeLines says how a log's size lines add up. By default each worker, or only the first, prints one.
type SizeLines string

// The other ways.
const (
	SizesPerPool SizeLines = "per_pool" // each worker prints one for each of its pools
	SizesLast    SizeLines = "last"     // the last line holds for every worker
	SizesTotal   SizeLines = "total"    // the lines add up to the whole engine
)
