package api

import "cellmeter/delta"

// Claims are what the caller knows about a cell. Those of the end add to those of the begin.
type Claims struct {
	Labels map[string]string `json:"labels,omitempty"`
	Expect delta.Expect      `json:"expect,omitzero"`
	Phase  string            `json:"phase,omitempty"` // the one that expectations and results are about
}

// Call is common to the requests that change a cell.
type Call struct {
	// RequestID makes a retry safe: the same id again changes nothing and gets the same answer.
	RequestID string `json:"request_id,omitempty"`
	// SettleTimeout is a duration such as "30s". That of a begin is the default for the cell's later calls.
	SettleTimeout string `json:"settle_timeout,omitempty"`
}

// Begin opens a cell. What is left out comes from the daemon's configuration.
type Begin struct {
	Call
	Claims
	Engines      []string `json:"engines,omitempty"`       // names among Info.Engines; default: all
	Interval     string   `json:"interval,omitempty"`      // "auto", "off" or a duration
	HostInterval string   `json:"host_interval,omitempty"` // "off" or a duration
}

// Mark starts a phase.
type Mark struct {
	Call
	Label string `json:"label"`
}

// Stop says that the work is over, so that uploads and the wait for the end are no part of the duration.
// It is safe to retry with any request id.
type Stop struct {
	RequestID string `json:"request_id,omitempty"`
}

// End settles a cell and finishes it. Results and attachments are uploaded first.
type End struct {
	Call
	Claims
	Command *delta.Command `json:"command,omitempty"`
	Signal  string         `json:"signal,omitempty"` // what interrupted the work, such as SIGINT
	// ResultsError says why there is no result file, and gives the finding bad_results.
	ResultsError string `json:"results_error,omitempty"`
}

// Abort finishes a cell at once, as interrupted. It cuts short a mark or an end that is settling.
type Abort struct {
	RequestID string `json:"request_id,omitempty"`
	Reason    string `json:"reason,omitempty"` // completes "the cell was cut short by ..."
}
