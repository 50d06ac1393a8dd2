package sim

import (
	"net/http"
	"time"
)

func (e *Engine) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	var x exposition
	e.mu.Lock()
	e.describe(&x)
	e.scheduler.describe(&x)
	e.scheduler.cache.describe(&x)
	e.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = x.WriteTo(w) // fails only when the client has left
}

func (e *Engine) describe(x *exposition) {
	x.gauge("uptime_seconds", int(time.Since(e.started).Seconds()), "whole seconds since the start")
	x.family("http_requests_total", "counter", "requests that passed the HTTP gate")
	x.sample(`http_requests_total{api="completions"}`, e.httpRequests)
	x.gauge("http_inflight_requests", e.scheduler.inFlight(), "requests inside the HTTP gate")
	x.gauge("http_request_capacity", gateCapacity, "requests that the HTTP gate lets in at once")
}

func (s *scheduler) describe(x *exposition) {
	x.gauge("active_requests", len(s.running), "requests in a slot")
	x.gauge("pending_requests", len(s.waiting), "requests waiting for a slot or for KV room")
	x.gauge("free_request_slots", slots-len(s.running), "empty slots")
	x.gauge("retiring_request_slots", 0, "slots being cleared, which takes no time in this model")
	x.counter("requests_admitted_total", s.admitted, "requests given a slot for the first time")
	x.counter("requests_completed_total", s.completed, "requests that reached their last token")
	x.counter("requests_cancelled_total", s.cancelled, "requests whose client left")
	x.counter("requests_failed_total", 0, "failures after validation, which this model lacks")
	x.counter("preemptions_total", s.preemptions, "times a request was swapped out of a full KV pool")

	x.counter("prompt_tokens_total", s.promptTokens, "prompt tokens of admitted requests")
	x.counter("prompt_tokens_cached_total", s.cache.deviceReusedTokens+s.cache.hostReusedTokens, "prompt tokens from either cache")
	x.counter("prefill_tokens_total", s.prefillTokens, "prompt tokens that were computed")
	x.counter("generated_tokens_total", s.generatedTokens, "output tokens")
	x.gauge("total_kv_tokens", poolTokens, "size of the KV pool")
	x.gauge("free_kv_tokens", s.spareTokens()-tokensIn(s.cache.device), "KV room that no request or cached prompt holds")

	x.histogram("request_queue_time_seconds", &s.queueTime, "arrival to first slot")
	x.histogram("request_prefill_time_seconds", &s.prefillTime, "first slot to first token")
	x.histogram("request_decode_time_seconds", &s.decodeTime, "first token to last token")
	x.histogram("time_to_first_token_seconds", &s.timeToFirstToken, "arrival to first token")
	x.histogram("e2e_request_latency_seconds", &s.latency, "arrival to last token")
}

func (c *cache) describe(x *exposition) {
	x.counter("cache_lookups_total", c.lookups, "searches of the KV pool for a prefix")
	x.counter("cache_hits_total", c.deviceHits, "searches of the KV pool that found a prefix")
	x.counter("cache_misses_total", c.lookups-c.deviceHits, "searches of the KV pool that found none")
	x.counter("cache_reused_tokens_total", c.deviceReusedTokens, "prompt tokens found in the KV pool")

	x.counter("host_cache_lookups_total", c.lookups, "searches of the host cache for a longer prefix")
	x.family("host_cache_lookup_outcomes_total", "counter", "how those searches ended")
	x.sample(`host_cache_lookup_outcomes_total{reason="admitted"}`, c.fetched)
	x.sample(`host_cache_lookup_outcomes_total{reason="no_match"}`, c.noMatch)
	x.sample(`host_cache_lookup_outcomes_total{reason="cost_rejected"}`, c.costRejected)
	x.counter("host_cache_hits_total", c.fetched, "searches that found a prefix worth copying")
	x.counter("host_cache_fetched_total", c.fetched, "prefixes copied from the host")
	x.counter("host_cache_reused_tokens_total", c.hostReusedTokens, "prompt tokens found only on the host")
	x.counter("host_cache_bytes_in_total", c.hostReusedTokens*bytesPerToken, "bytes copied from the host")
	x.counter("host_cache_stored_total", c.stored, "prompts moved to the host")
	x.counter("host_cache_bytes_out_total", c.storedTokens*bytesPerToken, "bytes moved to the host")
	x.gauge("host_cache_memory_records", len(c.host), "prompts on the host")
	x.gauge("host_cache_memory_bytes", tokensIn(c.host)*bytesPerToken, "bytes on the host")
	for _, name := range []string{"inbound_waiting", "inbound_in_flight", "outbound_in_flight"} {
		x.gauge("host_cache_"+name, 0, "copies under way, which take no time in this model")
	}
}
