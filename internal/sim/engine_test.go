package sim

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

func start(t *testing.T) *Engine {
	t.Helper()
	t.Parallel()
	e, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func call(t *testing.T, method, url, body string) (status int, reply string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(resp.Header.Get("Server"), "simulated") {
		t.Errorf("the Server header of %s does not say simulated", url)
	}
	return resp.StatusCode, string(text)
}

// scrape returns a reader of one scrape's series, named without their prefix.
func scrape(t *testing.T, e *Engine) func(series string) int64 {
	t.Helper()
	_, text := call(t, http.MethodGet, e.URL()+"/metrics", "")
	if families := strings.Count(text, "# TYPE "); strings.Count(text, " Simulated: ") != families {
		t.Errorf("not all of the %d families are marked as simulated", families)
	}
	return func(series string) int64 {
		t.Helper()
		_, rest, _ := strings.Cut(text, "\nflare_"+series+" ")
		value, _, _ := strings.Cut(rest, "\n")
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			t.Fatalf("%s: %v", series, err)
		}
		return n
	}
}

func runAndReconcile(t *testing.T, w Workload) (Totals, func(string) int64) {
	t.Helper()
	e := start(t)
	totals, err := w.Run(t.Context(), e.URL())
	if err != nil {
		t.Fatal(err)
	}
	if sent := int64(w.Clients * w.RequestsEach); totals.Requests+totals.RefusedRequests != sent {
		t.Errorf("%+v does not account for %d requests", totals, sent)
	}
	read := scrape(t, e)
	for series, want := range map[string]int64{
		`http_requests_total{api="completions"}`: totals.Requests,
		"requests_admitted_total":                totals.Requests,
		"requests_completed_total":               totals.Requests,
		"request_queue_time_seconds_count":       totals.Requests,
		"prompt_tokens_total":                    totals.InputTokens,
		"prefill_tokens_total":                   totals.InputTokens - read("cache_reused_tokens_total") - read("host_cache_reused_tokens_total"),
		"generated_tokens_total":                 totals.GeneratedTokens,
		"http_inflight_requests":                 0,
	} {
		if got := read(series); got != want {
			t.Errorf("%s = %d, want %d", series, got, want)
		}
	}
	return totals, read
}

func TestCalmUsesBothCachesWithoutTrouble(t *testing.T) {
	totals, read := runAndReconcile(t, Calm)
	if totals.RefusedRequests != 0 || read("preemptions_total") != 0 {
		t.Errorf("%d refusals and %d preemptions, want none", totals.RefusedRequests, read("preemptions_total"))
	}
	if read("cache_hits_total") == 0 || read("host_cache_hits_total") == 0 {
		t.Errorf("%d pool hits and %d host hits, want some of each", read("cache_hits_total"), read("host_cache_hits_total"))
	}
}

func TestOverloadedQueuesPreemptsAndRefuses(t *testing.T) {
	totals, read := runAndReconcile(t, Overloaded)
	queued := totals.Requests - read(`request_queue_time_seconds_bucket{le="0.1"}`)
	if queued == 0 || read("preemptions_total") == 0 || totals.RefusedRequests == 0 {
		t.Errorf("%d queued, %d preempted, %d refused; want some of each", queued, read("preemptions_total"), totals.RefusedRequests)
	}
}

func TestRepliesSayThatTheyAreSimulated(t *testing.T) {
	e := start(t)
	for _, c := range []struct {
		body   string
		status int
		want   string
	}{
		{`{"prompt":"a b c","max_tokens":2}`, 200, `"prompt_tokens":3,"completion_tokens":2`},
		{`{"prompt":"a b c","max_tokens":4094}`, 400, "exceed the context"},
		{`{"prompt":" ","max_tokens":2}`, 400, "needs a prompt"},
		{`<html>`, 400, "not a completion request"},
	} {
		status, reply := call(t, http.MethodPost, e.URL()+"/v1/completions", c.body)
		if status != c.status || !strings.Contains(reply, c.want) || !strings.Contains(reply, "simulated") {
			t.Errorf("%s: got %d %s", c.body, status, reply)
		}
	}
}

func TestAClientThatLeavesFreesItsSlot(t *testing.T) {
	e := start(t)
	awaitOne := func(series string) {
		for deadline := time.Now().Add(time.Minute); scrape(t, e)(series) != 1; time.Sleep(stepTime) {
			if time.Now().After(deadline) {
				t.Fatalf("%s never reached 1", series)
			}
		}
	}
	ctx, leave := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		_, err := Workload{Clients: 1, RequestsEach: 1, Documents: 1, PromptTokens: 8, GeneratedTokens: 4000}.Run(ctx, e.URL())
		result <- err
	}()
	awaitOne("active_requests")
	leave()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("Run returned %v", err)
	}
	awaitOne("requests_cancelled_total")
	if free := scrape(t, e)("free_kv_tokens"); free != poolTokens {
		t.Errorf("%d of %d KV tokens are free", free, poolTokens)
	}
}
