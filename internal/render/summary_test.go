package render_test

import (
	"regexp"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/render"
	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

func summarised(t *testing.T, pages ...string) *delta.Summary {
	accumulator := delta.NewAccumulator(delta.Setup{Cell: "c", Engines: []delta.EngineSetup{{Name: "e"}}, Profiles: delta.BuiltinProfiles()})
	for _, text := range pages {
		page, err := new(scrape.Parser).Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		_ = accumulator.Add(delta.Reading{Scrape: &delta.Scrape{Engine: "e", Page: page}}) // the engine is in the setup
	}
	_ = accumulator.Add(delta.Reading{Mark: &delta.Mark{Kind: delta.MarkEnd}})
	return new(accumulator.Summary())
}

func TestSummaryFitsAScreenAndNeverShowsABoundAsExact(t *testing.T) {
	idle := scripted.VLLM{}.Page()
	for name, c := range map[string]struct{ before, after, pattern string }{
		"status, then tokens, caches, memory and findings": {idle, scripted.VLLM{Input: 204800, Preemptions: 41}.Page(),
			`(?s)^c: valid[^\n]*\nPreemptions +41\nRefusals +0\nOOM .*204,800 input.*KV cache.*GPU memory.*Host memory.*\npreempted `},
		"unknown, and why": {"llamacpp:x 0\n", "llamacpp:x 0\n", `Preemptions +unknown: \w.*\nRefusals +unknown: \w.*\nOOM +unknown: \w`},
		"two bounds":       {idle, scripted.VLLM{ServerErrors: 3}.Page(), `Refusals +0 to 3: \w`},
		"a lower bound":    {scripted.VLLM{Preemptions: 9}.Page(), scripted.VLLM{Preemptions: 2}.Page(), `NOT VALID.*\nPreemptions +at least 2`},
		"a bound of 0":     {scripted.VLLM{Requests: 9}.Page(), idle, `Preemptions +unknown`},
		"unknown parts":    {"llamacpp:prompt_tokens_total 1.00024e+06\n", "llamacpp:prompt_tokens_total 1.00025e+06\n", `Tokens +0 to 20 prefill\n`},
		"no profile":       {"x_total 0\n", "x_total 9007199254740993\n", `x_total 9,007,199,254,740,993`},
	} {
		if text := render.Summary(summarised(t, c.before, c.after), "", render.Screen{}); !regexp.MustCompile(c.pattern).MatchString(text) || strings.Count(text, "\n") > 24 {
			t.Errorf("%s: want one screen that matches %s:\n%s", name, c.pattern, text)
		}
	}
}

func TestStatusAndEveryFindingCodeStayOnASmallScreen(t *testing.T) {
	s := summarised(t, scripted.VLLM{}.Page(), scripted.VLLM{Input: 204800, Preemptions: 41, Queue: []float64{1}}.Page())
	for _, code := range delta.Codes() {
		s.Findings = append(s.Findings, delta.Finding{Code: code, Message: strings.Repeat("seen ", 15) + "here. " + strings.Repeat("advice ", 15)})
		text := render.Summary(s, "cells/c", render.Screen{Columns: 80, Lines: 24})
		if strings.Count(text, "\n") > 23 || regexp.MustCompile(`.{81}`).MatchString(text) {
			t.Fatalf("it does not fit:\n%s", text)
		}
		if !regexp.MustCompile(`(?s)^c: .*Preemptions +41.*204,800.*Host memory.*` + string(code) + `.*cells/c\n$`).MatchString(text) {
			t.Fatalf("it lost too much, with %s:\n%s", code, text)
		}
	}
	if text := render.Summary(s, "", render.Screen{}); strings.Count(text, "advice") != 15*len(delta.Codes()) {
		t.Errorf("a log got a shortened summary:\n%s", text)
	}
}
