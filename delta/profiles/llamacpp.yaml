kind: llamacpp
prefixes: ["llamacpp:"]
levels: ["llamacpp:n_tokens_max"]
significant_digits: 6
steps:
  llamacpp:prompt_seconds_total: 0.001
  llamacpp:tokens_predicted_seconds_total: 0.001
uncounted_refusals: llama.cpp counts neither requests nor errors

idle:
  - name: llamacpp:requests_processing
  - name: llamacpp:requests_deferred

roles:
  prefill_tokens: [{name: "llamacpp:prompt_tokens_total"}]
  cached_tokens: [{name: "llamacpp:prompt_tokens_cached_total"}]
  generated_tokens: [{name: "llamacpp:tokens_predicted_total"}]
  draft_tokens: [{name: "llamacpp:spec_decode_num_draft_tokens_total"}]
  accepted_draft_tokens: [{name: "llamacpp:spec_decode_num_accepted_tokens_total"}]
  running: [{name: "llamacpp:requests_processing"}]
  waiting: [{name: "llamacpp:requests_deferred"}]
  kv_cache_usage: [{name: "llamacpp:kv_cache_usage_ratio"}]

log:
  start:
    - 'main: loading model'
    - 'load_model: loading model'
  pass:
    - 'print_info: n_ctx_train'
  done:
    - 'loading draft model'
  sizes: total
  kv_cache_tokens:
    - 'llama_context: n_ctx += (\d+)'
  kv_cache_bytes:
    - 'llama_kv_cache(?:_unified)?: size = +([\d.]+) (?P<unit>MiB)'
  model_bytes:
    - 'model buffer size = +([\d.]+) (?P<unit>MiB)'
