package delta_test

import (
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

func TestProfileWithAPatternOrStepAtTheEdgeIsUsableOrRefused(t *testing.T) {
	wantUsableOrRefused(t, smallProfile+"steps: {own_x: .nan}")
	wantUsableOrRefused(t, smallProfile+`roles: {running: [{name: own_x, where: {a: '\Qb'}}]}`)
}

func TestUsersGenericProfileComesBeforeTheBuiltinOne(t *testing.T) {
	profile, err := delta.ParseProfile([]byte("kind: generic\nroles: {requests: [{name: done_total}]}"))
	if err != nil {
		t.Fatal(err)
	}
	summary := newScrapeCell(t, delta.Setup{Profiles: []delta.Profile{profile}}).end("done_total 1\n", "done_total 4\n")
	scripted.Holds(t, summary, metricIs("requests", `{"status": "measured", "value": 3}`))
}

func TestPagesThatChangeShape(t *testing.T) {
	runScrapeCases(t, []scrapeCase{
		{"an engine shows its names on a page of the same length", []string{"a 1\n", "vllm:generation_tokens_total 5\n"}, "", `{"kind": "vllm"}`},
		{"a sample runs into its TYPE line", []string{"up 1\n# TYPE x_total counterx_total 1000\n", "up 1\nx_total 1004\n"}, "bad_lines",
			`{"native_counter_deltas": {"x_total": 0}, "inexact": {"x_total": {"min": 0}}}`},
	})
}
