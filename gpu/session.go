package gpu

import (
	"errors"
	"fmt"
	"time"

	"cellmeter/delta"
)

// driver is a started NVML. Any of its methods, and of its devices', may hang.
type driver interface {
	describe() (version string, cards int, err error)
	// openCard returns the card, or its slices when MIG divides it.
	openCard(index int) ([]device, error)
	shutdown()
}

type device interface {
	describe() delta.GPUDevice // makes no driver call
	sample(Depth) delta.GPUSample
	processes() ([]delta.GPUProcess, error)
	// watch starts collecting XID errors, and returns what cannot be seen on this device.
	watch() (blindSpots []string)
}

// errDenied marks a card that is hidden from this process, as in a container, and not broken.
var errDenied = errors.New("no permission")

// Without persistence mode the driver wakes each card first, which takes seconds.
const startPatience = 5

// session is one use of the driver, from its start to its shutdown.
type session struct {
	calls   calls
	driver  driver // written by a call, so only safe to read once that has returned
	version string
}

// card is a physical GPU as it was found.
type card struct {
	index   int
	devices []device
	err     error
}

func (c card) problem() string { return fmt.Sprintf("GPU %d could not be opened: %v", c.index, c.err) }

// start starts the driver and opens every card. The session needs closing even after an error.
func (s *session) start(o Options) ([]card, error) {
	type census struct {
		version string
		cards   int
	}
	patience := startPatience * o.timeout()
	started := askOnce(&s.calls, 1, patience, func(int) (c census, err error) {
		if s.driver, err = startDriver(o.LibraryPath); err == nil {
			c.version, c.cards, err = s.driver.describe()
		}
		return c, err
	})[0]
	if started.err != nil {
		return nil, started.err
	}
	if started.value.cards == 0 {
		return nil, errors.New("the NVIDIA driver reports no GPU")
	}
	s.version = started.value.version
	cards := make([]card, started.value.cards)
	for i, opened := range askOnce(&s.calls, len(cards), patience, s.driver.openCard) {
		cards[i] = card{i, opened.value, opened.err}
	}
	return cards, nil
}

// close shuts the driver down once no call is inside it. With a call hung, that is left to the background.
func (s *session) close(timeout time.Duration) {
	hung := s.calls.inFlight.Load() > 0
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.calls.Wait()
		if s.driver != nil {
			s.driver.shutdown()
		}
	}()
	if !hung {
		select {
		case <-done:
		case <-time.After(timeout):
		}
	}
}

// absentDevice stands for a device that an earlier process monitored and this one cannot find.
type absentDevice struct {
	info delta.GPUDevice
	why  error
}

func (d absentDevice) describe() delta.GPUDevice              { return d.info }
func (d absentDevice) sample(Depth) delta.GPUSample           { return delta.GPUSample{Error: d.why.Error()} }
func (d absentDevice) processes() ([]delta.GPUProcess, error) { return nil, d.why }
func (d absentDevice) watch() []string                        { return nil }
