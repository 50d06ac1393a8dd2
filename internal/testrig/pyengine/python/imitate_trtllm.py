"""TensorRT-LLM: nothing before the first request ends, and gauges that move only when one does."""

from engine import KV_SHARE, KV_TOKENS, MODEL, Config, MultiprocessEngine, Request, Scope, nonzero

BLOCK_TOKENS = 32
SERVER = Scope("trtllm_", {"model_name": MODEL, "engine_type": "pytorch"}, gauge_mode="all")


class TRTLLM(MultiprocessEngine):
    owner = "tensorrt_llm"
    metrics_path = "/prometheus/metrics"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.running = self.waiting = self.paused = 0

    def finish(self, request: Request, group: int) -> None:
        SERVER.where(finished_reason="length").count(request_success=1)
        SERVER.count(
            **nonzero(
                num_requests_completed=1,
                prompt_tokens=request.prompt,
                prompt_cached_tokens=request.cached,
                generation_tokens=request.generated,
                kv_cache_reused_blocks=request.cached // BLOCK_TOKENS,
                kv_cache_missed_blocks=(request.prompt - request.cached) // BLOCK_TOKENS,
                spec_decode_num_draft_tokens=request.drafted,
                spec_decode_num_accepted_tokens=request.accepted,
            )
        )
        SERVER.where(token_position="0").count(**nonzero(spec_decode_drafted_tokens=request.drafted, spec_decode_accepted_tokens=request.accepted))
        seconds = request.seconds()
        SERVER.observe(request_queue_time_seconds=seconds.pop("request_queue_time_seconds"), **nonzero(**seconds))
        SERVER.set(
            num_requests_running=self.running,
            num_requests_waiting=self.waiting,
            num_paused_requests=self.paused,
            kv_cache_utilization=min(1, self.running * KV_SHARE),
            kv_cache_max_blocks=KV_TOKENS // BLOCK_TOKENS,
            kv_cache_tokens_per_block=BLOCK_TOKENS,
        )
        self.paused = 0

    def preempt(self, count: int, group: int) -> None:
        self.paused += count

    def load(self, running: int, waiting: int, group: int) -> None:
        self.running, self.waiting = running, waiting

    def fail(self) -> None:
        SERVER.where(http_code="400").count(request_error=1)
