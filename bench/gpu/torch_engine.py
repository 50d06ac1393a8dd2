"""A process that holds a CUDA context and serves vLLM's metric names. Usage: torch_engine.py PORT."""

import json
import sys
import time
import traceback
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
from prometheus_client import Counter, Gauge, generate_latest

RUNNING = Gauge("vllm:num_requests_running", "Running requests.")
WAITING = Gauge("vllm:num_requests_waiting", "Waiting requests.")
FINISHED = Counter("vllm:request_success", "Finished requests.")
GENERATED = Counter("vllm:generation_tokens", "One token for each batch of matrix products.")


def hold_memory(size_bytes: int, seconds: float) -> float:
    """Allocates size_bytes, frees it after seconds, and returns how long it was allocated."""
    block = torch.empty(size_bytes, dtype=torch.uint8, device="cuda")
    start = time.perf_counter()
    time.sleep(seconds)
    del block
    held_seconds = time.perf_counter() - start
    torch.cuda.empty_cache()
    return held_seconds


def multiply_matrices(size: int, seconds: float) -> float:
    """Returns bf16 matrix products per second, synchronizing after each 20 as an engine step does."""
    matrix = torch.randn(size, size, dtype=torch.bfloat16, device="cuda")
    product = torch.empty_like(matrix)
    product_count = 0
    start = time.perf_counter()
    while time.perf_counter() - start < seconds:
        for _ in range(20):
            torch.mm(matrix, matrix, out=product)
        torch.cuda.synchronize()
        product_count += 20
        GENERATED.inc()
    return product_count / (time.perf_counter() - start)


OPERATIONS: dict[str, Callable[[int, float], float]] = {"/hold": hold_memory, "/multiply": multiply_matrices}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.send_body(200 if self.path == "/metrics" else 404, generate_latest())

    def do_POST(self) -> None:
        arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with RUNNING.track_inprogress():
            try:
                result = OPERATIONS[self.path](*arguments)
                FINISHED.inc()
            except torch.OutOfMemoryError:
                traceback.print_exc()
                result = -1
        self.send_body(200, json.dumps(result).encode())

    def send_body(self, status: int, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    multiply_matrices(256, 0.1)
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
