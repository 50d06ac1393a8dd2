#!/usr/bin/env bash
# Installs vLLM from conda-forge into the directory $1. Needs micromamba and jq, and 3.5 GB.
set -euo pipefail
prefix=$1
[[ -x $prefix/bin/vllm ]] && exit

# The only build of vLLM depends on CUDA. So its Python dependencies come first, with PyTorch for the CPU.
micromamba create -y -q -p "$prefix" -c conda-forge \
	python=3.11 'pytorch=2.8.0=cpu*' numba=0.61.2 numpy scipy einops \
	'transformers>=4.55.2,<5' tokenizers sentencepiece tiktoken gguf pillow \
	'fastapi>=0.115' uvloop watchfiles aiohttp requests 'openai>=1.99.1' openai-harmony 'pydantic>=2.11.7' prometheus_client \
	pyzmq msgspec cbor2 cloudpickle protobuf pybase64 blake3 \
	lark=1.2.2 partial-json-parser regex pyyaml python-json-logger \
	cachetools diskcache=5.6.3 filelock psutil py-cpuinfo setproctitle tqdm

# A package that is given by its URL is installed without its dependencies.
url=$(micromamba search -c conda-forge 'vllm=0.10.2' --json | jq -er 'first(.result.pkgs[] | select(.build | contains("py311"))).url')
micromamba install -y -q -p "$prefix" "$url"
