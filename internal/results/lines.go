package results

import (
	"cmp"
	"errors"

	"cellmeter/delta"
)

// requestLine is a line of the form for any harness, which docs/results.md describes.
type requestLine struct {
	Run *runLine `json:"run"`

	Status           *count   `json:"status"`
	Error            string   `json:"error"`
	StartMS          *measure `json:"start_ms"`
	FirstOutputMS    *measure `json:"time_to_first_output_ms"`
	TTFTMS           *measure `json:"ttft_ms"`
	E2EMS            *measure `json:"e2e_ms"`
	GapsMS           gapList  `json:"itl_ms"`
	PromptTokens     *count   `json:"prompt_tokens"`
	CompletionTokens *count   `json:"completion_tokens"`
	Worker           string   `json:"worker"`
	Warmup           bool     `json:"warmup"`
}

type runLine struct {
	Concurrency     *count   `json:"concurrency"`
	DurationSeconds *measure `json:"duration_seconds"`
}

func readRequestLines(lines []object) (*delta.ClientReading, error) {
	var all collector
	var run *runLine
	for _, o := range lines {
		var line requestLine
		switch err := o.decode(&line); {
		case err != nil:
			return nil, err
		case line.Run != nil && (line.Status != nil || line.Error != ""):
			return nil, o.errorf(`"run" needs a line of its own`)
		case line.Run != nil && run != nil:
			return nil, o.errorf(`a second "run" line; write each run to its own file`)
		case line.Run != nil:
			run = line.Run
			continue
		case line.Status == nil && line.Error == "":
			return nil, o.errorf(`a request needs its HTTP "status", such as 200, or an "error"`)
		case later(line.FirstOutputMS, line.TTFTMS):
			return nil, o.errorf("time_to_first_output_ms is greater than ttft_ms, though content is output too")
		case later(cmp.Or(line.TTFTMS, line.FirstOutputMS), line.E2EMS):
			return nil, o.errorf("the first token comes after e2e_ms; give both in milliseconds from the request's start")
		}
		r := line.request()
		all.add(r, line.GapsMS, line.Warmup)
		all.place(r, line.Worker, o, "the request")
	}
	if len(all.requests) == 0 {
		return nil, errors.New("the file has no requests, other than any warm-up")
	}
	reading, err := all.reading("json lines")
	if err == nil && run != nil {
		reading.RequestedConcurrency, reading.DurationSeconds = run.Concurrency.limit(), cmp.Or(run.DurationSeconds.value(), reading.DurationSeconds)
		reading.DurationIsPartial = reading.DurationIsPartial && run.DurationSeconds == nil
	}
	return reading, err
}

func (line *requestLine) request() delta.ClientRequest {
	r := delta.ClientRequest{StartMS: line.StartMS.value(), E2EMS: line.E2EMS.value()}
	switch {
	case line.Status == nil:
		r.Outcome = failureByMessage(line.Error)
	case line.Error != "" || *line.Status/100 != 2:
		r.Outcome = failureByStatus(int64(*line.Status))
	default:
		r.FirstOutputMS, r.TTFTMS = cmp.Or(line.FirstOutputMS, line.TTFTMS).value(), line.TTFTMS.value()
		r.PromptTokens, r.CompletionTokens = line.PromptTokens.value(), line.CompletionTokens.value()
	}
	return r
}

func later(a, b *measure) bool { return a != nil && b != nil && *a > *b }
