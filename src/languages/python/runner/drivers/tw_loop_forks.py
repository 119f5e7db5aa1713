"""What a parent needs to answer each line on its standard input with a fork."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import signal
from typing import Iterator

_exit = os._exit


class Server:
    """Takes standard input and output for itself, so that no test can read or write them."""

    def __init__(self) -> None:
        self.requests, self.answers = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.lines = open(self.requests, encoding="utf-8", closefd=False)  # noqa: SIM115

    def answer(self, word: str) -> None:
        os.write(self.answers, f"{word}\n".encode())

    def each_request(self) -> Iterator[str]:
        # Collections in a fork would otherwise visit, and so copy, every page.
        getattr(gc, "freeze", gc.collect)()
        return iter(self.lines)

    def fork(self, request: str, seconds: float = 0) -> bool:
        """True in the fork. The parent waits for it, for `seconds` if given, and answers how it ended."""
        child = os.fork()
        if child == 0:
            os.setpgid(0, 0)
            os.close(self.requests)
            os.close(self.answers)
            log = os.path.join(json.loads(request)["folder"], "output")
            output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            os.dup2(output, 1)
            os.dup2(output, 2)
            importlib.invalidate_caches()
            return True
        self.answer("hung" if runs_out_of_time(child, seconds) else "ended")
        return False


def runs_out_of_time(child: int, seconds: float) -> bool:
    """Waits for a child, and ends whatever it has started."""
    alarms = []

    def kill_group() -> None:
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)

    def terminate(*_: object) -> None:
        kill_group()
        _exit(1)

    def give_up(*_: object) -> None:
        alarms.append(True)
        kill_group()

    on_term, on_alarm = signal.signal(signal.SIGTERM, terminate), signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    status = os.waitpid(child, 0)[1]
    signal.setitimer(signal.ITIMER_REAL, 0)
    kill_group()
    signal.signal(signal.SIGTERM, on_term)
    signal.signal(signal.SIGALRM, on_alarm)
    return bool(alarms) or (os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF)
