package delta

import "slices"

// Distribution describes one figure over the completed requests. Nil is unknown.
type Distribution struct {
	Samples *Number `json:"samples,omitempty"`
	P50     *Number `json:"p50,omitempty"`
	P95     *Number `json:"p95,omitempty"`
	P99     *Number `json:"p99,omitempty"`
	Mean    *Number `json:"mean,omitempty"`
	Min     *Number `json:"min,omitempty"`
	Max     *Number `json:"max,omitempty"`
}

// NewDistribution gives the nearest-rank percentiles of one or more finite values, which it reorders.
func NewDistribution(values []float64) *Distribution {
	count, total := len(values), 0.0
	for _, value := range values {
		total += value
	}
	d := &Distribution{
		Samples: new(Float(float64(count))), Mean: new(Float(total / float64(count))),
		Min: new(Float(slices.Min(values))), Max: new(Float(slices.Max(values))),
	}
	selectedIndex := 0
	selectPercentile := func(percent int) *Number {
		index := (count*percent+99)/100 - 1
		partitionAt(values[selectedIndex:], index-selectedIndex)
		selectedIndex = index
		return new(Float(values[index]))
	}
	d.P50 = selectPercentile(50)
	d.P95 = selectPercentile(95)
	d.P99 = selectPercentile(99)
	return d
}

// partitionAt is quickselect: a run has millions of inter-token latencies, and three ranks need no full sort.
func partitionAt(values []float64, index int) {
	const sortedLength, maxPasses = 64, 64 // the limit on passes bounds the time with bad pivots
	for pass := 0; len(values) > sortedLength && pass < maxPasses; pass++ {
		pivot, left, right := values[len(values)/2], 0, len(values)-1
		for left <= right {
			for values[left] < pivot {
				left++
			}
			for values[right] > pivot {
				right--
			}
			if left <= right {
				values[left], values[right] = values[right], values[left]
				left, right = left+1, right-1
			}
		}
		if index < left {
			values = values[:left]
		} else {
			values, index = values[left:], index-left
		}
	}
	slices.Sort(values)
}
