kind: flare
prefixes: [flare_]
uncounted_refusals: FLARE answers 429 without counting it
recounts_preempted: true

idle:
  - name: flare_active_requests
  - name: flare_pending_requests
  - name: flare_http_inflight_requests
  - name: flare_retiring_request_slots
  - name: flare_host_cache_inbound_waiting
  - name: flare_host_cache_inbound_in_flight
  - name: flare_host_cache_outbound_in_flight

roles:
  requests: [{name: flare_requests_completed_total}]
  failed:
    - {name: flare_requests_failed_total, estimate: FLARE counts admission failures and other errors together}
  aborted: [{name: flare_requests_cancelled_total}]
  preemptions: [{name: flare_preemptions_total}]
  input_tokens: [{name: flare_prompt_tokens_total}]
  prefill_tokens: [{name: flare_prefill_tokens_total}]
  cached_tokens:
    - name: flare_cache_reused_tokens_total
      plus: [{name: flare_host_cache_reused_tokens_total, absent: zero}]
    - name: flare_prompt_tokens_cached_total
  generated_tokens: [{name: flare_generated_tokens_total}]
  draft_tokens:
    - name: flare_spec_decode_num_draft_tokens_total
    - name: flare_speculative_offered_drafts_total
  accepted_draft_tokens:
    - name: flare_spec_decode_num_accepted_tokens_total
    - name: flare_speculative_accepted_drafts_total

  host_cache_lookups: [{name: flare_host_cache_lookups_total}]
  host_cache_hits: [{name: flare_host_cache_hits_total}]
  host_cache_admitted: [{name: flare_host_cache_lookup_outcomes_total, where: {reason: admitted}}]
  host_cache_no_match: [{name: flare_host_cache_lookup_outcomes_total, where: {reason: no_match}}]
  host_cache_fetched: [{name: flare_host_cache_fetched_total}]
  host_cache_reused_tokens: [{name: flare_host_cache_reused_tokens_total}]
  host_cache_bytes_in: [{name: flare_host_cache_bytes_in_total}]
  host_cache_bytes_out: [{name: flare_host_cache_bytes_out_total}]

  running: [{name: flare_active_requests}]
  waiting: [{name: flare_pending_requests}]
  kv_cache_tokens: [{name: flare_total_kv_tokens}]
  kv_cache_usage:
    - name: flare_total_kv_tokens
      minus: [{name: flare_free_kv_tokens}]
      over: {name: flare_total_kv_tokens}
  gate_usage: [{name: flare_http_inflight_requests, over: {name: flare_http_request_capacity}}]
  uptime: [{name: flare_uptime_seconds}]

  request_queue: [{name: flare_request_queue_time_seconds}]
  request_prefill: [{name: flare_request_prefill_time_seconds}]
  request_decode: [{name: flare_request_decode_time_seconds}]

log:
  refusal:
    - 'stage=admission code=(?:capacity_exhausted|server_unavailable)'
