package results

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"cellmeter/delta"
)

// benchRun is a run of vllm bench serve, or of SGLang's bench_serving, which descends from it.
type benchRun struct {
	Duration       *measure `json:"duration"`
	Prompts        *count   `json:"num_prompts"`
	Completed      *count   `json:"completed"`
	Failed         *count   `json:"failed"`
	InputTokens    *count   `json:"total_input_tokens"`
	OutputTokens   *count   `json:"total_output_tokens"`
	MaxConcurrency *count   `json:"max_concurrency"`
	BucketedPeak   *count   `json:"max_concurrent_requests"`
	Probes         *count   `json:"probe_completed"`
	FailedProbes   *count   `json:"probe_failed"`

	// The detail has an entry for each request, failed ones too. Times are in seconds.
	InputLengths  []*count   `json:"input_lens"`
	OutputLengths []*count   `json:"output_lens"`
	Starts        []*measure `json:"start_times"`
	TTFTs         []*measure `json:"ttfts"`
	Gaps          []gapList  `json:"itls"`
	Errors        []string   `json:"errors"`
	HasTexts      []hasText  `json:"generated_texts"`
}

// hasText is whether a generated text is not empty. The text itself is not kept.
type hasText bool

// UnmarshalJSON implements json.Unmarshaler.
func (h *hasText) UnmarshalJSON(text []byte) error {
	*h = string(text) != `""`
	return nil
}

// SGLang's warm-up requests generate at most this many tokens.
const sglangWarmupTokens = 32

func readBench(o object) (*delta.ClientReading, error) {
	var run benchRun
	if err := o.decode(&run); err != nil {
		return nil, err
	}
	if run.Completed == nil {
		return nil, o.errorf(`the run does not say how many requests it "completed"`)
	}
	reading := &delta.ClientReading{
		Format: "vllm bench serve", DurationSeconds: run.Duration.value(),
		RequestedConcurrency: run.MaxConcurrency.limit(), BucketedPeak: run.BucketedPeak.limit(),
		// Nothing in the file says whether a release took prompt lengths from the server or from its own plan.
		EstimatedInput: true, Warmup: &delta.WarmupPattern{},
	}
	detailFlag, e2eName := "--save-detailed", "e2el"
	if o.has("total_output_tokens_retokenized") || o.has("mean_e2e_latency_ms") {
		reading.Format, detailFlag, e2eName = "sglang bench_serving", "--output-details", "e2e_latency"
		reading.Warmup.MaxGeneratedTokens = sglangWarmupTokens
	}
	var err error
	if size := max(len(run.InputLengths), len(run.TTFTs), len(run.Errors)); size > 0 {
		reading.Requests, err = run.requests(o, size)
		reading.Totals = delta.TotalRequests(reading.Requests)
	} else {
		reading.Totals, reading.DetailHint = statedOutcomes(*run.Completed, run.Failed, run.Prompts), "run "+reading.Format+" with "+detailFlag
	}
	// The detail of an embedding run has no latencies.
	if err == nil && len(run.TTFTs) == 0 {
		reading.Stated, err = statedByBench(o, e2eName, *run.Completed)
	}
	if err != nil {
		return nil, err
	}
	if emptyCount := int64(*run.Completed) - reading.Totals.Completed; emptyCount > 0 {
		reading.Notes = []string{fmt.Sprintf("requests that the client saved as successes with no token (%d) count as failures; its own totals include them", emptyCount)}
	} else {
		reading.Totals.InputTokens = cmp.Or(run.InputTokens.value(), reading.Totals.InputTokens)
		reading.Totals.GeneratedTokens = cmp.Or(run.OutputTokens.value(), reading.Totals.GeneratedTokens)
	}
	if input := reading.Totals.InputTokens; input != nil && *input == 0 && reading.Totals.Completed > 0 {
		reading.Totals.InputTokens = nil // as a multi-turn run states it
	}
	if run.Probes != nil {
		// A probe is one word, and asks for one token.
		probes := run.Probes.value()
		reading.Excluded = &delta.ClientTotals{Completed: *probes, InputTokens: probes, GeneratedTokens: probes, Unexplained: *cmp.Or(run.FailedProbes.value(), new(int64))}
	}
	var gaps gapCollector
	for i, r := range reading.Requests {
		gaps.add(r, entry(run.Gaps, i))
	}
	gaps.store(reading, 1000)
	return reading, nil
}

func (run *benchRun) requests(o object, size int) ([]delta.ClientRequest, error) {
	for _, list := range []struct {
		name string
		size int
	}{
		{"input_lens", len(run.InputLengths)}, {"output_lens", len(run.OutputLengths)}, {"start_times", len(run.Starts)},
		{"ttfts", len(run.TTFTs)}, {"itls", len(run.Gaps)}, {"errors", len(run.Errors)},
	} {
		if list.size != 0 && list.size != size {
			return nil, o.errorf("%s has %d entries for %d requests", list.name, list.size, size)
		}
	}
	requests := make([]delta.ClientRequest, size)
	for i := range requests {
		requests[i] = run.request(i)
	}
	// A failure has no message when the server sent no reason phrase. It shows only as an empty answer.
	surplus := delta.TotalRequests(requests).Completed - int64(*run.Completed)
	for i, r := range requests {
		if surplus > 0 && r.Outcome == delta.ClientCompleted && r.CompletionTokens != nil && *r.CompletionTokens == 0 {
			requests[i] = delta.ClientRequest{Outcome: delta.ClientUnexplained}
			surplus--
		}
	}
	if surplus != 0 {
		return nil, o.errorf("completed is %d, but the per-request detail shows %d", *run.Completed, int64(*run.Completed)+surplus)
	}
	// An error inside an HTTP 200 is saved as a success with a TTFT of 0.
	streamed := slices.ContainsFunc(run.TTFTs, func(ttft *measure) bool { return ttft != nil && *ttft > 0 })
	for i, r := range requests {
		ttft, isEmpty := entry(run.TTFTs, i), i < len(run.HasTexts) && !bool(run.HasTexts[i])
		if r.Outcome == delta.ClientCompleted && ttft != nil && *ttft == 0 && (streamed || isEmpty) {
			requests[i] = delta.ClientRequest{Outcome: delta.ClientUnexplained}
		}
	}
	return requests, nil
}

func (run *benchRun) request(i int) delta.ClientRequest {
	if message := entry(run.Errors, i); message != "" {
		return delta.ClientRequest{Outcome: failureByMessage(message)}
	}
	r := delta.ClientRequest{
		StartMS: entry(run.Starts, i).times(1000), PromptTokens: entry(run.InputLengths, i).value(), CompletionTokens: entry(run.OutputLengths, i).value(),
	}
	if ttft := entry(run.TTFTs, i); ttft != nil && *ttft > 0 { // 0 is a backend that does not stream
		r.TTFTMS, r.FirstOutputMS = ttft.times(1000), ttft.times(1000)
		if gaps := entry(run.Gaps, i); gaps != nil {
			r.E2EMS = new(*ttft + measure(gaps.sum())).times(1000)
		}
	}
	return r
}

// entry returns list[i], or the zero value when the file has no such list.
func entry[T any](list []T, i int) (value T) {
	if i < len(list) {
		return list[i]
	}
	return value
}

// statedByBench reads keys such as median_ttft_ms, which come from numpy's interpolation.
func statedByBench(o object, e2eName string, completed count) (map[string]delta.ClientStatistics, error) {
	var members map[string]jsontext.Value
	if err := o.decode(&members); err != nil {
		return nil, err
	}
	return statedNames{
		figures:      map[string]string{"ttft_ms": "ttft", "time_to_first_output_ms": "ttft", "tpot_ms": "tpot", "itl_ms": "itl", "e2e_ms": e2eName},
		key:          func(figure, statistic string) string { return statistic + "_" + figure + "_ms" },
		interpolated: true,
	}.read(o, members, completed)
}
