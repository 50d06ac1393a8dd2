package sim

import "slices"

const (
	devicePrompts  = 3
	hostPrompts    = 64
	minFetchTokens = 32 // fewer are cheaper to compute than to copy
	bytesPerToken  = 128 << 10
)

// cache keeps finished prompts for their prefixes. The latest stay in the KV pool, and each one
// pushed out of it moves to the host.
type cache struct {
	device, host [][]string // oldest first

	lookups, deviceHits, deviceReusedTokens int
	fetched, noMatch, costRejected          int
	hostReusedTokens, stored, storedTokens  int
}

// lookUp returns how many leading tokens of prompt need no prefill.
func (c *cache) lookUp(prompt []string) int {
	reusable := prompt[:len(prompt)-1] // the last token is computed, to get the first output
	onDevice, onHost := longestPrefix(c.device, reusable), longestPrefix(c.host, reusable)
	c.lookups++
	c.deviceReusedTokens += onDevice
	if onDevice > 0 {
		c.deviceHits++
	}
	switch gain := onHost - onDevice; {
	case gain <= 0:
		c.noMatch++
	case gain < minFetchTokens:
		c.costRejected++
	default:
		c.fetched++
		c.hostReusedTokens += gain
		return onHost
	}
	return onDevice
}

func (c *cache) keep(prompt []string) { c.device = append(c.device, prompt) }

// shrinkTo moves prompts to the host until the rest fit in room tokens of the pool.
func (c *cache) shrinkTo(room int) {
	for len(c.device) > devicePrompts || tokensIn(c.device) > room {
		c.stored++
		c.storedTokens += len(c.device[0])
		c.host = append(c.host, c.device[0])
		c.device = slices.Delete(c.device, 0, 1)
	}
	c.host = slices.Delete(c.host, 0, max(0, len(c.host)-hostPrompts))
}

func longestPrefix(kept [][]string, prompt []string) int {
	longest := 0
	for _, other := range kept {
		n := 0
		for n < min(len(other), len(prompt)) && other[n] == prompt[n] {
			n++
		}
		longest = max(longest, n)
	}
	return longest
}

func tokensIn(prompts [][]string) int {
	total := 0
	for _, prompt := range prompts {
		total += len(prompt)
	}
	return total
}
