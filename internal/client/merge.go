package client

import (
	"cmp"
	"maps"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
)

// addClaims returns the claims of the beginning with those of the end on top.
func addClaims(begun, ending api.Claims) api.Claims {
	all := api.Claims{Labels: map[string]string{}, Expect: begun.Expect.With(ending.Expect), Phase: cmp.Or(ending.Phase, begun.Phase)}
	maps.Copy(all.Labels, begun.Labels)
	maps.Copy(all.Labels, ending.Labels)
	return all
}

// merge makes one cell of the hosts' cells in dir. Lost has an error for each host that gave none.
func (c *Cell) merge(dir string, lost []error) (summary *delta.Summary, lacks, err error) {
	fleet, claims := delta.Fleet{Cell: c.name, Command: c.Command}, c.Claims
	for i, h := range c.Hosts {
		member := delta.FleetHost{Name: h.Host, Engines: h.Engines, MissedMark: h.MissedMark}
		if lost[i] != nil {
			member.Lost = lost[i].Error()
		} else if begun, err := evidence.ReadManifest(evidence.HostDir(dir, h.Host)); err == nil { // Finish reports a failure
			// Only the hosts know what a begin from elsewhere was given.
			claims = addClaims(api.Claims{Labels: begun.Setup.Labels, Phase: begun.Setup.Phase}, claims)
		}
		fleet.Hosts = append(fleet.Hosts, member)
	}
	fleet.Labels, fleet.Expect, fleet.Phase = claims.Labels, claims.Expect, claims.Phase
	merging := evidence.Merge(dir)
	if c.Results != "" {
		file := recorder.ResultsFile{Path: c.Results, Cell: c.name, Dir: dir, Began: c.BeganAt}
		fleet.Client, fleet.ResultsPredate = file.Store(merging.Writer, recorder.Ending{Command: c.Command, Signal: c.Signal})
	}
	lacks = merging.Attach(c.Attach...)
	summary, err = merging.Finish(fleet)
	return summary, lacks, err
}
