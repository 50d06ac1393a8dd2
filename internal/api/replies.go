package api

import (
	"time"

	"cellmeter/delta"
)

// Info describes a daemon. It touches no engine.
type Info struct {
	Host    string   `json:"host"` // the daemon's name among several
	Version string   `json:"version"`
	Engines []Engine `json:"engines"`
	Limits  Limits   `json:"limits"`
}

// Engine is one configured engine.
type Engine struct {
	Name string `json:"name"`
	URL  string `json:"url"` // without credentials
}

// Limits are the bounds that a daemon holds its callers to.
type Limits struct {
	OpenCells    int   `json:"open_cells"`
	Marks        int   `json:"marks"`        // in one cell
	Phases       int   `json:"phases"`       // different labels in one cell
	Uploads      int   `json:"uploads"`      // files in one cell
	UploadBytes  int64 `json:"upload_bytes"` // of all the files of one cell
	ResultsBytes int64 `json:"results_bytes"`
	RequestBytes int64 `json:"request_bytes"`

	MinInterval      string `json:"min_interval"`
	MaxSettleTimeout string `json:"max_settle_timeout"`
	MaxCellAge       string `json:"max_cell_age"`
}

// State is how far a cell has come.
type State string

// The states.
const (
	Open     State = "open"
	Finished State = "finished"
)

// Cell is one recording of a name.
type Cell struct {
	Name      string    `json:"cell"`
	Recording int       `json:"recording"` // from 1
	State     State     `json:"state"`
	StartedAt time.Time `json:"started_at"`
	Engines   []string  `json:"engines"`
	Phase     string    `json:"phase,omitempty"` // the current one, while it is open
	Marks     int       `json:"marks"`
	Live      *Live     `json:"live,omitempty"`
}

// Live is an open cell as of its latest samples. Asking for it reads no source.
type Live struct {
	ElapsedSeconds float64         `json:"elapsed_seconds"`
	Waiting        string          `json:"waiting,omitempty"`       // what a mark or an end is waiting for
	StorageError   string          `json:"storage_error,omitempty"` // why samples are not being stored
	Findings       []delta.Finding `json:"findings"`
	Metrics        delta.Metrics   `json:"metrics"`
}

// List is one page of cells, by name and then by recording.
type List struct {
	Cells []Cell `json:"cells"`
	Next  string `json:"next,omitempty"` // set when there are more
}

// Upload is a stored file.
type Upload struct {
	Path  string `json:"path"` // within the cell
	Bytes int64  `json:"bytes"`
}
