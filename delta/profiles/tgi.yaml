kind: tgi
prefixes: [tgi_]
vanish_on_restart: true

idle:
  - name: tgi_batch_current_size
  - name: tgi_queue_size
# The batch can empty just before its requests are counted.
quiet_seconds: 0.1

roles:
  requests: [{name: tgi_request_success, absent: zero}]
  refused: [{name: tgi_request_failure, where: {err: overloaded}, absent: zero}]
  # "dropped" is a client that hung up.
  failed: [{name: tgi_request_failure, unless: {err: overloaded|dropped}, absent: zero}]
  aborted: [{name: tgi_request_failure, where: {err: dropped}, absent: zero}]
  input_tokens: [{name: tgi_request_input_length_sum, absent: zero}]
  generated_tokens: [{name: tgi_request_generated_tokens_sum, absent: zero}]
  running: [{name: tgi_batch_current_size}]
  waiting: [{name: tgi_queue_size}]
  kv_cache_tokens: [{name: tgi_batch_max_total_tokens}]
  request_queue: [{name: tgi_request_queue_duration}]

log:
  start:
    - 'Args \{'
  kv_cache_tokens:
    - 'Setting max batch total tokens to (\d+)'
