"""What every imitated engine has: series made on first use, and the events that a test can cause."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Optional

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.metrics import MetricWrapperBase
from prometheus_client.multiprocess import MultiProcessCollector

MODEL = "rig-model"
COMPLETIONS = "/v1/completions"
KV_TOKENS = 65536  # in each data-parallel group
KV_SHARE = 1 / 16  # of its group's pool, for each running request
BUCKETS = (0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680)


@dataclass(frozen=True)
class Config:
    kind: str
    tensor_ranks: int
    data_groups: int
    priorities: bool
    rejection_counter: bool
    metrics_off: bool


@dataclass(frozen=True)
class Request:
    prompt: int
    cached: int
    generated: int
    drafted: int
    accepted: int
    queue_ns: int
    prefill_ns: int
    decode_ns: int
    streamed: bool

    def seconds(self) -> dict[str, float]:
        """The request's times, under the histogram names that the engines share."""
        spans = {
            "request_queue_time_seconds": self.queue_ns,
            "request_prefill_time_seconds": self.prefill_ns,
            "request_decode_time_seconds": self.decode_ns,
            "time_to_first_token_seconds": self.queue_ns + self.prefill_ns,
            "e2e_request_latency_seconds": self.queue_ns + self.prefill_ns + self.decode_ns,
        }
        return {name: ns / 1e9 for name, ns in spans.items()}


@dataclass(frozen=True)
class Scope:
    """The series with one prefix and one set of labels."""

    prefix: str
    labels: dict[str, str] = field(default_factory=dict)
    gauge_mode: str = "livesum"  # in multiprocess mode, "all" adds a pid label
    families: ClassVar[dict[str, MetricWrapperBase]] = {}

    def where(self, **labels: str) -> "Scope":
        return replace(self, labels=self.labels | labels)

    def count(self, **gains: float) -> None:
        for name, gain in gains.items():
            self._series(Counter, name).inc(gain)

    def set(self, **levels: float) -> None:
        for name, level in levels.items():
            self._series(Gauge, name, multiprocess_mode=self.gauge_mode).set(level)

    def observe(self, **seconds: Optional[float]) -> None:
        """None only creates the histogram."""
        for name, value in seconds.items():
            series = self._series(Histogram, name, buckets=BUCKETS)
            if value is not None:
                series.observe(value)

    def _series(self, kind: type[MetricWrapperBase], name: str, **options: object) -> MetricWrapperBase:
        name = self.prefix + name
        if name not in self.families:
            self.families[name] = kind(name, "Imitated by a test rig.", list(self.labels), **options)
        return self.families[name].labels(**self.labels)


def nonzero(**values: float) -> dict[str, float]:
    return {name: value for name, value in values.items() if value}


def shares(total: int, parts: int) -> Sequence[int]:
    """Deals total out evenly: 7 in 2 parts is 4 and 3."""
    return [len(range(part, total, parts)) for part in range(parts)]


class Engine:
    """An event that a subclass leaves alone moves none of that engine's metrics."""

    owner: ClassVar[str]
    metrics_path: ClassVar[str] = "/metrics"
    forced_accept: ClassVar[Optional[str]] = None
    server_header: ClassVar[Optional[str]] = "uvicorn"

    def __init__(self, config: Config) -> None:
        self.config = config

    def exposed(self) -> CollectorRegistry:
        return REGISTRY

    def finish(self, request: Request, group: int) -> None: ...

    def preempt(self, count: int, group: int) -> None: ...

    def load(self, running: int, waiting: int, group: int) -> None: ...

    def refuse(self) -> None: ...

    def fail(self) -> None: ...

    def received(self, method: str, path: str) -> None: ...

    def answered(self, method: str, path: str, status: int) -> None: ...

    def complete(self, status: int) -> None:
        self.received("POST", COMPLETIONS)
        self.answered("POST", COMPLETIONS, status)


class MultiprocessEngine(Engine):
    def exposed(self) -> CollectorRegistry:
        registry = CollectorRegistry()
        MultiProcessCollector(registry)
        return registry
