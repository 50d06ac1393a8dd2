package host

import (
	"regexp"
	"time"
)

// The kernel logs "Killed process" for every kill. The line that names the
// victim's cgroup comes before it, and is dropped when kills come in a burst.
var oomLine = regexp.MustCompile(`(?m)oom-kill:.*,task_memcg=(.*),task=.*,pid=(\d+),uid=|[Oo]ut of memory[^:\n]*: Killed process (\d+) `)

// victims returns the cgroups of the kills that took the kernel's count from
// before to now, or nil if the log cannot say.
//
// The lines are matched to the count and not to a time, since the log's clock drifts from every other.
func (m machine) victims(before, now int64, since time.Time) []string {
	text, err := m.ringBuffer()
	all := parseVictims(text)
	if err != nil || int64(len(all)) < now-before {
		text, _ = m.journal(since, "--output=cat", "_TRANSPORT=kernel")
		// The journal lags, so its last lines are the last kills only if it has exactly as many.
		if all = parseVictims(text); int64(len(all)) != now-before {
			return nil
		}
	}
	if after := m.kernelKills(); after == nil || *after != now {
		return nil
	}
	return all[int64(len(all))-(now-before):]
}

// parseVictims returns one cgroup path for each kill in a kernel log, or "" where it names none.
func parseVictims(log []byte) []string {
	var victims []string
	cgroupOf := map[string]string{}
	for _, match := range oomLine.FindAllSubmatch(log, -1) {
		if killed := string(match[3]); killed != "" {
			victims = append(victims, cgroupOf[killed])
			delete(cgroupOf, killed)
		} else {
			cgroupOf[string(match[2])] = string(match[1])
		}
	}
	return victims
}
