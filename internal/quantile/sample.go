package quantile

import (
	"iter"
	"math"
	"math/rand/v2"
)

// maxGroups bounds a sample's memory and the time that a fit takes.
const maxGroups = 4096

// group is the observations of one interval in one bucket.
type group struct {
	bucket int32
	count  float32
}

type interval struct {
	sum      float64
	sumError float32 // +Inf when the sum is unknown
	weight   float32 // how many intervals this one stands for
	groups   int32
	exact    bool // sum is the value of the only observation
}

// sample holds every interval until it is full, and a weighted subset after.
type sample struct {
	intervals []interval
	groups    []group  // of all intervals, in order
	random    rand.PCG // always starts from zero, so results repeat
}

func (s *sample) all() iter.Seq2[interval, []group] {
	return func(yield func(interval, []group) bool) {
		rest := s.groups
		for _, in := range s.intervals {
			if !yield(in, rest[:in.groups]) {
				return
			}
			rest = rest[in.groups:]
		}
	}
}

func (s *sample) add(w window, totals []uint64) {
	in := interval{sum: w.sum, sumError: float32(w.sumError), weight: 1}
	in.exact = w.total == 1 && w.sumError <= 1e-2*math.Abs(w.sum)+1e-6
	for _, c := range w.counts {
		if c > 0 {
			in.groups++
		}
	}
	s.makeRoom(int(in.groups), totals)
	for b, c := range w.counts {
		if c > 0 {
			s.groups = append(s.groups, group{bucket: int32(b), count: float32(c)})
		}
	}
	s.intervals = append(s.intervals, in)
}

// makeRoom drops about a quarter of a full sample. An interval's chance to stay
// follows its share of each bucket, so the thin tail that decides p99 is kept
// whole while crowded buckets are thinned. Survivors gain the weight of the rest.
func (s *sample) makeRoom(groups int, totals []uint64) {
	if len(s.groups)+groups <= maxGroups {
		return
	}
	share := func(in interval, groups []group) (sum float64) {
		for _, g := range groups {
			sum += float64(g.count) / float64(totals[g.bucket])
		}
		return sum * float64(in.weight)
	}
	var demand float64
	for in, groups := range s.all() {
		demand += share(in, groups) * float64(len(groups))
	}
	keptIntervals, keptGroups := s.intervals[:0], s.groups[:0]
	for in, groups := range s.all() {
		chance := min(1, share(in, groups)/demand*maxGroups*3/4)
		if float64(s.random.Uint64()>>11) < chance*(1<<53) {
			in.weight /= float32(chance)
			keptIntervals, keptGroups = append(keptIntervals, in), append(keptGroups, groups...)
		}
	}
	s.intervals, s.groups = keptIntervals, keptGroups
}
