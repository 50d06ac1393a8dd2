// Package sim is the simulated engine behind the demo: a small model of an LLM server's slots,
// queue, KV pool and caches, behind real HTTP. It runs no language model, and a token is a word.
package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	gateCapacity = 16 // requests running or waiting; one more is refused
	stepTime     = 4 * time.Millisecond
	maxBodyBytes = 1 << 20
	modelName    = "simulated"
)

// Engine is a running simulated engine.
type Engine struct {
	url     string
	started time.Time
	server  *http.Server
	stop    context.CancelFunc
	stopped sync.WaitGroup

	mu           sync.Mutex
	scheduler    scheduler
	httpRequests int
}

// Start serves /v1/completions and /metrics on a free loopback port.
func Start() (*Engine, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the simulated engine: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &Engine{url: "http://" + listener.Addr().String(), started: time.Now(), stop: stop}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/completions", e.serveCompletion)
	mux.HandleFunc("GET /metrics", e.serveMetrics)
	e.server = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Server", "cellmeter simulated engine")
		mux.ServeHTTP(w, r)
	})}
	e.stopped.Go(func() { _ = e.server.Serve(listener) })
	e.stopped.Go(func() { e.keepStepping(ctx) })
	return e, nil
}

// URL returns the engine's address, such as http://127.0.0.1:41873.
func (e *Engine) URL() string { return e.url }

// Close stops the engine and drops its connections.
func (e *Engine) Close() {
	e.stop()
	e.server.Close()
	e.stopped.Wait()
}

// keepStepping drops the ticks that it misses, so a busy machine slows the model along with its clients.
func (e *Engine) keepStepping(ctx context.Context) {
	ticker := time.NewTicker(stepTime)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			e.mu.Lock()
			e.scheduler.step()
			e.mu.Unlock()
		}
	}
}

type completionRequest struct {
	Prompt    string `json:"prompt"`
	MaxTokens int    `json:"max_tokens"`
}

type completionReply struct {
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   usage    `json:"usage"`
}

type choice struct {
	Text         string `json:"text"`
	FinishReason string `json:"finish_reason"`
}

type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
}

func (e *Engine) serveCompletion(w http.ResponseWriter, r *http.Request) {
	req, err := readRequest(w, r)
	if !e.passGate(req) {
		replyError(w, http.StatusTooManyRequests, fmt.Errorf("%d requests are already in flight", gateCapacity))
		return
	}
	if err != nil {
		replyError(w, http.StatusBadRequest, err)
		return
	}
	select {
	case <-req.done:
		replyJSON(w, http.StatusOK, completionReply{
			Model:   modelName,
			Choices: []choice{{Text: strings.Repeat(" simulated", req.generated), FinishReason: "length"}},
			Usage:   usage{PromptTokens: len(req.prompt), CompletionTokens: req.generated},
		})
	case <-r.Context().Done():
		e.mu.Lock()
		defer e.mu.Unlock()
		e.scheduler.cancel(req)
	}
}

// passGate counts and submits req, which is nil when invalid. As on FLARE, a refusal moves no counter.
func (e *Engine) passGate(req *request) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.scheduler.inFlight() == gateCapacity {
		return false
	}
	e.httpRequests++
	if req != nil {
		e.scheduler.submit(req)
	}
	return true
}

func readRequest(w http.ResponseWriter, r *http.Request) (*request, error) {
	var body completionRequest
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&body); err != nil {
		return nil, fmt.Errorf("the body is not a completion request: %w", err)
	}
	return newRequest(strings.Fields(body.Prompt), body.MaxTokens)
}

func replyError(w http.ResponseWriter, status int, cause error) {
	replyJSON(w, status, map[string]map[string]string{"error": {"message": "simulated engine: " + cause.Error()}})
}

func replyJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
}
