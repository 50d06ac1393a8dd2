package recorder

import (
	"testing"
	"time"

	"cellmeter/delta"
)

const ms = time.Millisecond

func TestAutoIntervalFollowsTheLoad(t *testing.T) {
	underLoad := func(samples int, elapsed time.Duration) delta.LoadProgress {
		return delta.LoadProgress{Visible: true, Started: true, SampleCount: samples, Elapsed: elapsed}
	}
	for name, c := range map[string]struct {
		costs    []time.Duration
		load     delta.LoadProgress
		expected time.Duration
	}{
		"before the first work":         {[]time.Duration{6 * ms}, delta.LoadProgress{Visible: true, Elapsed: 24 * time.Second}, 100 * ms},
		"an hour without work":          {[]time.Duration{6 * ms}, delta.LoadProgress{Visible: true, Elapsed: time.Hour}, 700 * ms},
		"an engine that shows no load":  {[]time.Duration{6 * ms}, delta.LoadProgress{}, 700 * ms},
		"the first samples":             {[]time.Duration{15 * ms}, underLoad(3, 2*time.Second), 750 * ms},
		"one scrape behind a prefill":   {[]time.Duration{6 * ms, 900 * ms, 6 * ms}, underLoad(3, 2*time.Second), 750 * ms},
		"a tenth of the load":           {[]time.Duration{6 * ms}, underLoad(15, 12*time.Second), 1200 * ms},
		"a long load":                   {[]time.Duration{6 * ms}, underLoad(40, time.Minute), 2000 * ms},
		"a long load with few samples":  {[]time.Duration{6 * ms}, underLoad(4, time.Minute), 2000 * ms},
		"scrapes that cost very little": {[]time.Duration{ms / 10}, underLoad(400, time.Minute), 100 * ms},
		"a slow engine":                 {[]time.Duration{800 * ms}, delta.LoadProgress{Visible: true}, 2000 * ms},
	} {
		if actual := computeIntervalRange(c.costs).choose(c.load); actual != c.expected {
			t.Errorf("%s: the interval is %v, expected %v", name, actual, c.expected)
		}
	}
}

func TestAlignedRoundsKeepAPaceThatGrows(t *testing.T) {
	r, now := rounds{aligned: true}, 130*ms
	_, wait := r.next(now, "e", 700*ms)
	for interval := 750 * ms; interval <= 2000*ms; interval += 50 * ms {
		now += wait + 6*ms
		if _, wait = r.next(now, "e", interval); wait+6*ms != interval {
			t.Fatalf("the round came after %v, expected %v", wait+6*ms, interval)
		}
	}
}
