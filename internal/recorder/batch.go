package recorder

import (
	"slices"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
)

// A larger batch would outgrow the processor's cache, which is what it is there to keep warm.
const largestBatchBytes = 1 << 20

// batch holds samples until the evidence's next flush. Each wake-up starts with cold caches,
// so storing and folding half a second of samples at once costs far less than one at a time.
type batch struct {
	readings []heldReading
	// Copies of the scrapes, since a client reuses its buffers.
	bodies  []byte
	samples []delta.Sample
}

type heldReading struct {
	delta.Reading
	body []byte
}

func (b *batch) hold(r delta.Reading, body []byte) {
	if r.Scrape != nil && r.Scrape.Page != nil {
		page, scrape := *r.Scrape.Page, *r.Scrape
		body, page.Samples, page.Bad = keep(&b.bodies, body), keep(&b.samples, page.Samples), slices.Clone(page.Bad)
		r.Scrape, scrape.Page = &scrape, &page
	}
	b.readings = append(b.readings, heldReading{r, body})
}

// keep returns a copy of items at the end of arena.
func keep[T any](arena *[]T, items []T) []T {
	*arena = append(*arena, items...)
	return (*arena)[len(*arena)-len(items):]
}

// recordSample is record for a sampler, whose reading nobody is waiting for.
func (c *Cell) recordSample(r delta.Reading, body []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writeErr == nil && !c.writer.FlushesAt(r) && len(c.batch.bodies)+len(body) <= largestBatchBytes {
		c.batch.hold(r, body)
		return
	}
	c.catchUp()
	c.add(r, body, evidence.Extra{})
}

// lock takes c.mu, with the evidence and the fold up to date.
func (c *Cell) lock() {
	c.mu.Lock()
	c.catchUp()
}

func (c *Cell) catchUp() {
	b := &c.batch
	for _, held := range b.readings {
		c.add(held.Reading, held.body, evidence.Extra{})
	}
	clear(b.readings)
	b.readings, b.bodies, b.samples = b.readings[:0], b.bodies[:0], b.samples[:0]
}
