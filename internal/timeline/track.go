package timeline

import (
	"math"
	"slices"
	"time"
)

// mostPoints bounds a series: about one point for every two pixels of a wide chart.
const mostPoints = 600

// point is a sample, or a gap if its value is NaN.
type point struct {
	ms    int64
	value float64
}

func (p point) gap() bool { return math.IsNaN(p.value) }

// track is a series being folded.
type track struct {
	measure Measure
	name    string
	engines []string
	// patience is the longest silence that is not a gap. With 0, no two samples are joined.
	patience time.Duration

	points []point
	width  int64 // of the spans that the points were last thinned to, in ms
}

// patienceFor allows for a busy machine, as the summary's "gap" finding does.
func patienceFor(interval time.Duration) time.Duration {
	if interval == 0 {
		return 0
	}
	return 2*interval + 2*time.Second
}

// note adds a sample, or a gap for nil.
func (t *track) note(at time.Duration, value *float64) {
	if value == nil {
		t.miss()
	} else {
		t.add(at, *value)
	}
}

func (t *track) add(at time.Duration, value float64) {
	ms := at.Milliseconds()
	if len(t.points) > 0 {
		if t.patience == 0 || ms-t.points[len(t.points)-1].ms > t.patience.Milliseconds() {
			t.miss()
		}
		ms = max(ms, t.points[len(t.points)-1].ms+1)
	}
	// A level stretch needs only its two ends.
	if n := len(t.points); n >= 2 && t.points[n-1].value == value && t.points[n-2].value == value {
		t.points[n-1].ms = ms
		return
	}
	t.push(point{ms, value})
}

// miss ends the line at the latest sample.
func (t *track) miss() {
	if n := len(t.points); n > 0 && !t.points[n-1].gap() {
		t.push(point{t.points[n-1].ms + 1, math.NaN()})
	}
}

func (t *track) push(p point) {
	t.points = append(t.points, p)
	// Thinning well below the bound keeps it from running again at every sample.
	if len(t.points) > mostPoints {
		for t.width = max(t.width, 1); ; t.width *= 2 {
			if t.points = thin(t.points, t.width); len(t.points) <= mostPoints*7/8 {
				return
			}
		}
	}
}

// thin keeps, of each span of width ms, the first, last, lowest and highest points and the last gap.
// Spans nest as the width doubles, so thinning again loses nothing that thinning once would keep.
func thin(points []point, width int64) []point {
	kept := points[:0]
	for from, to := 0, 0; from < len(points); from = to {
		low, high, gap := from, from, from
		for ; to < len(points) && points[to].ms/width == points[from].ms/width; to++ {
			if points[to].gap() {
				gap = to
				continue
			}
			if points[low].gap() || points[to].value < points[low].value {
				low = to
			}
			if points[high].gap() || points[to].value > points[high].value {
				high = to
			}
		}
		chosen := []int{from, low, high, gap, to - 1}
		slices.Sort(chosen)
		for _, i := range slices.Compact(chosen) {
			kept = append(kept, points[i])
		}
	}
	return kept
}

func (t *track) series(origin int64) Series {
	s := Series{Measure: t.measure, Name: t.name, Engines: t.engines, Thinned: t.width > 0}
	for _, p := range t.points {
		var value *float64
		if !p.gap() {
			value = new(p.value)
		}
		s.Times, s.Values = append(s.Times, p.ms-origin), append(s.Values, value)
	}
	return s
}
