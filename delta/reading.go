package delta

import "time"

// Setup is everything about a cell that is fixed before its first reading.
type Setup struct {
	Cell   string            `json:"cell"`
	Labels map[string]string `json:"labels,omitempty"`
	// Offline is set for saved scrapes, whose times are nominal or all 0.
	Offline  bool          `json:"offline,omitempty"`
	Engines  []EngineSetup `json:"engines"`
	Profiles []Profile     `json:"profiles"` // to recognise the engines by; each must be valid
	Expect   Expect        `json:"expect,omitzero"`
	// Phase is the label that expectations and client results are about; "" is the whole cell.
	Phase string `json:"phase,omitempty"`
	// LongestInterval is the most that is meant to pass between scrapes; 0 when only snapshots are taken.
	LongestInterval time.Duration `json:"longest_interval_ns,omitempty"`
	GPU             GPUSetup      `json:"gpu"`
	Host            HostSetup     `json:"host"`
}

// EngineSetup describes one engine of a cell.
type EngineSetup struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"` // without credentials
	// Endpoint is the same for two URLs that resolve to one page.
	Endpoint string   `json:"endpoint,omitempty"`
	Log      LogSetup `json:"log"`
}

// LogSetup says which log is read for an engine.
type LogSetup struct {
	Source string `json:"source,omitempty"` // empty when none is
	// Guessed is set when the user did not name the log, so the engine may write elsewhere.
	Guessed     bool   `json:"guessed,omitempty"`
	Polled      bool   `json:"polled,omitempty"`      // it is read during the cell, not only at its end
	Unavailable string `json:"unavailable,omitempty"` // why none is read
}

// Reading is one event of a cell. Exactly one of its pointers is set.
type Reading struct {
	At       time.Duration `json:"at_ns"`   // when it began, on a monotonic clock with any origin
	UnixNano int64         `json:"unix_ns"` // the same moment on the wall clock; 0 when unknown
	Took     time.Duration `json:"took_ns,omitempty"`

	Mark   *Mark          `json:"mark,omitempty"`
	Scrape *Scrape        `json:"scrape,omitempty"`
	GPU    *GPUReading    `json:"gpu,omitempty"`
	Host   *HostReading   `json:"host,omitempty"`
	Log    *LogReading    `json:"log,omitempty"`
	Client *ClientReading `json:"client,omitempty"`
	// Predates goes with Client: its file was last written before the cell began.
	Predates bool `json:"predates,omitempty"`
}

// Scrape is one attempt to read an engine's metrics.
type Scrape struct {
	Engine string `json:"engine"`
	// Round is shared by scrapes of different engines that were taken together.
	Round       int    `json:"round"`
	StartHeader string `json:"start_header,omitempty"`
	Error       string `json:"error,omitempty"`
	Page        *Page  `json:"-"` // nil when the scrape failed
}

// MarkKind is a turning point of a cell.
type MarkKind string

// The marks, in order.
const (
	MarkStart MarkKind = "start" // the before snapshot is complete and the work begins
	MarkPause MarkKind = "pause" // a phase's work is over, and it settles
	MarkPhase MarkKind = "phase" // the phase Label begins, unless it is the current one
	MarkStop  MarkKind = "stop"  // the work is over and settling begins
	MarkEnd   MarkKind = "end"   // the after snapshot is complete
)

// Marks that can come at any time.
const (
	MarkOverlap MarkKind = "overlap" // the cell Label is open on one of the same engines
	MarkResume  MarkKind = "resume"  // the recorder was stopped or killed, and carries on
)

// Mark is a turning point, with what only the recorder could see.
type Mark struct {
	Kind  MarkKind `json:"kind"`
	Label string   `json:"label,omitempty"`
	// Moving names engines whose counters were still moving when the wait for them ended.
	Moving  []string `json:"moving,omitempty"`
	Signal  string   `json:"signal,omitempty"` // what interrupted the cell
	Command *Command `json:"command,omitempty"`
	// Expect, Labels and Phase add to the Setup what was known only by now.
	Expect Expect            `json:"expect,omitzero"`
	Labels map[string]string `json:"labels,omitempty"`
	Phase  string            `json:"phase,omitempty"`
}

// Command is the program that a cell was recorded around. Its arguments can hold credentials and are not kept.
type Command struct {
	Program    string `json:"program"`
	ExitStatus int    `json:"exit_status"`
}
