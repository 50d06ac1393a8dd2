"""Serves one imitated engine. Usage: serve.py PORT CONFIG_JSON. Paths under /rig/ are for the test."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from threading import Lock
from typing import NamedTuple

from engine import MODEL, Config, Engine, Request, shares
from imitate_sglang import SGLang
from imitate_trtllm import TRTLLM
from imitate_vllm import VLLM, VLLMRust
from prometheus_client.exposition import choose_encoder

ENGINES: dict[str, type[Engine]] = {"vllm": VLLM, "vllm-rust": VLLMRust, "sglang": SGLang, "trtllm": TRTLLM}


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes


def json_reply(status: int, value: object) -> Reply:
    return Reply(status, "application/json", json.dumps(value, separators=(",", ":")).encode())


class Rig:
    """Each public method but get is a command of the test."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.engine = ENGINES[config.kind](config)
        self.groups = cycle(range(config.data_groups))
        self.iterations: list[dict[str, int]] = []
        self.drained = 0

    def serve(self, requests: list[dict[str, int]]) -> None:
        for fields in requests:
            self.engine.finish(Request(**fields), next(self.groups))
            self.engine.complete(200)
            self.iterations.append({"numCompletedRequests": 1})

    def preempt(self, count: int) -> None:
        for group, share in enumerate(shares(count, self.config.data_groups)):
            if share:
                self.engine.preempt(share, group)

    def refuse(self, count: int) -> None:
        for _ in range(count):
            self.engine.refuse()

    def fail(self, count: int) -> None:
        for _ in range(count):
            self.engine.fail()

    def load(self, running: int, waiting: int) -> None:
        groups = self.config.data_groups
        for group, (runs, waits) in enumerate(zip(shares(running, groups), shares(waiting, groups))):
            self.engine.load(runs, waits, group)

    def drains(self) -> int:
        return self.drained

    def get(self, path: str, accept: str) -> Reply:
        if path == "/rig/ready":
            return json_reply(200, True)
        self.engine.received("GET", path)
        reply = self._route(path, accept)
        self.engine.answered("GET", path, reply.status)
        return reply

    def _route(self, path: str, accept: str) -> Reply:
        if path == self.engine.metrics_path and not self.config.metrics_off:
            encode, content_type = choose_encoder(self.engine.forced_accept or accept)
            return Reply(200, content_type, encode(self.engine.exposed()))
        if path == "/metrics" and isinstance(self.engine, TRTLLM):
            taken, self.iterations = self.iterations, []
            self.drained += 1
            return json_reply(200, taken)
        if path == "/v1/models":
            return json_reply(200, {"object": "list", "data": [{"id": MODEL, "object": "model", "owned_by": self.engine.owner}]})
        return json_reply(404, {"detail": "Not Found"})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    lock = Lock()  # no scrape sees half of a command
    rig: Rig

    def do_GET(self) -> None:
        with self.lock:
            reply = self.rig.get(self.path.partition("?")[0], self.headers.get("Accept", ""))
        self.send(reply)

    def do_POST(self) -> None:
        arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.lock:
            result = getattr(self.rig, self.path.removeprefix("/rig/"))(**arguments)
        self.send(json_reply(200, result))

    def send(self, reply: Reply) -> None:
        self.send_response_only(reply.status)
        if server := self.rig.engine.server_header:
            self.send_header("Server", server)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)


if __name__ == "__main__":
    Handler.rig = Rig(Config(**json.loads(sys.argv[2])))
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
