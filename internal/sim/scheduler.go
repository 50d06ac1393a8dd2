package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	slots                = 4
	poolTokens           = 4096
	prefillTokensPerStep = 256
)

type request struct {
	prompt    []string
	maxTokens int
	done      chan struct{}

	prefilled, generated          int
	arrived, admitted, firstToken time.Time
}

func newRequest(prompt []string, maxTokens int) (*request, error) {
	if len(prompt) == 0 || maxTokens < 1 {
		return nil, errors.New("a request needs a prompt and a max_tokens of 1 or more")
	}
	if maxTokens > poolTokens-len(prompt) {
		return nil, fmt.Errorf("the prompt and max_tokens exceed the context of %d tokens", poolTokens)
	}
	return &request{prompt: prompt, maxTokens: maxTokens, done: make(chan struct{}), arrived: time.Now()}, nil
}

// kvTokens is what the request takes from the pool while it runs.
func (r *request) kvTokens() int { return len(r.prompt) + r.generated }

// scheduler batches requests first come, first served. A preempted request is swapped out and
// resumes where it stopped, so no token is computed or counted twice.
type scheduler struct {
	running, waiting []*request // oldest first
	cache            cache

	admitted, completed, cancelled, preemptions  int
	promptTokens, prefillTokens, generatedTokens int

	queueTime, prefillTime, decodeTime, timeToFirstToken, latency histogram
}

func (s *scheduler) inFlight() int { return len(s.running) + len(s.waiting) }

// spareTokens is the part of the pool that no request holds. Cached prompts borrow from it.
func (s *scheduler) spareTokens() int {
	spare := poolTokens
	for _, r := range s.running {
		spare -= r.kvTokens()
	}
	return spare
}

func (s *scheduler) submit(r *request) {
	s.waiting = append(s.waiting, r)
	s.schedule()
}

func (s *scheduler) cancel(r *request) {
	before := s.inFlight()
	isCancelled := func(other *request) bool { return other == r }
	s.running = slices.DeleteFunc(s.running, isCancelled)
	s.waiting = slices.DeleteFunc(s.waiting, isCancelled)
	s.cancelled += before - s.inFlight()
	s.schedule()
}

// step runs one batch: a chunk of prefill or one new token for each running request.
func (s *scheduler) step() {
	for s.spareTokens() < len(s.running) {
		s.preemptNewest()
	}
	s.running = slices.DeleteFunc(s.running, s.advance)
	s.schedule()
}

func (s *scheduler) preemptNewest() {
	newest := len(s.running) - 1
	s.waiting = slices.Insert(s.waiting, 0, s.running[newest])
	s.running = s.running[:newest]
	s.preemptions++
}

// schedule starts waiting requests while there is a slot, and room for the next step's tokens.
func (s *scheduler) schedule() {
	for len(s.waiting) > 0 && len(s.running) < slots && s.waiting[0].kvTokens()+len(s.running) < s.spareTokens() {
		r := s.waiting[0]
		s.waiting, s.running = s.waiting[1:], append(s.running, r)
		if r.admitted.IsZero() {
			r.admitted, r.prefilled = time.Now(), s.cache.lookUp(r.prompt)
			s.admitted++
			s.promptTokens += len(r.prompt)
		}
	}
	s.cache.shrinkTo(s.spareTokens())
}

func (s *scheduler) advance(r *request) (finished bool) {
	if chunk := min(len(r.prompt)-r.prefilled, prefillTokensPerStep); chunk > 0 {
		r.prefilled += chunk
		s.prefillTokens += chunk
		return false
	}
	r.generated++
	s.generatedTokens++
	if r.generated == 1 {
		r.firstToken = time.Now()
		s.timeToFirstToken.observe(r.firstToken.Sub(r.arrived))
	}
	if r.generated < r.maxTokens {
		return false
	}
	s.finish(r)
	return true
}

func (s *scheduler) finish(r *request) {
	now := time.Now()
	s.completed++
	s.queueTime.observe(r.admitted.Sub(r.arrived))
	s.prefillTime.observe(r.firstToken.Sub(r.admitted))
	s.decodeTime.observe(now.Sub(r.firstToken))
	s.latency.observe(now.Sub(r.arrived))
	s.cache.keep(r.prompt)
	close(r.done)
}
