package delta

import "time"

// Sampling says how well one source was read.
type Sampling struct {
	Samples           int     `json:"samples"` // successful ones
	Failures          int     `json:"failures"`
	LargestGapSeconds *Number `json:"largest_gap_seconds"` // between successful samples; nil with no clock
	SecondsSpent      *Number `json:"seconds_spent"`
}

type samplingFold struct {
	samples, failures       int
	last, largestGap, spent time.Duration
}

func (s *samplingFold) add(r Reading, failed bool) {
	s.spent += r.Took
	if failed {
		s.failures++
		return
	}
	if s.samples > 0 {
		s.largestGap = max(s.largestGap, r.At-s.last)
	}
	s.samples, s.last = s.samples+1, r.At
}

func (s *samplingFold) summary(offline bool) Sampling {
	summary := Sampling{Samples: s.samples, Failures: s.failures}
	if !offline {
		summary.LargestGapSeconds, summary.SecondsSpent = seconds(s.largestGap), seconds(s.spent)
	}
	return summary
}

// stalled reports whether samples were much further apart than meant, beyond what a busy machine explains.
func (s *samplingFold) stalled(interval time.Duration) bool {
	return interval > 0 && s.largestGap > 2*interval+2*time.Second
}

func seconds(d time.Duration) *Number { return new(Float(float64(d) / 1e9)) }
