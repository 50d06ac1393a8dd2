package delta

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func clientOf(requests ...ClientRequest) *ClientReading {
	return &ClientReading{Requests: requests, Totals: TotalRequests(requests)}
}

func TestClientFiguresAreUnknownWithoutResults(t *testing.T) {
	for want, c := range map[string]*ClientReading{"with --results": nil, "cut short": {Error: "cut short"}} {
		m := c.metrics()
		clientMax, requested, basis := c.concurrency()
		for _, b := range []Basis{m.TTFT.Basis, m.TPOT.Basis, m.ContextTokens.Basis, m.Throughput.Basis, basis} {
			if b.Known() || !strings.Contains(b.Reason, want) {
				t.Errorf("got %+v, want the reason %q", b, want)
			}
		}
		if c.expect() != (Expect{}) || c.countExcluded() != 0 || c.workers() != nil || clientMax != nil || requested != nil {
			t.Errorf("%s: something is claimed", want)
		}
	}
}

func TestClientPercentilesAreNearestRank(t *testing.T) {
	for _, c := range []struct{ count, p50, p95 float64 }{{1, 1, 1}, {2, 1, 2}, {20, 10, 19}, {21, 11, 20}, {100, 50, 95}, {100_001, 50_001, 95_001}} {
		var values []float64
		for v := c.count; v > 0; v-- {
			values = append(values, v)
		}
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(values), reflect.Swapper(values))
		if d := NewDistribution(values); *d.P50 != Float(c.p50) || *d.P95 != Float(c.p95) {
			t.Errorf("of 1 to %v: p50 %v, p95 %v", c.count, d.P50, d.P95)
		}
	}
}

func TestClientRequestLackingAFigureIsNotZero(t *testing.T) {
	c := clientOf(ClientRequest{PromptTokens: new(int64(9))}, ClientRequest{}, ClientRequest{Outcome: ClientRefused})
	prompts := c.metrics().PromptTokens
	if prompts.Status != Partial || !strings.Contains(prompts.Reason, "1 of 2") || *prompts.Observation.Min != Float(9) || c.expect().InputTokens != nil {
		t.Errorf("got %+v and %+v", prompts, c.expect())
	}
}

func TestClientPeakAndWhatItRestsOn(t *testing.T) {
	timed := func(start, e2e float64) ClientRequest { return ClientRequest{StartMS: &start, E2EMS: &e2e} }
	untimed, refused := ClientRequest{E2EMS: new(600.0)}, ClientRequest{Outcome: ClientRefused}
	for name, c := range map[string]struct {
		requests        []ClientRequest
		limit, bucketed *int64
		want            string
		status          Status
	}{
		"back to back, with rounding":  {[]ClientRequest{timed(0.1, 0.2), timed(0.3, 1)}, nil, nil, "1", Measured},
		"times beat buckets":           {[]ClientRequest{timed(5, 1), timed(0, 9), timed(7, 1)}, nil, new(int64(3)), "2", Measured},
		"a failure has no times":       {[]ClientRequest{timed(0, 1), refused}, nil, nil, "1", Estimated},
		"but the limit was reached":    {[]ClientRequest{timed(0, 1), refused}, new(int64(1)), nil, "1", Measured},
		"the work proves the limit":    {[]ClientRequest{untimed, untimed, untimed}, new(int64(2)), nil, "2", Measured},
		"buckets are capped":           {[]ClientRequest{untimed, {}, {}}, new(int64(2)), new(int64(3)), "2", Estimated},
		"a limit alone proves nothing": {[]ClientRequest{untimed, {}, {}}, new(int64(2)), nil, "", NotCollected},
	} {
		client := clientOf(c.requests...)
		client.DurationSeconds, client.RequestedConcurrency, client.BucketedPeak = new(1.0), c.limit, c.bucketed
		got := ""
		peak, _, basis := client.concurrency()
		if peak != nil {
			got = peak.String()
		}
		if got != c.want || basis.Status != c.status {
			t.Errorf("%s: got %q, %+v", name, got, basis)
		}
	}
}
