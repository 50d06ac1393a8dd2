package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// Workload is a closed loop of clients that ask questions about a set of documents.
// Questions about one document share a prefix.
type Workload struct {
	Name            string // workloads with different names share no prefix
	Clients         int
	RequestsEach    int // a refused request is not sent again
	Documents       int
	PromptTokens    int // of which the last eighth is the question
	GeneratedTokens int
}

var (
	// Calm leaves slots and KV room to spare. It takes about 1.5 s.
	Calm = Workload{Name: "calm", Clients: 2, RequestsEach: 8, Documents: 4, PromptTokens: 512, GeneratedTokens: 44}
	// Overloaded is one burst that overfills the gate, with requests that fit the KV pool
	// when they start and outgrow it. It takes about 2 s.
	Overloaded = Workload{Name: "overloaded", Clients: 24, RequestsEach: 1, Documents: 6, PromptTokens: 984, GeneratedTokens: 100}
)

// Totals is what the clients saw. The first three cover completed requests only.
type Totals struct {
	Requests, InputTokens, GeneratedTokens, RefusedRequests int64
}

func (t *Totals) add(other Totals) {
	t.Requests += other.Requests
	t.InputTokens += other.InputTokens
	t.GeneratedTokens += other.GeneratedTokens
	t.RefusedRequests += other.RefusedRequests
}

// Run sends the workload to the engine at url. A refusal is a result, not an error.
func (w Workload) Run(ctx context.Context, url string) (Totals, error) {
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	var (
		clients sync.WaitGroup
		mu      sync.Mutex
		totals  Totals
		failure error
	)
	for c := range w.Clients {
		clients.Go(func() {
			for turn := range w.RequestsEach {
				seen, err := complete(ctx, client, url, w.request(c, turn))
				mu.Lock()
				totals.add(seen)
				failure = cmp.Or(failure, err)
				mu.Unlock()
				if err != nil {
					return
				}
			}
		})
	}
	clients.Wait()
	return totals, failure
}

// request stays with a document for two turns, so that some prefixes are still in the KV pool
// and others have moved to the host when they are next needed.
func (w Workload) request(client, turn int) completionRequest {
	document := (turn/2*w.Clients + client) % w.Documents
	question := w.PromptTokens / 8
	return completionRequest{
		Prompt: strings.Repeat(fmt.Sprintf("%s-document-%d ", w.Name, document), w.PromptTokens-question) +
			strings.Repeat(fmt.Sprintf("question-%d-%d ", client, turn), question),
		MaxTokens: w.GeneratedTokens,
	}
}

func complete(ctx context.Context, client *http.Client, url string, ask completionRequest) (Totals, error) {
	body, err := json.Marshal(ask)
	if err != nil {
		return Totals{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/completions", bytes.NewReader(body))
	if err != nil {
		return Totals{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return Totals{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusTooManyRequests {
		return Totals{RefusedRequests: 1}, nil
	}
	if resp.StatusCode != http.StatusOK {
		return Totals{}, fmt.Errorf("%s answered %s", req.URL, resp.Status)
	}
	var reply completionReply
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		return Totals{}, fmt.Errorf("read the reply of %s: %w", req.URL, err)
	}
	return Totals{Requests: 1, InputTokens: int64(reply.Usage.PromptTokens), GeneratedTokens: int64(reply.Usage.CompletionTokens)}, nil
}
