"""Provides http_requests_total in place of the package of this name, which conda-forge does not have."""

from typing import Any, Self

from prometheus_client import CollectorRegistry, Counter


class ResponseCounter:
    """ASGI middleware."""

    def __init__(self, app: Any, counter: Counter, excluded_paths: list[str]) -> None:
        self.app = app
        self.counter = counter
        self.excluded_paths = excluded_paths

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http" or scope["path"] in self.excluded_paths:
            await self.app(scope, receive, send)
            return
        status = 500

        async def record_status(message: dict[str, Any]) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, record_status)
        finally:  # the real package also counts when the response has ended
            handler = scope["path"] if "route" in scope else "none"
            self.counter.labels(handler=handler, method=scope["method"], status=f"{status // 100}xx").inc()


class Instrumentator:
    def __init__(self, excluded_handlers: list[str], registry: CollectorRegistry) -> None:
        self.excluded_paths = excluded_handlers
        labels = ["handler", "method", "status"]
        self.counter = Counter("http_requests_total", "HTTP responses.", labels, registry=registry)

    def add(self) -> Self:
        return self

    def instrument(self, app: Any) -> Self:
        app.add_middleware(ResponseCounter, counter=self.counter, excluded_paths=self.excluded_paths)
        return self

    def expose(self, app: Any, response_class: Any) -> Self:
        """Adds no route: vLLM mounts /metrics itself."""
        return self
