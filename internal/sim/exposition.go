package sim

import (
	"bytes"
	"fmt"
	"time"
)

var bucketSeconds = [...]float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}

type histogram struct {
	atMost [len(bucketSeconds)]int
	count  int
	sum    time.Duration
}

func (h *histogram) observe(d time.Duration) {
	h.count++
	h.sum += d
	for i, bound := range bucketSeconds {
		if d.Seconds() <= bound {
			h.atMost[i]++
		}
	}
}

// exposition is Prometheus text under FLARE's prefix, with every family marked as simulated.
type exposition struct{ bytes.Buffer }

func (x *exposition) family(name, kind, help string) {
	fmt.Fprintf(x, "# HELP flare_%[1]s Simulated: %[2]s.\n# TYPE flare_%[1]s %[3]s\n", name, help, kind)
}

func (x *exposition) sample(series string, value int) { fmt.Fprintf(x, "flare_%s %d\n", series, value) }

func (x *exposition) counter(name string, value int, help string) {
	x.family(name, "counter", help)
	x.sample(name, value)
}

func (x *exposition) gauge(name string, value int, help string) {
	x.family(name, "gauge", help)
	x.sample(name, value)
}

func (x *exposition) histogram(name string, h *histogram, help string) {
	x.family(name, "histogram", help)
	for i, bound := range bucketSeconds {
		x.sample(fmt.Sprintf(`%s_bucket{le="%g"}`, name, bound), h.atMost[i])
	}
	x.sample(name+`_bucket{le="+Inf"}`, h.count)
	fmt.Fprintf(x, "flare_%s_sum %g\n", name, float64(h.sum)/float64(time.Second))
	x.sample(name+"_count", h.count)
}
