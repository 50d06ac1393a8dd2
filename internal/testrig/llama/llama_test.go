package llama

import (
	"strings"
	"testing"
)

func TestTheRealServerCompletesCachesAndRestarts(t *testing.T) {
	server := Start(t, "--api-key", "key", "-lv", "4")
	request := Request{Prompt: strings.Repeat("x", 60), MaxTokens: 16, APIKey: "key"}
	expect := func(when string, want Usage) {
		t.Helper()
		if got, err := Complete(t.Context(), server.URL(), request); err != nil || got != want {
			t.Fatalf("%s: got %+v, %v; want %+v", when, got, err, want)
		}
	}
	cold := Usage{Prompt: 64, Computed: 64, Generated: 16}
	expect("at first", cold)
	expect("repeated", Usage{Prompt: 64, Computed: 1, Cached: 63, Generated: 16})
	if _, err := Complete(t.Context(), server.URL(), Request{Prompt: "x", MaxTokens: 1}); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("without the key: got %v, want a 401", err)
	}

	first := server.PID()
	server.Restart()
	expect("after a restart", cold)
	request.NoCache = true
	expect("repeated without the cache", cold)
	if server.PID() == first {
		t.Error("the process is the same after a restart")
	}

	if starts := strings.Count(server.Log(), "server is listening"); starts != 2 {
		t.Errorf("the log shows %d starts, want 2", starts)
	}
}
