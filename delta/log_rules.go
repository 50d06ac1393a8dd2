package delta

import (
	"fmt"
	"regexp"
)

type logEvent uint8

const (
	logIgnore logEvent = iota
	logStart
	logPass
	logDone
	logWorkers
	logKVTokens
	logKVBytes
	logModelBytes
	logGPUOOM
	logGPUOOMOnce
	logRefusal
	logPreemption
	logFatal
)

type logRule struct {
	event   logEvent
	rank    int // among the patterns of its event; the lowest is trusted most
	pattern *regexp.Regexp
}

func compileLogRules(p LogPatterns) (rules []logRule, err error) {
	for event, patterns := range [][]string{
		logIgnore: p.Ignore, logStart: p.Start, logPass: p.Pass, logDone: p.Done, logWorkers: p.Workers,
		logKVTokens: p.KVCacheTokens, logKVBytes: p.KVCacheBytes, logModelBytes: p.ModelBytes,
		logGPUOOM: p.GPUOOM, logGPUOOMOnce: p.GPUOOMOnce, logRefusal: p.Refusal, logPreemption: p.Preemption, logFatal: p.Fatal,
	} {
		for rank, text := range patterns {
			pattern, err := regexp.Compile(text)
			if err != nil {
				return nil, fmt.Errorf("log: %w", err)
			}
			rules = append(rules, logRule{logEvent(event), rank, pattern})
		}
	}
	return rules, nil
}

// logRulesOf compiles the patterns of valid profiles, each pattern once.
func logRulesOf(profiles ...Profile) (rules []logRule) {
	seen := map[string]bool{}
	for _, p := range profiles {
		own, _ := compileLogRules(p.Log)
		for _, rule := range own {
			if key := fmt.Sprint(rule.event, rule.pattern); !seen[key] {
				seen[key], rules = true, append(rules, rule)
			}
		}
	}
	return rules
}
