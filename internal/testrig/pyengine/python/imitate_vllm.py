"""vLLM V1, behind its Python frontend and its Rust one."""

from engine import KV_SHARE, KV_TOKENS, MODEL, Config, Engine, Request, Scope
from prometheus_client import CollectorRegistry

NOTHING = Request(0, 0, 0, 0, 0, 0, 0, 0, False)
BLOCK_TOKENS = 16


class VLLMCommon(Engine):
    owner = "vllm"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        model = Scope("vllm:", {"model_name": MODEL})
        self.engines = [model.where(engine=str(group)) for group in range(config.data_groups)]
        self.rejections = model.where(reason="max_num_queued_reqs")
        if config.rejection_counter:
            self.rejections.count(admission_rejections=0)

    def count_tokens(self, request: Request, group: int) -> None:
        engine = self.engines[group]
        engine.count(
            prompt_tokens=request.prompt,
            prompt_tokens_cached=request.cached,
            generation_tokens=request.generated,
            prefix_cache_queries=request.prompt,
            prefix_cache_hits=request.cached,
            spec_decode_num_drafts=request.drafted,  # one token in each draft
            spec_decode_num_draft_tokens=request.drafted,
            spec_decode_num_accepted_tokens=request.accepted,
        )
        sources = {"local_compute": request.prompt - request.cached, "local_cache_hit": request.cached, "external_kv_transfer": 0}
        for source, tokens in sources.items():
            engine.where(source=source).count(prompt_tokens_by_source=tokens)

    def finish(self, request: Request, group: int) -> None:
        self.count_tokens(request, group)
        self.engines[group].observe(**request.seconds())
        self.engines[group].where(finished_reason="length").count(request_success=1)

    def preempt(self, count: int, group: int) -> None:
        self.engines[group].count(num_preemptions=count)

    def load(self, running: int, waiting: int, group: int) -> None:
        engine = self.engines[group]
        engine.set(num_requests_running=running, num_requests_waiting=waiting, kv_cache_usage_perc=min(1, running * KV_SHARE))
        engine.where(reason="capacity").set(num_requests_waiting_by_reason=waiting)
        engine.where(reason="deferred").set(num_requests_waiting_by_reason=0)

    def refuse(self) -> None:
        if self.config.rejection_counter:
            self.rejections.count(admission_rejections=1)
        self.complete(503)

    def fail(self) -> None:
        self.engines[0].where(finished_reason="error").count(request_success=1)
        self.complete(500)

    def answered(self, method: str, path: str, status: int) -> None:
        if path != self.metrics_path:
            handler = "none" if status == 404 else path
            Scope("").where(handler=handler, method=method, status=f"{status // 100}xx").count(http_requests=1)


class VLLM(VLLMCommon):
    """Every vllm: series exists from the start."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        for group, engine in enumerate(self.engines):
            self.count_tokens(NOTHING, group)
            self.preempt(0, group)
            self.load(0, 0, group)
            engine.observe(**dict.fromkeys(NOTHING.seconds()))
            for reason in ("stop", "length", "abort", "error", "repetition"):
                engine.where(finished_reason=reason).count(request_success=0)
            Scope("vllm:").where(
                engine=str(group),
                block_size=str(BLOCK_TOKENS),
                num_gpu_blocks=str(KV_TOKENS // BLOCK_TOKENS),
                kv_cache_size_tokens=str(KV_TOKENS),
                kv_cache_memory_bytes="None",
            ).set(cache_config_info=1)


class VLLMRust(VLLMCommon):
    """OpenMetrics whatever is asked for, and nothing about the process."""

    forced_accept = "application/openmetrics-text; version=1.0.0; escaping=allow-utf-8"
    server_header = None

    def exposed(self) -> CollectorRegistry:
        registry = CollectorRegistry()
        for family in Scope.families.values():
            registry.register(family)
        return registry
