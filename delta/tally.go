package delta

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// Figures that a tally derives; no profile gives sources for them.
const (
	derivedGPUOOMs      Role = "gpu_ooms"
	derivedSureFailures Role = "sure_failures" // the failed role before errors are weighed in
)

// tally is the figures of one engine, or their total over several.
type tally struct {
	figures        map[Role]Figure // the peaks of the load have a basis only
	peak           load
	phases         map[Role]distribution
	phased         Basis
	idle           bool // the engine had no work
	contradictions []string
}

const onlyLogged = "the log shows preemptions, and this release has no counter of them"

func (e *engineFold) tally(w *window) tally {
	t := tally{figures: map[Role]Figure{}, peak: e.peak, idle: e.isIdleThroughout() && !e.lost}
	for _, role := range counterRoles {
		if s := e.roles[role]; s != nil {
			t.figures[role] = s.gain(&e.table, e.doubt())
		} else {
			t.figures[role] = unknownFigure(e.lacks(role))
		}
	}
	if s := e.roles[rolePreemptions]; s == nil || len(s.groups) == 0 {
		if e.recentPreemptions > 0 {
			t.figures[rolePreemptions] = bounded(Float(e.recentPreemptions), nil, e.roles[roleRecentPreemptions].printedName(), lowerBound+"this release has only a gauge of the latest preemptions")
		} else if e.log.preempted {
			t.figures[rolePreemptions] = bounded(Float(1), nil, e.log.setup.Source, onlyLogged) // every rank may log one
		}
	}
	e.boundRepeatedLookups(t.figures)
	t.completeTokens(e.dialect.Profile)
	e.tallyOutcomes(t.figures)
	t.figures[derivedGPUOOMs] = e.gpuOOMs(t.figures[roleFailed])
	for _, role := range peakRoles {
		t.figures[role] = e.peakOf(role)
	}
	for _, role := range sizeRoles {
		t.figures[role] = e.size(role)
	}
	t.figures[roleAcceptance] = e.sampledAcceptance(w)
	t.phases, t.phased = e.phaseDistributions()
	t.checkConsistency()
	return t
}

var roleNouns = map[Role]string{
	roleRequests: "completed requests", roleRefused: "refused requests", roleFailed: "failed requests", roleAborted: "aborted requests",
	roleRunning: "running requests", roleWaiting: "waiting requests", roleWaitingByReason: "why requests wait",
	roleKVUsage: "KV cache usage", roleKVTokens: "KV cache capacity", roleKVBytes: "KV cache bytes", roleModelBytes: "the model's memory",
	roleDraftTokens: "speculative decoding", roleAcceptedTokens: "speculative decoding",
	roleHostAdmitted: "lookup outcomes", roleHostNoMatch: "lookup outcomes", roleQueueTime: "request phases",
}

func (e *engineFold) lacks(role Role) string {
	switch {
	case e.table.scrapes == 0:
		return "the engine was never scraped"
	case e.dialect.Kind == genericKind:
		return "no profile knows this engine's metric names (see --profile)"
	}
	noun := cmp.Or(roleNouns[role], role.describe())
	if len(e.dialect.Roles[role]) > 0 {
		return fmt.Sprintf("this %s server prints no metric for %s", e.dialect.Kind, noun)
	}
	return fmt.Sprintf("%s has no metric for %s", e.dialect.Kind, noun)
}

// size returns a capacity from the metrics, or from the log where that knows better.
func (e *engineFold) size(role Role) Figure {
	logged := e.log.size(role, e.dialect.Profile, e.countReplicas())
	level := e.levels[role]
	if level == nil || !level.stats.Last.positive() {
		if !logged.Known() {
			logged.Reason = strings.TrimSuffix(e.lacks(role)+", and "+logged.Reason, ", and ")
		}
		return logged
	}
	f := measuredFigure(Float(math.Floor(level.stats.Last.Float64())), e.roles[role].printedName())
	if reason := e.roles[role].Estimate; reason != "" {
		if logged.Status == Measured {
			return logged
		}
		f.Basis = f.weakened(Estimated, reason)
	}
	return f
}

// countReplicas returns the number of data-parallel replicas that the metrics show, or 0.
func (e *engineFold) countReplicas() int {
	replicas := map[string]bool{}
	if running := e.roles[roleRunning]; running != nil {
		for _, t := range running.tracks() {
			if replica := t.series.label(e.dialect.ReplicaLabel); replica != "" {
				replicas[replica] = true
			}
		}
	}
	return len(replicas)
}

// sampledAcceptance is for engines that have a gauge of accepted drafts and no counters.
func (e *engineFold) sampledAcceptance(w *window) Figure {
	level := e.levels[roleAcceptance]
	if level == nil || !level.stats.Max.positive() || e.workDone == 0 {
		return unknownFigure("no speculative decoding was seen")
	}
	basis := Basis{Status: Estimated, Source: e.roles[roleAcceptance].printedName(), Reason: "the time-weighted mean of a gauge"}
	stats := level.finish(w).summary()
	if stats.Mean == nil {
		basis.Reason = "the last reading of a gauge"
	}
	return Figure{Basis: basis, Value: cmp.Or(stats.Mean, &stats.Last)}
}

func (e *engineFold) phaseDistributions() (map[Role]distribution, Basis) {
	phases := map[Role]distribution{}
	var bases []Basis
	for _, role := range phaseRoles {
		if s := e.roles[role]; s != nil {
			for _, group := range s.groups {
				addPhase(phases, role, leader(group).family.distribution(e.doubt()))
			}
		}
		basis := notCollected(fmt.Sprintf("the engine printed no histogram of %s time", strings.TrimPrefix(string(role), "request_")))
		if d, ok := phases[role]; ok {
			basis = Basis{Status: Measured, Source: strings.TrimSuffix(e.roles[role].printedName(), "_count")}
			if d.doubt != "" {
				basis = basis.weakened(Estimated, doubtReasons[d.doubt])
			}
		}
		bases = append(bases, basis)
	}
	if len(phases) == 0 {
		return nil, notCollected(e.lacks(roleQueueTime))
	}
	return phases, weakest(bases...)
}

func addPhase(phases map[Role]distribution, role Role, d distribution) {
	if earlier, ok := phases[role]; ok {
		d = earlier.plus(d)
	}
	phases[role] = d
}
