package results

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"

	"cellmeter/delta"
)

const anvilSchema = "anvil-serving.benchmark/v1"

type anvilRun struct {
	Schema      string   `json:"schema"`
	WallClockMS *measure `json:"wall_clock_ms"`
	Concurrency *count   `json:"concurrency"`
	Sent        *count   `json:"requests"`
	Completed   *count   `json:"completed"`
	Failed      *count   `json:"failed"`
	Failures    []struct {
		Message string `json:"error_message"`
		Class   string `json:"failure_class"`
	} `json:"failures"`
	Timings []struct {
		FirstOutputMS *measure `json:"time_to_first_output_ms"`
		TTFTMS        *measure `json:"ttft_ms"`
		E2EMS         *measure `json:"e2e_ms"`
		PromptTokens  *count   `json:"prompt_tokens"`
		OutputTokens  *count   `json:"output_tokens"`
	} `json:"request_timings"`
	Metrics map[string]jsontext.Value `json:"metrics"`
}

func readAnvil(o object) (*delta.ClientReading, error) {
	var run anvilRun
	switch err := o.decode(&run); {
	case err != nil:
		return nil, err
	case run.Schema != anvilSchema:
		return nil, o.errorf("the schema is %.60q; only %s is known", run.Schema, anvilSchema)
	case run.Completed == nil:
		return nil, o.errorf(`the run does not say how many requests it "completed"`)
	case len(run.Timings) > 0 && len(run.Timings) != int(*run.Completed):
		return nil, o.errorf("completed is %d, but request_timings has %d entries", *run.Completed, len(run.Timings))
	}
	reading := &delta.ClientReading{
		Format: anvilSchema, DurationSeconds: run.WallClockMS.times(0.001), RequestedConcurrency: run.Concurrency.limit(),
		Totals: statedOutcomes(*run.Completed, run.Failed, run.Sent),
	}
	run.explainFailures(reading)
	if len(run.Timings) == 0 {
		// The releases that wrote no timings may have counted chunks as tokens, so no token total is taken.
		var err error
		reading.DetailHint = "use a release of anvil-serving that writes request_timings"
		reading.Stated, err = statedNames{
			figures: map[string]string{"ttft_ms": "ttft", "time_to_first_output_ms": "time_to_first_output", "e2e_ms": "e2e"},
			key:     func(figure, statistic string) string { return figure + "_" + statistic + "_ms" },
		}.read(o, run.Metrics, *run.Completed)
		if err != nil {
			return nil, err
		}
		return reading, nil
	}
	for _, t := range run.Timings {
		reading.Requests = append(reading.Requests, delta.ClientRequest{
			FirstOutputMS: cmp.Or(t.FirstOutputMS, t.TTFTMS).value(), TTFTMS: t.TTFTMS.value(), E2EMS: t.E2EMS.value(),
			PromptTokens: t.PromptTokens.value(), CompletionTokens: t.OutputTokens.value(),
		})
	}
	tokens := delta.TotalRequests(reading.Requests)
	reading.Totals.InputTokens, reading.Totals.GeneratedTokens = tokens.InputTokens, tokens.GeneratedTokens
	return reading, nil
}

func (run *anvilRun) explainFailures(reading *delta.ClientReading) {
	totals, rejected := &reading.Totals, int64(0)
	for _, failure := range run.Failures {
		switch outcome := failureByMessage(failure.Message); {
		case failure.Class == "request_canary_failed", failure.Class == "controlled_output_failed":
			totals.Failed++
			rejected++
		case outcome == delta.ClientRefused:
			totals.Refused++
		case outcome == delta.ClientFailed:
			totals.Failed++
		}
	}
	totals.Unexplained = max(totals.Unexplained, int64(len(run.Failures))) - totals.Refused - totals.Failed
	totals.ClientSide = rejected
	if rejected > 0 {
		reading.Excluded = &delta.ClientTotals{Completed: rejected}
		reading.Notes = []string{fmt.Sprintf("answers that failed the client's checks (%d) count as the engine's requests, and token totals are not reconciled", rejected)}
	}
}
