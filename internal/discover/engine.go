// Package discover finds what stands behind an engine's address: its process,
// memory cgroup, systemd unit and container.
//
// A wrong answer is worse than none, because another cgroup's figures look just
// as plausible as the engine's. What cannot be told is left empty, with the reason and the fix.
package discover

import (
	"net/netip"

	"cellmeter/internal/discover/containers"
	"cellmeter/internal/logtail"
)

// Request says what is known of an engine. PID, Unit and Container override Peer;
// when several are given, PID comes first, then Container, then Unit.
type Request struct {
	Peer      netip.AddrPort // the address that the scrape connected to; may be zero
	PID       int
	Unit      string // a system or user unit; ".service" is implied
	Container string // a name or an id
}

// Engine is what was found. It is stored in a cell's evidence.
type Engine struct {
	Remote     bool       `json:"remote,omitempty"`      // the address belongs to another machine
	PID        int        `json:"pid,omitempty"`         // 0 when only the cgroup could be told
	Process    string     `json:"process,omitempty"`     // comm only: arguments can hold credentials
	Cgroup     string     `json:"cgroup,omitempty"`      // the folder of its memory cgroup
	Unit       string     `json:"unit,omitempty"`        // set only when the engine is that service, or was named by it
	UserUnit   bool       `json:"user_unit,omitempty"`   // Unit belongs to a user's service manager
	UnitUID    int        `json:"unit_uid,omitempty"`    // that user
	Container  *Container `json:"container,omitempty"`   // nil also when cellmeter runs in the same container
	SharedWith []string   `json:"shared_with,omitempty"` // names of unrelated processes in Cgroup, "cellmeter" first
	Missing    string     `json:"missing,omitempty"`     // why Cgroup is empty
	Fix        string     `json:"fix,omitempty"`         // the command or flag that would find it, or unshare it
	NoLog      string     `json:"no_log,omitempty"`      // why neither Unit nor Container has the engine's log, and the fix

	// Owns needs these in a later process.
	Started  uint64         `json:"started_ticks,omitempty"` // PID's start after boot, which tells a reused pid apart
	Listener netip.AddrPort `json:"listener,omitzero"`       // the address that led to PID
}

// Container names a container to the runtime that runs it.
type Container struct {
	Runtime string `json:"runtime"` // Docker, Podman, Containerd or CRI
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"` // empty when the runtime was not asked
}

// The values of Container.Runtime.
const (
	Docker     = containers.Docker
	Podman     = containers.Podman
	Containerd = containers.Containerd // asked through nerdctl
	CRI        = containers.CRI        // a Kubernetes node's runtime, asked through crictl
)

// Log returns the log to read when the user named none. Otherwise NoLog says why there is none.
// A unit comes before its container, because the journal outlives a container that is removed when it stops.
func (e Engine) Log() (logtail.Source, bool) {
	switch {
	case e.NoLog != "":
	case e.Unit != "":
		return logtail.Source{Unit: e.Unit, UserUnit: e.UserUnit, UnitUID: e.UnitUID}, true
	case e.Container != nil:
		return logtail.Source{Runtime: e.Container.Runtime, Container: e.Container.ID}, true
	}
	return logtail.Source{}, false
}
