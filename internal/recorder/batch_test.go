package recorder

import (
	"fmt"
	"testing"

	"cellmeter/delta"
	"cellmeter/scrape"
)

func TestBatchOutlivesTheBuffersThatAClientReuses(t *testing.T) {
	var parser scrape.Parser
	var held batch
	var body []byte
	const text, scrapes = "x_total %d\nbad%[1]d line\n", 40
	for i := range scrapes {
		body = fmt.Appendf(body[:0], text, i)
		page, err := parser.Parse(body)
		if err != nil {
			t.Fatal(err)
		}
		held.hold(delta.Reading{Scrape: &delta.Scrape{Page: page}}, body)
	}
	for i := range scrapes {
		r := held.readings[i]
		page := r.Scrape.Page
		if string(r.body) != fmt.Sprintf(text, i) || len(page.Samples) != 1 || page.Samples[0].Value.Float64() != float64(i) || page.Bad[0].Text != fmt.Sprintf("bad%d line", i) {
			t.Errorf("scrape %d became %q, %+v", i, r.body, page)
		}
	}
}
