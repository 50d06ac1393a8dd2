kind: trtllm
prefixes: [trtllm_]
# The first release with metrics had no prefix.
unprefixed:
  - {name: trtllm_request_success_total, where: {engine_type: .+}}
vanish_on_restart: true
uncounted_refusals: TensorRT-LLM has no counter of HTTP statuses
lagging_gauges: TensorRT-LLM refreshes its gauges only when a request finishes

# Its gauges freeze at whatever the last finished request saw, so only the counters tell.
quiet_seconds: 1

roles:
  requests:
    - {name: trtllm_request_success_total, unless: {finished_reason: abort|error|cancelled|timeout|not_finished}, absent: zero}
  refused: [{name: trtllm_request_error_total, where: {http_code: 429|503|529}}]
  failed:
    - {name: trtllm_request_error_total, unless: {http_code: 429|503|529}, undercounts: TensorRT-LLM counts only some of its errors}
  aborted:
    - name: trtllm_request_success_total
      where: {finished_reason: abort|cancelled|timeout}
      absent: zero
      undercounts: TensorRT-LLM counts a request only when its last output is read
  input_tokens: [{name: trtllm_prompt_tokens_total}]
  # The counter appears on the first hit.
  cached_tokens: [{name: trtllm_prompt_cached_tokens_total}, {name: trtllm_prompt_cached_tokens_per_request_sum}]
  generated_tokens: [{name: trtllm_generation_tokens_total}]
  prefix_cache_hits: [{name: trtllm_kv_cache_reused_blocks_total, absent: zero}]
  prefix_cache_queries:
    - name: trtllm_kv_cache_missed_blocks_total
      plus: [{name: trtllm_kv_cache_reused_blocks_total, absent: zero}]
  draft_tokens: [{name: trtllm_spec_decode_num_draft_tokens_total}]
  accepted_draft_tokens: [{name: trtllm_spec_decode_num_accepted_tokens_total}]

  running: [{name: trtllm_num_requests_running}]
  waiting: [{name: trtllm_num_requests_waiting}]
  kv_cache_usage: [{name: trtllm_kv_cache_utilization}]
  kv_cache_tokens: [{name: trtllm_kv_cache_max_blocks, times: {name: trtllm_kv_cache_tokens_per_block}}]

  arrival_latency: [{name: trtllm_e2e_request_latency_seconds}]
  request_queue: [{name: trtllm_request_queue_time_seconds}]
  request_prefill: [{name: trtllm_request_prefill_time_seconds}]
  request_decode: [{name: trtllm_request_decode_time_seconds}]

log:
  start:
    - 'Using LLM with \w+ backend'
  workers:
    - 'start MpiSession with (\d+) workers'
    - 'MPI size: (\d+)'
    - 'tensor_parallel_size=(\d+)(?:,? pipeline_parallel_size=(\d+))?'
  # A small pool for profiling is logged before the real one.
  sizes: last
  kv_cache_tokens:
    - ' for max tokens in paged KV cache \((\d+)\)'
  kv_cache_bytes:
    - 'Allocated ([\d.]+) (?P<unit>GiB) for max tokens in paged KV cache'
  model_bytes:
    - 'Memory used after loading model weights \(inside torch\) in memory usage profiling: ([\d.]+) (?P<unit>GiB)'
