"""An out-of-tree vLLM platform that needs no device and selects TimedExecutor."""

from typing import Any

import torch
from vllm.platforms.interface import Platform, PlatformEnum


class TimedPlatform(Platform):
    _enum = PlatformEnum.OOT
    device_type = "cpu"
    device_name = "cpu"
    dist_backend = "gloo"

    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        vllm_config.parallel_config.distributed_executor_backend = "timed_executor.TimedExecutor"
        vllm_config.cache_config.block_size = vllm_config.cache_config.block_size or 16

    @classmethod
    def supports_v1(cls, model_config: Any) -> bool:
        return True

    @classmethod
    def is_async_output_supported(cls, enforce_eager: bool | None) -> bool:
        return False

    @classmethod
    def get_device_name(cls, device_id: int = 0) -> str:
        return cls.device_name

    @classmethod
    def get_device_total_memory(cls, device_id: int = 0) -> int:
        return 16 << 30


class EmptyForCausalLM(torch.nn.Module):
    """Has the signatures by which vLLM recognizes a generative model. It is never instantiated."""

    def __init__(self, vllm_config: Any, prefix: str = "") -> None:
        raise NotImplementedError

    def forward(self, input_ids: Any, positions: Any) -> None:
        raise NotImplementedError

    def compute_logits(self, hidden_states: Any, sampling_metadata: Any) -> None:
        raise NotImplementedError
