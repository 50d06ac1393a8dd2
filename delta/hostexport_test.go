package delta

import "time"

// HostFold opens the fold to tests that feed it from package host, which imports this one.
type HostFold struct{ fold *hostFold }

func NewHostFold(setup HostSetup) HostFold { return HostFold{newHostFold(setup)} }

func (f HostFold) Add(at time.Duration, r *HostReading)      { f.fold.add(at, r) }
func (f HostFold) Memory(engine string) Observed[HostMemory] { return f.fold.memory(engine) }
func (f HostFold) Kills(engine string) Figure                { return f.fold.kills(engine) }
func (f HostFold) Findings() []Finding                       { return f.fold.findings() }
func (r *HostReading) Failed() bool                          { return r.failed() }

// killsInBrief words a count as its status, value and bounds.
func killsInBrief(f Figure) string {
	text := string(f.Status)
	if f.Value != nil {
		text += " " + f.Value.String()
	}
	if f.Min != nil {
		text += " from " + f.Min.String()
	}
	if f.Max != nil {
		text += " to " + f.Max.String()
	}
	if (f.Reason == "") != (f.Status == Measured) {
		text += " with the reason " + f.Reason
	}
	return text
}

var KillsInBrief = killsInBrief
