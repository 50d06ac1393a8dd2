package sim

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAnyTrafficFinishesWithinThePoolAndCountsEachTokenOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s scheduler
		step := func() {
			s.step()
			if free := s.spareTokens() - tokensIn(s.cache.device); free < 0 || len(s.running) > slots {
				t.Fatalf("%d running with %d KV tokens free", len(s.running), free)
			}
		}
		requests, input, output := rapid.IntRange(1, gateCapacity).Draw(t, "requests"), 0, 0
		for range requests {
			word := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "word")
			length := rapid.IntRange(1, poolTokens-1).Draw(t, "prompt")
			r, err := newRequest(slices.Repeat([]string{word}, length), rapid.IntRange(1, poolTokens-length).Draw(t, "output"))
			if err != nil {
				t.Fatal(err)
			}
			input, output = input+length, output+r.maxTokens
			s.submit(r)
			for range rapid.IntRange(0, 50).Draw(t, "pause") {
				step()
			}
		}
		for range input + output {
			step()
		}
		got := []int{s.completed, s.promptTokens, s.prefillTokens + s.cache.deviceReusedTokens + s.cache.hostReusedTokens, s.generatedTokens}
		if want := []int{requests, input, input, output}; !slices.Equal(got, want) {
			t.Fatalf("completed, prompt, computed plus reused, generated = %v, want %v", got, want)
		}
	})
}

func TestARequestWithRoomNeverWaits(t *testing.T) {
	var s scheduler
	for n := range slots + 1 {
		s.submit(&request{prompt: make([]string, Calm.PromptTokens)})
		if want := n / slots; len(s.waiting) != want {
			t.Errorf("%d waiting after %d requests, want %d", len(s.waiting), n+1, want)
		}
	}
}
