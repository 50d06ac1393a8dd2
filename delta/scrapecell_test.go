package delta_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

const failedScrape = "(failed)"

// scrapeCell folds pages of text, in rounds one second apart.
type scrapeCell struct {
	t           testing.TB
	accumulator *delta.Accumulator
	engines     []string
	parsers     []scrape.Parser
	rounds      int
	startHeader string
}

// newScrapeCell has one engine, named e, unless the setup lists others.
func newScrapeCell(t testing.TB, setup delta.Setup) *scrapeCell {
	if setup.Profiles = append(setup.Profiles, delta.BuiltinProfiles()...); setup.Engines == nil {
		setup.Engines = []delta.EngineSetup{{Name: "e"}}
	}
	c := &scrapeCell{t: t, accumulator: delta.NewAccumulator(setup), parsers: make([]scrape.Parser, len(setup.Engines))}
	for _, e := range setup.Engines {
		c.engines = append(c.engines, e.Name)
	}
	return c
}

func (c *scrapeCell) add(r delta.Reading) {
	c.t.Helper()
	r.At = time.Duration(max(c.rounds-1, 0)) * time.Second
	if err := c.accumulator.Add(r); err != nil {
		c.t.Fatal(err)
	}
}

func (c *scrapeCell) mark(kind delta.MarkKind) { c.add(delta.Reading{Mark: &delta.Mark{Kind: kind}}) }

// round takes a page for each engine.
func (c *scrapeCell) round(pages ...string) {
	c.t.Helper()
	c.rounds++
	for i, text := range pages {
		s := &delta.Scrape{Engine: c.engines[i], Round: c.rounds, StartHeader: c.startHeader}
		var err error
		if text == failedScrape {
			s.Error = "no answer"
		} else if s.Page, err = c.parsers[i].Parse([]byte(text)); err != nil {
			c.t.Fatal(err)
		}
		c.add(delta.Reading{Scrape: s})
	}
	if c.rounds == 1 {
		c.mark(delta.MarkStart)
	}
}

// end takes more pages of a single engine, and ends the cell.
func (c *scrapeCell) end(pages ...string) delta.Summary {
	c.t.Helper()
	for _, page := range pages {
		c.round(page)
	}
	c.mark(delta.MarkStop)
	c.mark(delta.MarkEnd)
	return c.accumulator.Summary()
}

// pagesOf fills the template with each list of comma-separated values. A line with the value "absent" is left out.
func pagesOf(template string, scrapes ...string) (pages []string) {
	for _, values := range scrapes {
		page := template
		for value := range strings.SplitSeq(values, ",") {
			page = strings.Replace(page, "$", value, 1)
		}
		lines := slices.DeleteFunc(strings.Split(page, "\n"), func(line string) bool { return strings.HasSuffix(line, "absent") })
		pages = append(pages, strings.Join(lines, "\n")+"\nunrelated 1\n")
	}
	return pages
}

// scrapeCase is successive pages of one engine, its exact finding codes, and JSON that its part of the summary holds.
type scrapeCase struct {
	name  string
	pages []string
	codes string
	want  string
}

func runScrapeCases(t *testing.T, cases []scrapeCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			summary := newScrapeCell(t, delta.Setup{}).end(c.pages...)
			wantCodes(t, summary, c.codes)
			scripted.Holds(t, summary.Engines["e"], c.want)
		})
	}
}

// wantCodes checks the findings, and that the cell is valid exactly when none of them forbids it.
func wantCodes(t *testing.T, s delta.Summary, want string) {
	t.Helper()
	var codes []string
	valid := true
	for _, f := range s.Findings {
		codes = append(codes, string(f.Code))
		valid = valid && !slices.Contains(strings.Fields("restart engine_lost busy_at_begin unsettled mismatch duplicate_engine interrupted"), string(f.Code))
	}
	if strings.Join(slices.Compact(codes), " ") != want || s.Valid != valid {
		t.Errorf("valid is %t with findings %+v, want %q", s.Valid, s.Findings, want)
	}
}

func exactly(key string, gain any) string {
	return fmt.Sprintf(`{"native_counter_deltas": {%q: %v}, "inexact": {}}`, key, gain)
}

// atLeast is a lower bound on the counter of counterPage.
func atLeast(gain int) string {
	return fmt.Sprintf(`{"native_counter_deltas": {"x_total": %[1]d}, "inexact": {"x_total": {"min": %[1]d, "max": null}}}`, gain)
}

func vllmPages(states ...scripted.VLLM) (pages []string) {
	for _, state := range states {
		pages = append(pages, state.Page())
	}
	return pages
}
