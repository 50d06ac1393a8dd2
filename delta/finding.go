package delta

import (
	"fmt"
	"slices"
)

// Code names a kind of finding. Scripts depend on the codes; the messages may change.
type Code string

// Findings that make a cell invalid. Its figures are kept.
const (
	Restart         Code = "restart"
	EngineLost      Code = "engine_lost"
	BusyAtBegin     Code = "busy_at_begin"
	Unsettled       Code = "unsettled"
	Mismatch        Code = "mismatch"
	DuplicateEngine Code = "duplicate_engine"
	Interrupted     Code = "interrupted"
)

// Findings that are true results about the engine.
const (
	Preempted      Code = "preempted"
	Refused        Code = "refused"
	Failed         Code = "failed"
	Aborted        Code = "aborted"
	OOM            Code = "oom"
	Queued         Code = "queued"
	Throttled      Code = "throttled"
	MemoryPressure Code = "memory_pressure"
	GPUError       Code = "gpu_error"
)

// Findings that weaken some figures.
const (
	Reset        Code = "reset"
	Inconsistent Code = "inconsistent"
	Rounded      Code = "rounded"
	BadLines     Code = "bad_lines"
	Gap          Code = "gap"
	GPULost      Code = "gpu_lost"
	GPUShared    Code = "gpu_shared"
	CgroupGone   Code = "cgroup_gone"
	CgroupShared Code = "cgroup_shared"
	Overlapped   Code = "overlapped"
	BadResults   Code = "bad_results"
)

var invalidating = []Code{Restart, EngineLost, BusyAtBegin, Unsettled, Mismatch, DuplicateEngine, Interrupted}

// Codes returns every finding code, in the order that a summary lists them.
func Codes() []Code {
	return slices.Concat(invalidating,
		[]Code{OOM, Refused, Failed, Aborted, Preempted, Queued, Throttled, MemoryPressure, GPUError},
		[]Code{Inconsistent, Reset, Rounded, BadLines, Gap, GPULost, GPUShared, CgroupGone, CgroupShared, Overlapped, BadResults})
}

// Invalidates reports whether a cell with this finding cannot be trusted.
func (c Code) Invalidates() bool { return slices.Contains(invalidating, c) }

// Finding is something about a cell that its reader should know.
type Finding struct {
	Code    Code   `json:"code"`
	Engine  string `json:"engine,omitempty"` // empty when it concerns the whole cell
	Message string `json:"message"`          // what was seen, the likely cause, what to try
}

func finding(code Code, format string, args ...any) Finding {
	return Finding{Code: code, Message: fmt.Sprintf(format, args...)}
}
