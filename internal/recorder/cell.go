package recorder

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"cellmeter/delta"
	"cellmeter/gpu"
	"cellmeter/host"
	"cellmeter/internal/evidence"
	"cellmeter/internal/timeline"
)

// Cell is a cell being recorded.
type Cell struct {
	sources
	options   Options
	clock     clock
	began     time.Time // on the wall clock
	startedAt time.Time
	rounds    rounds

	mu          sync.Mutex // orders readings, so that a replay folds them as they were folded live
	batch       batch
	accumulator *delta.Accumulator
	timeline    *timeline.Fold // nil in a cell that was paused
	writer      *evidence.Writer
	writeErr    error
	commitErr   error
	stopped     bool // the end mark is recorded, and nothing may follow it

	committing sync.Mutex

	marking sync.Mutex // one mark or ending at a time
	phase   string     // the current one
	resumed bool       // another process began the cell
	ended   bool

	gpuMu, hostMu, logMu sync.Mutex
	gpuReadAt            time.Time
	// The samplers, which are nil unless the cell samples.
	scraping, sampling, committer *samplers
}

// record stores and folds a reading. After a failure to store, the cell goes on in memory.
func (c *Cell) record(r delta.Reading, body []byte) { c.recordWith(r, body, evidence.Extra{}) }

func (c *Cell) recordWith(r delta.Reading, body []byte, extra evidence.Extra) {
	c.lock()
	defer c.mu.Unlock()
	c.add(r, body, extra)
}

func (c *Cell) add(r delta.Reading, body []byte, extra evidence.Extra) {
	if c.stopped {
		return
	}
	if c.see(r); c.writeErr == nil {
		c.writeErr = c.writer.WriteWith(r, body, extra)
	}
	if err := c.fold(r); err != nil {
		panic(fmt.Sprintf("a reading from the cell's own sources was refused: %v", err))
	}
}

func (c *Cell) startFolding(setup delta.Setup) {
	c.accumulator = delta.NewAccumulator(setup)
	c.timeline = timeline.NewFold(setup, c.accumulator.Levels)
}

func (c *Cell) fold(r delta.Reading) error {
	err := c.accumulator.Add(r)
	if err == nil && c.timeline != nil {
		c.timeline.Add(r)
	}
	return err
}

// see notes the cell's first and last marks.
func (c *Cell) see(r delta.Reading) {
	if r.Mark != nil && r.Mark.Kind == delta.MarkStart {
		c.startedAt = time.Unix(0, r.UnixNano).UTC()
	}
	c.stopped = c.stopped || r.Mark != nil && r.Mark.Kind == delta.MarkEnd
}

func (c *Cell) recordScrapes() {
	for _, e := range c.engines {
		c.record(e.reading, e.Body)
	}
}

func (c *Cell) recordGPU(depth gpu.Depth) {
	c.gpuMu.Lock()
	defer c.gpuMu.Unlock()
	c.readGPU(depth)
}

func (c *Cell) readGPU(depth gpu.Depth) {
	c.gpuReadAt = time.Now()
	r := c.clock.span(c.gpuReadAt, 0)
	if r.GPU = c.gpu.Read(depth); r.GPU != nil {
		c.clock.done(&r)
		c.recordSample(r, nil)
	}
}

func (c *Cell) recordHost(depth host.Depth) {
	c.hostMu.Lock()
	defer c.hostMu.Unlock()
	c.readHost(depth)
}

func (c *Cell) readHost(depth host.Depth) {
	r := c.clock.stamp()
	if r.Host = c.host.Read(depth); r.Host != nil {
		c.clock.done(&r)
		c.recordSample(r, nil)
	}
}

func (c *Cell) recordLogs(ctx context.Context, final bool) {
	c.logMu.Lock()
	defer c.logMu.Unlock()
	for _, e := range c.engines {
		if e.log.polled() || e.log != nil && final {
			if r, useful := e.log.read(ctx, c.clock, final); useful || c.shared != nil && e.log.overdue(r.At) {
				c.recordLog(e.log, r)
			}
		}
	}
}

func (c *Cell) recordLog(l *engineLog, r delta.Reading) {
	var extra evidence.Extra
	if c.shared != nil {
		extra.Cursor, l.storedAt, l.moved = new(l.place()), r.At, false
	}
	c.recordWith(r, nil, extra)
}

// markWithSnapshot records a mark straight after a full reading of the GPUs and
// the host, so that no lesser sample comes between them.
func (c *Cell) markWithSnapshot(mark delta.Mark, depth gpu.Depth, note json.RawMessage) {
	c.gpuMu.Lock()
	defer c.gpuMu.Unlock()
	c.readGPU(depth)
	c.hostMu.Lock()
	defer c.hostMu.Unlock()
	c.readHost(host.Snapshot)
	r := c.clock.stamp()
	r.Mark = &mark
	c.recordWith(r, nil, noted(note))
}

// Progress returns the state of the engines in their latest scrapes. Any goroutine may call it.
func (c *Cell) Progress() delta.Progress {
	c.lock()
	defer c.mu.Unlock()
	return c.accumulator.Progress()
}

// Close lets go of the sources and the folder. It follows End or Pause.
func (c *Cell) Close() {
	c.scraping.stop(0)
	c.sampling.stop(0)
	c.committer.stop(0)
	c.closeSources()
	c.lock()
	defer c.mu.Unlock()
	if c.stopped = true; c.writer != nil {
		c.writer.Close()
	}
}

// Discard removes a cell whose work never started. Close must still be called.
func (c *Cell) Discard() {
	c.scraping.stop(0)
	c.sampling.stop(0)
	c.committer.stop(0)
	c.lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.writer.Discard()
}

func (c *Cell) onWait(what string) {
	if c.options.OnWait != nil {
		c.options.OnWait(what)
	}
}

// sleep waits for d, and reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
