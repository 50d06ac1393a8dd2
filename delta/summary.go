package delta

import "time"

// Schema names the format of a Summary.
const Schema = "cellmeter.cell/v1"

// Derivation names the arithmetic of this release. It rises whenever the same
// evidence would give another summary, in a figure or in a word.
const Derivation = 2

// Summary is what the engines did in one cell. docs/summary.md describes each field.
type Summary struct {
	Schema          string                   `json:"schema"`
	Derivation      int                      `json:"derivation"`
	Cell            string                   `json:"cell"`
	Labels          map[string]string        `json:"labels"`
	Phase           string                   `json:"phase,omitempty"` // the one that expectations and client results are about
	StartedAt       *time.Time               `json:"started_at"`
	DurationSeconds *Number                  `json:"duration_seconds"` // without the settling time
	Valid           bool                     `json:"valid"`
	Findings        []Finding                `json:"findings"`
	Notes           []string                 `json:"notes,omitempty"` // how sources were chosen, and what they cannot show
	Command         *Command                 `json:"command,omitempty"`
	Expectations    []Expectation            `json:"expectations,omitempty"`
	Metrics         Metrics                  `json:"metrics"`
	Engines         map[string]EngineSummary `json:"engines"`
	Phases          []Phase                  `json:"phases"`
	Sampling        map[string]Sampling      `json:"sampling"`
	Evidence        []EvidenceFile           `json:"evidence"` // filled in by whoever stores the cell
}

// EngineSummary is one engine's part of a Summary. Series are keyed as the engine printed them.
type EngineSummary struct {
	Kind                string                `json:"kind"`
	URL                 string                `json:"url,omitempty"`
	Metrics             Metrics               `json:"metrics,omitzero"`
	NativeCounterDeltas map[string]Number     `json:"native_counter_deltas"`
	Inexact             map[string]Inexact    `json:"inexact"`
	Histograms          map[string]Histogram  `json:"histograms"`
	Gauges              map[string]GaugeStats `json:"gauges"`
}

// EvidenceFile is one file that a Summary was derived from.
type EvidenceFile struct {
	Path   string `json:"path"` // relative to the cell's folder
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Metrics are the figures that mean the same on every engine. Only a sparse phase leaves any out.
type Metrics struct {
	AdmissionStatus Observed[Admission] `json:"admission_status,omitzero"`
	Preemptions     Figure              `json:"preemptions,omitzero"`
	RefusedRequests Figure              `json:"refused_requests,omitzero"`
	OOMStatus       OOMStatus           `json:"oom_status,omitzero"`

	Requests        Figure `json:"requests,omitzero"`
	WarmupRequests  Figure `json:"warmup_requests,omitzero"`
	FailedRequests  Figure `json:"failed_requests,omitzero"`
	AbortedRequests Figure `json:"aborted_requests,omitzero"`
	InputTokens     Figure `json:"input_tokens,omitzero"`
	PrefillTokens   Figure `json:"prefill_tokens,omitzero"`
	CachedTokens    Figure `json:"cached_tokens,omitzero"`
	GeneratedTokens Figure `json:"generated_tokens,omitzero"`
	LoadSeconds     Figure `json:"load_seconds,omitzero"`
	RequestRate     Figure `json:"requests_per_second,omitzero"`
	GenerationRate  Figure `json:"generated_tokens_per_second,omitzero"`

	Concurrency           Observed[Concurrency]        `json:"concurrency,omitzero"`
	QueueWaitingByReason  Valued[map[string]Number]    `json:"queue_waiting_by_reason,omitzero"`
	EnginePhaseHistograms Valued[map[string]Histogram] `json:"engine_phase_histograms,omitzero"`

	KVCacheTokens         Figure              `json:"kv_cache_tokens,omitzero"`
	KVCacheBytes          Figure              `json:"kv_cache_bytes,omitzero"`
	KVCachePeakUsage      Figure              `json:"kv_cache_peak_usage,omitzero"`
	ModelLoadMemory       Figure              `json:"runtime_model_load_memory,omitzero"`
	PrefixCacheHitRate    Figure              `json:"prefix_cache_hit_rate,omitzero"`
	SpeculativeAcceptance Figure              `json:"speculative_acceptance_rate,omitzero"`
	HostCache             Observed[HostCache] `json:"host_cache,omitzero"`

	GPUMemory       Observed[GPUMemory]  `json:"gpu_memory,omitzero"`
	GPUEnergyJoules Figure               `json:"gpu_energy_joules,omitzero"`
	HostMemory      Observed[HostMemory] `json:"host_memory,omitzero"`

	ClientMetrics // of the cell, not of one engine
}

// Admission gathers the three counts that say whether the engine coped. Nil is unknown.
type Admission struct {
	RefusedRequests *Number `json:"refused_requests"`
	Preemptions     *Number `json:"preemptions"`
	OOMs            *Number `json:"ooms"`
}

// OOMStatus counts kernel OOM kills and GPU out-of-memory incidents together.
type OOMStatus struct {
	Figure
	Observation OOMCounts `json:"observation"`
}

// OOMCounts splits an OOMStatus. Nil is unknown.
type OOMCounts struct {
	HostKills *Number `json:"host_kills"`
	GPUOOMs   *Number `json:"gpu_ooms"`
	// ProvedHostKills is set when it is below HostKills: the rest may have been other processes.
	ProvedHostKills *Number `json:"proved_host_kills,omitempty"`
}

// Concurrency holds the peaks of running and waiting requests. Nil is unknown.
type Concurrency struct {
	EngineMax  *Number `json:"engine_max"`
	WaitingMax *Number `json:"waiting_max"`
	// These come from the client's results.
	ClientMax *Number `json:"client_max,omitempty"`
	Requested *Number `json:"requested,omitempty"`
}

// HostCache describes a cache tier in host memory or on disk. Nil is unknown.
type HostCache struct {
	Lookups      *Number `json:"lookups"`
	Hits         *Number `json:"hits"`
	HitRate      *Number `json:"hit_rate"`
	Admitted     *Number `json:"admitted"`
	NoMatch      *Number `json:"no_match"`
	HostFetched  *Number `json:"host_fetched"`
	ReusedTokens *Number `json:"host_cache_reused_tokens"`
	BytesIn      *Number `json:"bytes_in"` // host to GPU
	BytesOut     *Number `json:"bytes_out"`
}
