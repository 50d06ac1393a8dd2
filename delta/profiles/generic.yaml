# For an engine that no other profile knows. These log patterns apply to every engine.
kind: generic
log:
  ignore:
    - 'Received request |Generated response |Request \S+ (?:details|JSON body):' # vLLM
    - '(?:Receive|Finish): obj=|request\.(?:received|finished)' # SGLang
    - 'log_server_r: +(?:request|response):' # llama.cpp
    - '\bprompt[''"]?[:=] ?[''"]|[''"](?:content|text)[''"]: ?[''"]'
  gpu_oom:
    - 'CUDA out of memory(?:\. Tried to allocate (?P<size>[\d.]+ \w+)(?:[. (]+GPU (?P<gpu>\d+))?)?'
    - 'HIP out of memory(?:\. Tried to allocate (?P<size>[\d.]+ \w+)(?:[. (]+GPU (?P<gpu>\d+))?)?'
    - 'CUDA error: out of memory'
    - 'CUDA_ERROR_OUT_OF_MEMORY'
    - 'CUDA runtime error in \S{1,80}[^"'']{0,160}: out of memory'
    - 'Cuda Runtime \(out of memory\)'
    - 'not enough GPU memory'
  gpu_oom_once:
    - 'cudaMalloc failed: out of memory'
