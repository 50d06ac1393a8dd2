package recorder

import (
	"strings"
	"sync"
	"time"

	"cellmeter/delta"
	"cellmeter/gpu"
)

// How long connections and the GPU driver are held, unused, after the last cell.
const linger = time.Minute

// Shared is what the cells of one process have in common: one scrape of each engine
// and one sample of each set of GPUs for all, and what makes the next begin cheap.
// A nil Shared is that of a cell on its own.
type Shared struct {
	grid clock // on which all cells sample, so that their ticks coincide

	costly sync.Mutex

	mu    sync.Mutex
	feeds map[route]*sharedFeed
	gpus  map[string]*gpuSample // by the devices' UUIDs
	// The last cell's monitor keeps the driver started, which can take seconds.
	parked *gpu.Monitor
	idle   *time.Timer
}

type sharedFeed struct {
	*feed
	users int
}

// NewShared returns a Shared that has touched nothing yet.
func NewShared() *Shared {
	return &Shared{grid: clock{time.Now()}, feeds: map[route]*sharedFeed{}, gpus: map[string]*gpuSample{}}
}

// feed also reports whether it is new. It must be released.
func (s *Shared) feed(r route) (_ *feed, isNew bool, err error) {
	if s == nil {
		f, err := newFeed(r, false)
		return f, true, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if isNew = s.feeds[r] == nil; isNew {
		f, err := newFeed(r, true)
		if err != nil {
			return nil, false, err
		}
		s.feeds[r] = &sharedFeed{feed: f}
	}
	s.feeds[r].users++
	return s.feeds[r].feed, isNew, nil
}

func (s *Shared) release(f *feed) {
	if s == nil {
		f.client.Close()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feeds[f.route].users--
	if s.idle == nil {
		s.idle = time.AfterFunc(linger, func() { s.rest(false) })
	}
	s.idle.Reset(linger)
}

func (s *Shared) park(monitor *gpu.Monitor) {
	if s != nil {
		s.mu.Lock()
		monitor, s.parked = s.parked, monitor
		s.mu.Unlock()
	}
	if monitor != nil {
		monitor.Close()
	}
}

// oneAtATime keeps cells from doing a job that takes much memory all at once.
func (s *Shared) oneAtATime(job func()) {
	if s != nil {
		s.costly.Lock()
		defer s.costly.Unlock()
	}
	job()
}

// Forget lets go of all that no open cell uses.
func (s *Shared) Forget() { s.rest(true) }

func (s *Shared) rest(forget bool) {
	s.park(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	for r, f := range s.feeds {
		if f.users > 0 {
			continue
		}
		if f.client.Close(); forget {
			delete(s.feeds, r)
		}
	}
}

// gpuSample is the latest sample of memory from one set of devices.
type gpuSample struct {
	mu      sync.Mutex
	reading *delta.GPUReading
	began   time.Time
	took    time.Duration
}

func (s *Shared) gpuSample(devices []delta.GPUDevice) *gpuSample {
	if s == nil {
		return &gpuSample{}
	}
	var key strings.Builder
	for _, device := range devices {
		key.WriteString(device.UUID + " ")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gpus[key.String()] == nil {
		s.gpus[key.String()] = &gpuSample{}
	}
	return s.gpus[key.String()]
}

// sampleGPU records the devices' memory, as another cell read it if that was within this tick.
func (c *Cell) sampleGPU(latest *gpuSample) {
	asked := time.Now()
	c.gpuMu.Lock()
	defer c.gpuMu.Unlock()
	latest.mu.Lock()
	if !latest.began.After(c.gpuReadAt) || asked.Sub(latest.began) > c.options.HostInterval/2 {
		latest.began = time.Now()
		latest.reading = c.gpu.Read(gpu.Memory)
		latest.took = time.Since(latest.began)
	}
	r := c.clock.span(latest.began, latest.took)
	r.GPU, c.gpuReadAt = latest.reading, latest.began
	latest.mu.Unlock()
	c.recordSample(r, nil)
}
