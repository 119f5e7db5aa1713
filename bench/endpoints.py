"""Endpoints on loopback: one that answers by script, and one that records what a real one answers."""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import Json


@contextmanager
def serving(reply: Callable[[Json], Json]) -> Iterator[str]:
    """Answers each chat request with `reply`, and yields the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.dumps(reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@contextmanager
def scripted(answer: Callable[[str], str]) -> Iterator[list[str]]:
    """Serves `answer` as a model, and yields the flags that select it."""

    def reply(request: Json) -> Json:
        content = answer("\n".join(message["content"] for message in request["messages"]))
        return {"choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}]}

    with serving(reply) as url:
        yield ["--model", "scripted", "--base-url", url]


@dataclass
class Recorder:
    """Passes a request on to `upstream` once, and replays its answer from `folder` ever after."""

    upstream: str
    folder: Path
    #: Seconds that each reply is held back.
    delay: float = 0
    requests: int = 0
    tokens: int = 0
    #: Requests that had no recorded answer.
    passed_on: int = 0

    def __call__(self, request: Json) -> Json:
        tape = self.folder / hashlib.sha256(json.dumps(request["messages"]).encode()).hexdigest()[:16]
        if not tape.exists():
            self.passed_on += 1
            headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.getenv('OPENAI_API_KEY')}"}
            call = urllib.request.Request(f"{self.upstream}/chat/completions", json.dumps(request).encode(), headers)
            self.folder.mkdir(parents=True, exist_ok=True)
            with urllib.request.urlopen(call) as response:
                tape.write_bytes(response.read())
        time.sleep(self.delay)
        reply: Json = json.loads(tape.read_text())
        self.requests += 1
        self.tokens += reply["usage"]["total_tokens"]
        return reply
