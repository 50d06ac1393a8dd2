"""SGLang: one tokenizer, and a scheduler for each tensor-parallel rank of each data-parallel group."""

import time
from collections import Counter
from itertools import cycle

from engine import COMPLETIONS, KV_SHARE, KV_TOKENS, MODEL, Config, MultiprocessEngine, Request, Scope, shares

PRIORITIES = ("0", "1")
PROCESS = Scope("sglang:")


class SGLang(MultiprocessEngine):
    owner = "sglang"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.model = PROCESS.where(model_name=MODEL, engine_type="unified")
        if config.priorities:
            self.model = self.model.where(priority="")
        self.priorities = cycle(PRIORITIES)
        self.active: Counter[str] = Counter()
        self.held = [0] * config.data_groups
        self.cpu_seconds = 0.0
        for group in range(config.data_groups):
            self.load(0, 0, group)
            for rank in self.ranks(group):
                rank.set(max_total_num_tokens=KV_TOKENS, kv_cache_memory_usage_gb=2, weight_memory_usage_gb=4)

    def ranks(self, group: int) -> list[Scope]:
        scope = self.model.where(dp_rank=str(group)) if self.config.data_groups > 1 else self.model
        return [scope.where(tp_rank=str(rank), pp_rank="0", moe_ep_rank="0") for rank in range(self.config.tensor_ranks)]

    def finish(self, request: Request, group: int) -> None:
        # Here a priority splits the figure, and priority="" is no total.
        tokenizer = self.model.where(priority=next(self.priorities)) if self.config.priorities else self.model
        by_stream = tokenizer.where(is_streaming=str(request.streamed).lower())
        seconds = request.seconds()
        by_stream.count(num_requests=1, prompt_tokens=request.prompt, generation_tokens=request.generated)
        by_stream.observe(**{name: seconds[name] for name in ("time_to_first_token_seconds", "e2e_request_latency_seconds")})
        if request.cached:
            tokenizer.where(cache_source="device").count(cached_tokens=request.cached)

        ranks = self.ranks(group)
        for rank in ranks:
            rank.observe(queue_time_seconds=seconds["request_queue_time_seconds"])
            rank.where(stage="request_process").observe(per_stage_req_latency_seconds=0.001)
            rank.where(stage="prefill_forward").observe(per_stage_req_latency_seconds=seconds["request_prefill_time_seconds"])
        live = {"prefill_compute": request.prompt - request.cached, "prefill_cache": request.cached, "decode": max(0, request.generated - 1)}
        for mode, tokens in live.items():
            ranks[0].where(mode=mode).count(realtime_tokens=tokens)
        if request.drafted:
            tokenizer.count(spec_verify_calls=request.drafted)  # one token in each draft
            ranks[0].set(spec_accept_rate=request.accepted / request.drafted, spec_accept_length=1 + request.accepted / request.drafted)

    def preempt(self, count: int, group: int) -> None:
        for rank in self.ranks(group):
            rank.count(num_retracted_requests=count)

    def load(self, running: int, waiting: int, group: int) -> None:
        first = self.ranks(group)[0]
        first.set(num_running_reqs=running, num_queue_reqs=waiting, token_usage=min(1, running * KV_SHARE))
        if self.config.priorities:
            for priority, runs, waits in zip(PRIORITIES, shares(running, len(PRIORITIES)), shares(waiting, len(PRIORITIES))):
                first.where(priority=priority).set(num_running_reqs=runs, num_queue_reqs=waits)
        if change := running + waiting - self.held[group]:
            self.held[group] += change
            self.add_active("POST", COMPLETIONS, change)

    def refuse(self) -> None:
        self.complete(503)

    def fail(self) -> None:
        self.complete(500)

    def received(self, method: str, path: str) -> None:
        PROCESS.where(endpoint=path, method=method).count(http_requests=1)
        self.add_active(method, path, 1)
        before, self.cpu_seconds = self.cpu_seconds, time.process_time()
        PROCESS.where(component="tokenizer").count(process_cpu_seconds=self.cpu_seconds - before)

    def answered(self, method: str, path: str, status: int) -> None:
        PROCESS.where(endpoint=path, method=method, status_code=str(status)).count(http_responses=1)
        self.add_active(method, path, -1)

    def add_active(self, method: str, path: str, change: int) -> None:
        self.active[path] += change
        PROCESS.where(endpoint=path, method=method).set(http_requests_active=self.active[path])
