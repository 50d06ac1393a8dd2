package scripted

import (
	"fmt"
	"math/rand/v2"
	"strconv"
)

// LargePages returns successive scrapes of a busy vLLM-like engine. Each is about 68 kB, and
// differs from the one before in a tenth of its lines. They are the same on every call.
func LargePages(count int) [][]byte {
	const labels = `engine="0",model_name="example-org/Example-14B-Instruct"`
	const size, counters = 67_500, 30
	type line struct {
		text  string
		value *float64 // nil for a comment
	}
	var lines []line
	var families [][]*float64 // the buckets, the count and the sum of each histogram
	var totals []*float64
	random, length := rand.New(rand.NewPCG(1, 2)), 0
	add := func(value *float64, format string, args ...any) *float64 {
		lines = append(lines, line{fmt.Sprintf(format, args...), value})
		if length += len(lines[len(lines)-1].text) + 1; value != nil {
			length += len(" 1234.0")
		}
		return value
	}
	declare := func(name, kind string) {
		add(nil, "# HELP %s What the engine has seen of this since it started.", name)
		add(nil, "# TYPE %s %s", name, kind)
	}
	for i := range counters {
		name := fmt.Sprintf("vllm:work_%x_tokens_total", random.Uint32())
		if i == 0 {
			name = "vllm:generation_tokens_total"
		}
		declare(name, "counter")
		totals = append(totals, add(new(float64(random.IntN(1e6))), "%s{%s}", name, labels))
	}
	for length < size-1500 {
		name := fmt.Sprintf("vllm:request_%x_time_seconds", random.Uint32())
		declare(name, "histogram")
		var family []*float64
		seen := 1000.0
		for _, bound := range latencyBounds {
			seen += float64(random.IntN(100))
			family = append(family, add(new(seen), `%s_bucket{le="%.1f",%s}`, name, bound, labels))
		}
		families = append(families, append(family, add(new(seen), `%s_bucket{le="+Inf",%s}`, name, labels),
			add(new(seen), "%s_count{%s}", name, labels), add(new(seen*random.Float64()), "%s_sum{%s}", name, labels)))
	}

	pages := make([][]byte, count)
	for i := range pages {
		left := len(lines) / 10
		for _, f := range random.Perm(len(families)) {
			if left <= counters {
				break
			}
			bucket := random.IntN(len(latencyBounds))
			moved := families[f][bucket:]
			for _, value := range moved[:len(moved)-1] {
				*value++
			}
			*moved[len(moved)-1] += latencyBounds[bucket] * (1 - random.Float64()/10)
			left -= len(moved)
		}
		for _, total := range totals[:left] {
			*total += float64(1 + random.IntN(2000))
		}
		for _, l := range lines {
			if pages[i] = append(pages[i], l.text...); l.value != nil {
				digits := -1
				if *l.value == float64(int64(*l.value)) {
					digits = 1
				}
				pages[i] = strconv.AppendFloat(append(pages[i], ' '), *l.value, 'f', digits, 64)
			}
			pages[i] = append(pages[i], '\n')
		}
	}
	return pages
}
