package delta

import (
	"math"
	"strconv"
	"strings"
)

// Engines write GB where they mean GiB.
var logUnits = map[string]float64{"": 1, "MiB": 1 << 20, "MB": 1 << 20, "GiB": 1 << 30, "GB": 1 << 30}

var sizeEvents = map[Role]logEvent{roleKVTokens: logKVTokens, roleKVBytes: logKVBytes, roleModelBytes: logModelBytes}

// startFacts is what a log says of the engine's latest start.
type startFacts struct {
	sizes             []float64 // of one kind, a line each
	workers, replicas float64   // 0 when not logged
	workersRank       int
	logsReplicas      bool // the line that gave the workers is about one replica, or says how many
	done              bool
}

func (l *logFold) latestStart(profile *Profile, wanted logEvent) (facts startFacts) {
	rules := logRulesOf(*profile)
	for _, text := range l.startup {
		for _, rule := range rules {
			match := rule.pattern.FindStringSubmatch(text)
			switch {
			case match == nil:
			case rule.event == logStart:
				facts = startFacts{}
			case facts.done:
			case rule.event == logDone:
				facts.done = true
			case rule.event == logPass:
				facts.sizes = nil
			case rule.event == logWorkers && (facts.workers == 0 || rule.rank <= facts.workersRank):
				facts.workers, facts.replicas, facts.workersRank = 1, max(loggedNumber(rule.group(match, "replicas")), 1), rule.rank
				facts.logsReplicas = rule.pattern.SubexpIndex("replicas") >= 0
				for _, factor := range match[1:] {
					facts.workers *= max(loggedNumber(factor), 1)
				}
			case rule.event == wanted:
				size := 0.0
				for _, term := range match[1:] {
					size += loggedNumber(term)
				}
				facts.sizes = append(facts.sizes, math.Floor(size*logUnits[rule.group(match, "unit")]))
			}
		}
	}
	return facts
}

// loggedNumber reads a number with thousands separators. Anything else, such as a unit, is 0.
func loggedNumber(text string) float64 {
	n, _ := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	if !(n >= 0 && n < floatExactLimit) {
		return 0
	}
	return n
}

// size returns a figure of the engine's latest start, over all its workers.
// A replicaCount above the logged one replaces it, since independent replicas each log a count of 1.
func (l *logFold) size(role Role, profile *Profile, replicaCount int) Figure {
	if l.setup.Source == "" {
		return unknownFigure(l.unavailable())
	}
	facts := l.latestStart(profile, sizeEvents[role])
	if count := float64(replicaCount); count > facts.replicas && facts.logsReplicas {
		facts.workers, facts.replicas = facts.workers/facts.replicas*count, count
	}
	lines, workers := facts.sizes, int(facts.workers)
	if len(lines) == 0 {
		return unknownFigure("the log does not give it for the latest start")
	}
	last := lines[len(lines)-1]
	f := measuredFigure(Float(last), l.setup.Source)
	switch mode := profile.Log.Sizes; {
	case role == roleKVTokens: // the workers of one replica share its tokens
		*f.Value = Float(last * max(facts.replicas, 1))
		return f
	case mode == SizesTotal, mode == SizesPerPool && workers > 0 && len(lines) >= workers:
	case workers == 0:
		f.Basis = f.weakened(Partial, "this is one GPU's figure: the log does not give the number of workers")
		return f
	case mode == SizesLast || len(lines) < workers:
		*f.Value = Float(last * facts.workers)
		return f
	default:
		lines = lines[len(lines)-workers:]
	}
	total := 0.0
	for _, size := range lines {
		total += size
	}
	*f.Value = Float(total)
	return f
}
