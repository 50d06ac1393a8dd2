package delta_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

const (
	counterPage   = "# TYPE x_total counter\nx_total $"
	histogramPage = "# TYPE h histogram\nh_bucket{le=\"1\"} $\nh_bucket{le=\"+Inf\"} $\nh_count $\nh_sum $"
)

func TestDeltasThatOtherToolsGetWrong(t *testing.T) {
	runScrapeCases(t, []scrapeCase{
		{"counter absent, 3, 5", pagesOf(counterPage, "absent", "3", "5"), "", exactly("x_total", 5)},
		{"histogram absent, 3, 5", pagesOf(histogramPage, "absent,absent,absent,absent", "1,3,3,6", "2,5,5,9"), "",
			`{"inexact": {}, "histograms": {"h": {"count": 5, "sum": 9, "mean": 1.8, "buckets": [{"le": "1", "count": 2}, {"le": "+Inf", "count": 5}]}}}`},
		{"counter 100, 150, 5, 30", pagesOf(counterPage, "100", "150", "5", "30"), "reset",
			`{"native_counter_deltas": {"x_total": 80}, "inexact": {"x_total": {"why": "reset", "min": 80, "max": null}}}`},
		{"counter 10, the start time changes, 40, 60", pagesOf("process_start_time_seconds $\n"+counterPage, "1.7e9,10", "1.8e9,40", "1.8e9,60"), "restart", atLeast(60)},
		{"histogram count 100, 120, 4", pagesOf(histogramPage, "1,100,100,500", "2,120,120,600", "3,4,4,7"), "reset",
			`{"native_counter_deltas": {"h_count": 24, "h_sum": 107, "h_bucket{le=\"1\"}": 4}, "inexact": {"h_count": {"min": 24, "max": null}},
			"histograms": {"h": {"count": 24, "buckets": [{"count": 4}, {"count": 24}]}}}`},
		{"summary count 1, 3, 9", pagesOf("# TYPE s summary\ns_count $", "1", "3", "9"), "", exactly("s_count", 8)},
		{"a _total with no TYPE", pagesOf("x_total $", "1", "3", "9"), "", exactly("x_total", 8)},
		{"9007199254740992, then 9007199254740993", pagesOf(counterPage, "9007199254740992", "9007199254740993"), "", exactly("x_total", 1)},
		{"NaN, -nan and a malformed line above a counter", pagesOf("g NaN\nx -nan\nbroken{a=\" 1\n"+counterPage, "1", "3", "9"), "bad_lines", exactly("x_total", 8)},
		{"llama.cpp prints 1.00024e+06, 1.00025e+06", pagesOf("llamacpp:prompt_tokens_total $", "1.00024e+06", "1.00025e+06"), "rounded",
			`{"native_counter_deltas": {"llamacpp:prompt_tokens_total": 10}, "inexact": {"llamacpp:prompt_tokens_total": {"min": 0, "max": 20}},
			"metrics": {"prefill_tokens": {"status": "estimated", "value": 10, "min": 0, "max": 20}}}`},
		{"the counter's own line is malformed, then it reads 1004", pagesOf(counterPage, "1o00", "1004"), "bad_lines",
			`{"native_counter_deltas": {"x_total": 0}, "inexact": {"x_total": {"min": 0}}}`},
	})
}

func TestRulesForADelta(t *testing.T) {
	runScrapeCases(t, []scrapeCase{
		{"TYPE outranks the suffix", pagesOf("# TYPE slots_total gauge\nslots_total $\n# TYPE done counter\ndone $", "8,1", "4,3"), "",
			`{"native_counter_deltas": {"done": 2, "slots_total": null}, "gauges": {"done": null, "slots_total": {"last": 4}}}`},
		{"a key is spelled as printed", pagesOf("# TYPE h histogram\nh_bucket{le=\"1024\",a=\"b\"} $", "1", "3"), "", exactly(`h_bucket{le="1024",a="b"}`, 2)},
		{"label order does not change identity", pagesOf("x_total{$,$} $", `a="1",b="2",100`, `b="2",a="1",103`), "", exactly(`x_total{a="1",b="2"}`, 3)},
		{"a delta above 2^53 is exact", pagesOf(counterPage, "2", "18446744073709551615"), "", exactly("x_total", "18446744073709551613")},
		{"fractions are not blurred", pagesOf(counterPage, "0.1", "0.3"), "", exactly("x_total", 0.2)},
		{"a series that may have been a bad line starts at its first reading", []string{"up 1\nx_total{a=\"1 1000\n", "up 1\nx_total{a=\"1\"} 1004\n", "up 1\nx_total{a=\"1\"} 1010\n"},
			"bad_lines", `{"native_counter_deltas": {"x_total{a=\"1\"}": 6}, "inexact": {"x_total{a=\"1\"}": {"min": 6}}}`},
		{"a series that cannot have been the bad line starts at 0", pagesOf("other{a=\"1 1\n"+counterPage, "absent", "5"), "bad_lines", exactly("x_total", 5)},
		{"a bad line between good ones costs nothing", pagesOf(counterPage, "1", "NaN", "oops", "9"), "bad_lines", exactly("x_total", 8)},
		{"a bad last line leaves a lower bound", pagesOf(counterPage, "1", "3", "oops"), "bad_lines", atLeast(2)},
		{"a vanished series keeps its gain", pagesOf(counterPage, "10", "15", "absent"), "reset", atLeast(5)},
		{"a series that returns resumes", pagesOf(counterPage, "10", "15", "absent", "18"), "reset", atLeast(8)},
		{"a changed _created is a restart", pagesOf("# TYPE x_created gauge\nx_created $\n"+counterPage, "1.7e9,10", "1.8e9,40"), "restart", atLeast(40)},
		{"an uptime that falls is a restart", pagesOf("flare_uptime_seconds $\n"+counterPage, "90,10", "1,40"), "restart", atLeast(40)},
		{"an uptime that rises, but behind the clock, is a restart",
			slices.Concat(pagesOf("flare_uptime_seconds $\n"+counterPage, "2,10"), slices.Repeat([]string{failedScrape}, 9), pagesOf("flare_uptime_seconds $\n"+counterPage, "3,40")),
			"restart gap", atLeast(40)},
		{"an uptime in whole seconds is no restart", pagesOf("flare_uptime_seconds $\n"+counterPage, "5,1", "5,2", "7,3"), "", exactly("x_total", 2)},
		{"a fall in a counter of the profile bounds every delta", pagesOf("vllm:generation_tokens_total $\n"+counterPage, "50,10", "70,12", "5,40"), "restart", atLeast(42)},
		{"any other fall resets that series alone", pagesOf("vllm:generation_tokens_total $\n"+counterPage, "50,10", "70,3"), "reset",
			`{"inexact": {"x_total": {"min": 3}, "vllm:generation_tokens_total": null}, "metrics": {"generated_tokens": {"status": "measured", "value": 20}}}`},
		{"a sum of negative observations falls", pagesOf("# TYPE s summary\ns_count $\ns_sum $", "1,5", "2,-2"), "", exactly("s_sum", -7)},
		{"a negative counter gives no negative delta", pagesOf(counterPage, "5", "-3"), "bad_lines", atLeast(0)},
		{"OpenMetrics", []string{"# TYPE x counter\nx_total 1\nx_created 1.7e9\n# EOF\n", "# TYPE x counter\nx_total 4 17.5 # {id=\"t\"} 1\nx_created 1.7e9\n# EOF\n"}, "", exactly("x_total", 3)},
		{"a failed scrape is a gap", []string{"x_total 10\ng 5\n", failedScrape, "x_total 12\ng 5\n"}, "gap",
			`{"native_counter_deltas": {"x_total": 2}, "inexact": {}, "gauges": {"g": {"min": 5, "mean": 5}}}`},
		{"a failed last scrape leaves lower bounds", []string{"x_total 10\n", "x_total 12\n", failedScrape}, "engine_lost", atLeast(2)},
		{"one observation in an interval is revealed", pagesOf(histogramPage, "0,0,0,0", "1,1,1,0.25", "2,2,2,1", "3,3,3,1.5"), "",
			`{"histograms": {"h": {"p50": {"estimate": 0.5}, "p95": {"estimate": 0.75}}}}`},
		{"the +Inf bucket has no upper bound", pagesOf(histogramPage, "0,0,0,0", "0,4,4,40"), "", `{"histograms": {"h": {"count": 4, "p99": {"max": null}}}}`},
		{"no observations give no percentiles", pagesOf(histogramPage, "1,2,2,3", "1,2,2,3"), "", `{"histograms": {"h": {"count": 0, "mean": null, "p50": null}}}`},
		{"a gauge", pagesOf("g $", "1", "5", "-1", "2"), "", `{"gauges": {"g": {"first": 1, "last": 2, "min": -1, "max": 5}}}`},
	})
}

func TestNativeDeltasHoldExactlyTheCumulativeSeries(t *testing.T) {
	page := pagesOf(histogramPage+"\n"+counterPage+"\nx_created 1.7e9\n# TYPE s summary\ns{quantile=\"0.5\"} 3\ns_sum 4\ns_count 2\ng 7", "1,2,2,3,5")[0]
	deltas := newScrapeCell(t, delta.Setup{}).end(page, page).Engines["e"].NativeCounterDeltas
	want := []string{`h_bucket{le="+Inf"}`, `h_bucket{le="1"}`, "h_count", "h_sum", "s_count", "s_sum", "x_total"}
	if got := slices.Sorted(maps.Keys(deltas)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChangedStartHeaderIsARestart(t *testing.T) {
	c := newScrapeCell(t, delta.Setup{})
	c.startHeader = "100"
	c.round("x_total 10\n")
	c.startHeader = "200"
	summary := c.end("x_total 40\n")
	wantCodes(t, summary, "restart")
	scripted.Holds(t, summary.Engines["e"], atLeast(40))
}

func TestEngineIsRecognisedByAnyOfItsNames(t *testing.T) {
	for kind, names := range map[string]string{
		"vllm": "vllm:anything vllm_anything ray_vllm:anything ray_vllm_anything gpu_cache_usage_perc", "sglang": "sglang:anything sglang_anything",
		"flare": "flare_anything", "trtllm": "trtllm_anything", "llamacpp": "llamacpp:anything", "tgi": "tgi_anything", "triton": "nv_inference_count", "generic": "anything",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := newScrapeCell(t, delta.Setup{}).end(name+" 0\n", name+" 0\n").Engines["e"].Kind; got != kind {
				t.Errorf("%s is taken for %s, want %s", name, got, kind)
			}
		}
	}
}

func TestSettlingCountsInPeaksAndDeltasButNotInMeansOrDuration(t *testing.T) {
	c := newScrapeCell(t, delta.Setup{})
	for i, level := range []string{"g 2\n", "g 2\n", "g 2\n", "g 50\n"} {
		if c.round(scripted.VLLM{Requests: 2 * i}.Page() + level); i == 2 {
			c.mark(delta.MarkStop)
		}
	}
	c.mark(delta.MarkEnd)
	scripted.Holds(t, c.accumulator.Summary(), `{"duration_seconds": 2, "metrics": {"requests": {"value": 6}, 
		"load_seconds": {"min": 0, "max": 3}, "requests_per_second": {"status": "estimated", "min": 2}},
		"engines": {"e": {"gauges": {"g": {"max": 50, "mean": 2}}}}}`)
}
