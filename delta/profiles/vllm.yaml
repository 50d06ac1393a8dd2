# V1 and V0, under Ray, with the Rust frontend, and as NVIDIA NIM, which drops the prefix.
kind: vllm
prefixes: ["vllm:", "ray_vllm:"]
unprefixed:
  - {name: "vllm:num_requests_running", unless: {engine_type: .+}}
  - {name: "vllm:num_requests_waiting", unless: {engine_type: .+}}
  - name: vllm:gpu_cache_usage_perc
  - name: vllm:kv_cache_usage_perc
  - name: vllm:num_request_max
replica_label: engine
uncounted_recompute: true
repeats_lookups: true

idle:
  - name: vllm:num_requests_running
  - name: vllm:num_requests_waiting
  - name: vllm:num_requests_swapped

roles:
  requests:
    # NIM gives reasons here and none in request_success_total.
    - {name: "vllm:request_finish_total", unless: {finished_reason: abort|error}, absent: zero_if_declared}
    - {name: "vllm:request_success_total", unless: {finished_reason: abort|error}, absent: zero_if_declared}
  failed:
    - {name: "vllm:request_success_total", where: {finished_reason: error}}
    - name: vllm:request_failure_total
  errors:
    - name: http_requests_total
      where: {status: "[45].."}
      unless: &not-inference
        method: GET|HEAD|OPTIONS
        handler: "none|.*(tokenize|count_tokens|render|cancel|lora_adapter|_profile|_cache|sleep|wake_up|pause|resume|collective_rpc|_weights?|elastic_ep)"
      absent: zero_if_declared
  refused:
    - {name: "vllm:admission_rejections_total", absent: zero_if_declared}
    - {name: http_requests_total, where: {status: 429|503|529}, unless: *not-inference}
  possibly_refused:
    - {name: http_requests_total, where: {status: 4xx|5xx|429|503|529}, unless: *not-inference, absent: zero_if_declared}
  aborted:
    - name: vllm:request_success_total
      where: {finished_reason: abort}
      undercounts: vLLM does not count a client that hangs up
  # V0, which has no engine label, observes a preempted request's first token again.
  started: [{name: "vllm:time_to_first_token_seconds_count", where: {engine: .+}}]
  accepted:
    - {name: http_requests_total, where: {status: "2..", method: POST, handler: "/v1/(chat/)?completions"}, absent: zero_if_declared}
  samples: [{name: "vllm:request_params_n_sum"}]
  sampled_requests: [{name: "vllm:request_params_n_count"}]
  steps: [{name: "vllm:iteration_tokens_total_count"}]
  preemptions: [{name: "vllm:num_preemptions_total", absent: zero_if_declared}]

  input_tokens: [{name: "vllm:prompt_tokens_total", absent: zero_if_declared}]
  prefill_tokens: [{name: "vllm:prompt_tokens_by_source_total", where: {source: local_compute}}]
  cached_tokens:
    - {name: "vllm:prompt_tokens_cached_total", absent: zero_if_declared}
    - {name: "vllm:prompt_tokens_by_source_total", unless: {source: local_compute}}
    - name: vllm:prefix_cache_hits_total
      plus: [{name: "vllm:external_prefix_cache_hits_total", absent: zero}]
      estimate: &by-hits this build counts prefix cache hits, which differ from cached tokens when requests wait or are preempted
    - {name: "vllm:gpu_prefix_cache_hits_total", estimate: *by-hits}
  generated_tokens: [{name: "vllm:generation_tokens_total", absent: zero_if_declared}]
  prefix_cache_hits: [{name: "vllm:prefix_cache_hits_total"}, {name: "vllm:gpu_prefix_cache_hits_total"}]
  prefix_cache_queries: [{name: "vllm:prefix_cache_queries_total"}, {name: "vllm:gpu_prefix_cache_queries_total"}]
  draft_tokens: [{name: "vllm:spec_decode_num_draft_tokens_total"}]
  accepted_draft_tokens: [{name: "vllm:spec_decode_num_accepted_tokens_total"}]

  running: [{name: "vllm:num_requests_running"}]
  waiting: [{name: "vllm:num_requests_waiting"}]
  waiting_by_reason: [{name: "vllm:num_requests_waiting_by_reason", by: reason}]
  kv_cache_usage: [{name: "vllm:kv_cache_usage_perc"}, {name: "vllm:gpu_cache_usage_perc"}]
  kv_cache_tokens:
    - {name: "vllm:cache_config_info", label: kv_cache_size_tokens}
    # In releases without that label, each data-parallel engine prints the sum of all blocks.
    - name: vllm:cache_config_info
      label: num_gpu_blocks
      largest: true
      times: {name: "vllm:cache_config_info", label: block_size}
      estimate: blocks times the block size, which is wrong for hybrid models
  kv_cache_bytes:
    - name: vllm:cache_config_info
      label: kv_cache_memory_bytes
      estimate: one GPU's bytes for each engine; only the log gives the number of workers

  arrival_latency: [{name: "vllm:time_to_first_token_seconds"}]
  inter_token_latency: [{name: "vllm:inter_token_latency_seconds"}, {name: "vllm:time_per_output_token_seconds"}]
  request_queue: [{name: "vllm:request_queue_time_seconds"}]
  request_prefill: [{name: "vllm:request_prefill_time_seconds"}]
  request_decode: [{name: "vllm:request_decode_time_seconds"}]

log:
  start:
    - 'Initializing an? (?:V[01] )?LLM engine'
    - 'vLLM API server version'
  workers:
    - 'tensor_parallel_size=(\d+), pipeline_parallel_size=(\d+)(?:, data_parallel_size=(?P<replicas>\d+))?'
    - 'tensor_parallel_size=(\d+)'
    - 'world_size=(\d+)'
  kv_cache_tokens:
    - 'GPU KV cache size: ([\d,]+) tokens'
  kv_cache_bytes:
    - 'Available KV cache memory: ([\d.]+) (?P<unit>GiB)'
    - 'memory reserved for KV Cache is ([\d.]+) ?(?P<unit>GiB)'
    - 'reserved ([\d.]+) ?(?P<unit>GiB) memory for KV Cache'
  model_bytes:
    - 'Model loading took ([\d.]+) (?P<unit>Gi?B)'
    - 'Loading model weights took ([\d.]+) (?P<unit>GB)'
