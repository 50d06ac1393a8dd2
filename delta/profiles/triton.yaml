kind: triton
prefixes: [nv_]

idle:
  - name: nv_inference_pending_request_count
# No gauge shows running requests.
quiet_seconds: 0.25

roles:
  requests:
    - {name: nv_inference_request_success, overlaps: each model of an ensemble counts the same request}
  refused: [{name: nv_inference_request_failure, where: {reason: REJECTED}}]
  # Older releases give no reason.
  possibly_refused: [{name: nv_inference_request_failure, where: {reason: "REJECTED|"}, absent: zero_if_declared}]
  errors: [{name: nv_inference_request_failure, unless: {reason: CANCELED}, absent: zero_if_declared}]
  aborted:
    - {name: nv_inference_request_failure, where: {reason: CANCELED}, overlaps: each model of an ensemble counts the same request}
  waiting: [{name: nv_inference_pending_request_count}]
  # From the vLLM backend.
  input_tokens: [{name: "vllm:prompt_tokens_total"}]
  generated_tokens: [{name: "vllm:generation_tokens_total"}]
