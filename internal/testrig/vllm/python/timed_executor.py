"""Replaces model execution with a sleep, and counts what the scheduler asked for."""

import json
import multiprocessing
import os
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from vllm.v1.executor.abstract import Executor
from vllm.v1.kv_cache_interface import FullAttentionSpec
from vllm.v1.outputs import ModelRunnerOutput

STEP_SECONDS = 0.01
TOKEN_SECONDS = 0.0001
FIRST_WORD_ID = 16  # lower ids are special tokens


@dataclass
class Totals:
    """Counts since the engine started. vllm.Totals in the Go package has the same fields."""

    sequences: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    prefill_tokens: int = 0  # with those recomputed after a preemption
    generated_tokens: int = 0
    preemptions: int = 0  # counted on resumption


def exit_with_parent() -> None:
    """vLLM's engine process would outlive an API server that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class TimedExecutor(Executor):
    uses_ray = False

    def _init_executor(self) -> None:
        self.totals = Totals()
        self.sequence_lengths: dict[str, int] = {}
        self.prefilling: set[str] = set()
        self.write_totals()
        threading.Thread(target=exit_with_parent, daemon=True).start()

    def check_health(self) -> None:
        pass

    def collective_rpc(self, method: str, *args: Any, **kwargs: Any) -> list[Any]:
        layer = FullAttentionSpec(
            block_size=self.cache_config.block_size, num_kv_heads=1, head_size=64, dtype=torch.float16, use_mla=False
        )
        replies = {
            "get_supported_tasks": ("generate",),
            "get_kv_cache_spec": {"layer": layer},
            "determine_available_memory": 8192 * layer.page_size_bytes,
        }
        return [replies.get(method)]

    def execute_model(self, scheduler_output: Any) -> ModelRunnerOutput:
        computed_counts = self.update_sequences(scheduler_output)
        sampled: dict[str, list[int]] = {}
        for request_id, token_count in scheduler_output.num_scheduled_tokens.items():
            if request_id in self.prefilling:
                self.totals.prefill_tokens += token_count
            length = self.sequence_lengths[request_id]
            sampled[request_id] = []
            if computed_counts[request_id] + token_count == length:  # an earlier chunk of a prefill samples nothing
                sampled[request_id] = [FIRST_WORD_ID + length % 1000]
                self.sequence_lengths[request_id] += 1
                self.prefilling.discard(request_id)
                self.totals.generated_tokens += 1
        if sampled:
            time.sleep(STEP_SECONDS + TOKEN_SECONDS * scheduler_output.total_num_scheduled_tokens)
        if not self.sequence_lengths:
            self.write_totals()
        return ModelRunnerOutput(
            req_ids=list(sampled),
            req_id_to_index={request_id: index for index, request_id in enumerate(sampled)},
            sampled_token_ids=list(sampled.values()),
            logprobs=None,
            prompt_logprobs_dict={},
            pooler_output=[],
        )

    def update_sequences(self, scheduler_output: Any) -> dict[str, int]:
        """Returns the number of tokens already computed for each scheduled request."""
        for request_id in scheduler_output.finished_req_ids:
            self.sequence_lengths.pop(request_id, None)
            self.prefilling.discard(request_id)
        continued = scheduler_output.scheduled_cached_reqs
        for request_id, was_preempted in zip(continued.req_ids, continued.resumed_from_preemption, strict=True):
            if was_preempted:
                self.totals.preemptions += 1
                self.prefilling.add(request_id)
        computed_counts = dict(zip(continued.req_ids, continued.num_computed_tokens, strict=True))
        for request in scheduler_output.scheduled_new_reqs:
            computed_counts[request.req_id] = request.num_computed_tokens
            self.sequence_lengths[request.req_id] = len(request.prompt_token_ids)
            self.prefilling.add(request.req_id)
            self.totals.sequences += 1
            self.totals.input_tokens += len(request.prompt_token_ids)
            self.totals.cached_tokens += request.num_computed_tokens
        return computed_counts

    def write_totals(self) -> None:
        path = Path(os.environ["TIMED_EXECUTOR_TOTALS"])
        temporary_path = path.with_suffix(".tmp")
        temporary_path.write_text(json.dumps(asdict(self.totals)))
        temporary_path.replace(path)
