package results

import (
	"cmp"
	"errors"

	"cellmeter/delta"
)

// aiperfRecord is a line of profile_export.jsonl. Its worker_id is a process of the client, not an engine.
type aiperfRecord struct {
	Metadata *struct {
		StartNS   *int64 `json:"request_start_ns"`
		EndNS     *int64 `json:"request_end_ns"`
		Phase     string `json:"benchmark_phase"`
		PhaseKind string `json:"phase_kind"`
		Cancelled bool   `json:"was_cancelled"`
	} `json:"metadata"`
	Metrics struct {
		// AIPerf's first "token" may be reasoning and its first "output" may not: the reverse of our names.
		FirstToken  aiperfTime  `json:"time_to_first_token"`
		FirstOutput aiperfTime  `json:"time_to_first_output_token"`
		Latency     aiperfTime  `json:"request_latency"`
		Input       aiperfCount `json:"input_sequence_length"`
		Output      aiperfCount `json:"output_sequence_length"`
		Reasoning   aiperfCount `json:"reasoning_token_count"`
		UsageInput  aiperfCount `json:"usage_prompt_tokens"`
		UsageOutput aiperfCount `json:"usage_completion_tokens"`
		Gaps        struct {
			Value gapList `json:"value"`
		} `json:"inter_chunk_latency"`
	} `json:"metrics"`
	Error *struct {
		Code int64 `json:"code"`
	} `json:"error"`
}

type aiperfCount struct {
	Value *count `json:"value"`
}

type aiperfTime struct {
	Value *measure `json:"value"`
	Unit  string   `json:"unit"`
}

func readAIPerf(lines []object) (*delta.ClientReading, error) {
	var all collector
	var origin *int64 // a float64 cannot hold nanoseconds since 1970
	var estimatedInput, estimatedGenerated bool
	cancelledCounts := map[bool]int64{} // by whether they are warm-ups
	for _, line := range lines {
		var record aiperfRecord
		if err := line.decode(&record); err != nil {
			return nil, err
		}
		meta, m := record.Metadata, record.Metrics
		if meta == nil {
			return nil, line.errorf(`an AIPerf record needs "metadata"`)
		}
		for _, t := range []aiperfTime{m.FirstToken, m.FirstOutput, m.Latency} {
			if t.Unit != "" && t.Unit != "ms" {
				return nil, line.errorf("a latency is in %.20q; AIPerf's export has them in ms", t.Unit)
			}
		}
		r := record.request()
		if origin = cmp.Or(origin, meta.StartNS); meta.StartNS != nil {
			r.StartMS = new(float64(*meta.StartNS-*origin) / 1e6)
		}
		estimatedInput = estimatedInput || m.Input.Value != nil && m.UsageInput.Value == nil
		estimatedGenerated = estimatedGenerated || m.Output.Value != nil && m.UsageOutput.Value == nil
		isWarmup := meta.Phase == "warmup" || meta.PhaseKind == "warmup"
		if meta.Cancelled {
			cancelledCounts[isWarmup]++
		}
		all.add(r, m.Gaps.Value, isWarmup)
	}
	if len(all.requests) == 0 {
		return nil, errors.New("every record is of the warm-up; AIPerf stopped before it began profiling")
	}
	reading, err := all.reading("aiperf")
	if err != nil {
		return nil, err
	}
	reading.EstimatedInput, reading.EstimatedGenerated = estimatedInput, estimatedGenerated
	reading.Totals.ClientSide = cancelledCounts[false]
	if reading.Excluded != nil {
		reading.Excluded.ClientSide = cancelledCounts[true]
	}
	if estimatedInput || estimatedGenerated {
		reading.Notes = append(reading.Notes, "AIPerf counted tokens with its own tokenizer, which may differ from the engine's count; --use-server-token-count takes the engine's")
	}
	return reading, nil
}

func (record *aiperfRecord) request() delta.ClientRequest {
	meta, m := record.Metadata, record.Metrics
	var r delta.ClientRequest
	switch {
	case meta.Cancelled:
		r.Outcome = delta.ClientFailed
	case record.Error != nil:
		r.Outcome = failureByStatus(record.Error.Code)
	default:
		r = delta.ClientRequest{
			FirstOutputMS: m.FirstToken.Value.value(), TTFTMS: m.FirstOutput.Value.value(), E2EMS: m.Latency.Value.value(),
			PromptTokens: cmp.Or(m.UsageInput.Value, m.Input.Value).value(), CompletionTokens: cmp.Or(m.UsageOutput.Value, m.Output.Value).value(),
		}
		if reasoning := m.Reasoning.Value; r.TTFTMS == nil && (reasoning == nil || *reasoning == 0) {
			r.TTFTMS = r.FirstOutputMS
		}
	}
	if r.E2EMS == nil && meta.StartNS != nil && meta.EndNS != nil && *meta.EndNS >= *meta.StartNS {
		r.E2EMS = new((float64(*meta.EndNS - *meta.StartNS)) / 1e6)
	}
	return r
}
