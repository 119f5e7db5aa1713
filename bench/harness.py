"""What the benchmarks share: throwaway repositories, runs of tw-loop, and a scripted endpoint."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

IDENTITY = ["-c", "user.name=bench", "-c", "user.email=bench@localhost"]


def own_and_passed_flags() -> tuple[list[str], list[str]]:
    """The command line, split at `--` into the benchmark's flags and those for tw-loop."""
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    return words[:split], words[split + 1 :]


def git(root: Path, *args: str) -> str:
    """Runs git in `root`, and returns its trimmed output."""
    command = ["git", *IDENTITY, *args]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout.strip()


def write(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def commit(root: Path, files: Mapping[str, str]) -> str:
    """Commits `files` and all else in `root`, which becomes a repository if it is none."""
    root.mkdir(parents=True, exist_ok=True)
    write(root, files)
    git(root, "init", "--quiet")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--allow-empty", "--message", "Benchmark")
    return git(root, "rev-parse", "HEAD")


def tw_loop(binary: str, root: Path, *args: str) -> Json:
    """The JSON of one run, with its `exit` code. A run that prints none gives its `error`."""
    done = subprocess.run([binary, *args, "--json"], cwd=root, capture_output=True, text=True, check=False)
    document: Json = json.loads(done.stdout) if done.stdout.strip() else {"error": done.stderr[-2000:]}
    return {**document, "exit": done.returncode}


def passes(command: Sequence[str], root: Path, seconds: float = 60, memory_kb: int | None = None) -> bool:
    """Whether a command succeeds in time. Its whole process group is ended if it does not."""
    if memory_kb:
        command = ["sh", "-c", f'ulimit -v {memory_kb}; exec "$@"', "sh", *command]
    quiet = subprocess.DEVNULL
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    with subprocess.Popen(
        command, cwd=root, env=environment, stdout=quiet, stderr=quiet, start_new_session=True
    ) as child:
        try:
            return child.wait(seconds) == 0
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return False


@contextmanager
def endpoint(answer: Callable[[str], str]) -> Iterator[list[str]]:
    """Serves `answer` as a model on loopback, and yields the flags that select it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            content = answer("\n".join(message["content"] for message in request["messages"]))
            choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
            body = json.dumps({"choices": [choice]}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield ["--model", "scripted", "--base-url", f"http://127.0.0.1:{server.server_port}/v1"]
        server.shutdown()
