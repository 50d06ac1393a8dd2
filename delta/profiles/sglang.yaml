kind: sglang
prefixes: ["sglang:"]
rank_labels: [tp_rank, pp_rank, moe_ep_rank, attn_cp_rank, pid]
part_labels: [priority]
vanish_on_restart: true
uncounted_recompute: true
uncounted_refusals: SGLang refuses a streamed request inside an HTTP 200, which no counter shows
lagging_gauges: SGLang refreshes its gauges only every few dozen decode steps

# Its scheduler gauges can stay stale for 30 s after the last request.
idle:
  - name: sglang:http_requests_active
    unless: &not-inference
      method: GET|HEAD|OPTIONS
      endpoint: ".*(tokenize|count_tokens|cancel|abort_request|lora_adapter|_profile|_cache|_generation|_weights?.*|_session|_logging|_occupation)"
    absent: zero_if_declared
  - {name: dynamo_component_inflight_requests, where: {dynamo_endpoint: generate}}
idle_fallback:
  - name: sglang:num_running_reqs
  - name: sglang:num_queue_reqs
quiet_seconds: 0.25

roles:
  requests:
    - {name: "sglang:num_requests_total", absent: zero, may_include: {name: "sglang:num_aborted_requests_total", absent: zero}}
  refused:
    - {name: "sglang:http_responses_total", where: {status_code: 429|503|529}, unless: *not-inference}
  failed:
    - name: sglang:http_responses_total
      where: {status_code: "[45].."}
      unless: {<<: *not-inference, status_code: 429|503|529}
      absent: zero_if_declared
      undercounts: SGLang fails a streamed request inside an HTTP 200, which no counter shows
  preemptions: [{name: "sglang:num_retracted_requests_total", absent: zero}]
  recent_preemptions: [{name: "sglang:num_retracted_reqs"}]
  aborted: [{name: "sglang:num_aborted_requests_total", absent: zero}]
  input_tokens: [{name: "sglang:prompt_tokens_total", absent: zero}]
  cached_tokens: [{name: "sglang:cached_tokens_total", absent: zero}]
  generated_tokens: [{name: "sglang:generation_tokens_total", absent: zero}]

  running: [{name: "sglang:num_running_reqs"}]
  waiting: [{name: "sglang:num_queue_reqs"}]
  draft_acceptance: [{name: "sglang:spec_accept_rate"}]
  kv_cache_usage: [{name: "sglang:token_usage"}]
  kv_cache_tokens:
    - name: sglang:max_total_num_tokens
    - {name: "sglang:cache_config_info", label: num_pages, times: {name: "sglang:cache_config_info", label: page_size}}
  kv_cache_bytes: [{name: "sglang:kv_cache_memory_usage_gb", every_rank: true, scale: 1073741824}]
  model_bytes: [{name: "sglang:weight_memory_usage_gb", every_rank: true, scale: 1073741824}]

  arrival_latency: [{name: "sglang:time_to_first_token_seconds"}]
  request_queue: [{name: "sglang:queue_time_seconds"}]
  request_prefill: [{name: "sglang:per_stage_req_latency_seconds", where: {stage: prefill_forward}}]

log:
  start:
    - 'server_args=(?:ServerArgs|\{)'
  workers:
    - ' tp_size=(\d+)(?:, pp_size=(\d+))?'
    - '''tp_size'': (\d+)(?:, (?:''\w+'': \w+, ){0,4}?''pp_size'': (\d+))?'
  fatal:
    - 'Prefill out of memory'
    - 'Decode out of memory\.'
    - 'Out of memory\. Try to lower your batch size'
    - 'Watchdog timeout'
  preemption:
    - 'KV cache pool is full\. Retract requests'
    - 'Decode out of memory happened'
  sizes: per_pool
  kv_cache_bytes:
    - 'K size: ([\d.]+) (?P<unit>GB), V size: ([\d.]+) GB'
    - 'KV size: ([\d.]+) (?P<unit>GB)'
  model_bytes:
    - 'Load weight end\. .{0,300}?mem usage=([\d.]+) (?P<unit>GB)'
