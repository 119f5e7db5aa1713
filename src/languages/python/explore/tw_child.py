"""Runs probes in a forked child, so one that hangs or exhausts memory costs only a new fork.

A child lasts from message to message, since much of a first call goes to lazy imports and caches.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    # The number of a job, and of a probe in it.
    Place = tuple[int, int]
    Serve = Callable[[IO[str], IO[str]], None]


class Child:
    def __init__(self, serve: Serve) -> None:
        (its_requests, requests), (replies, its_replies) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.close(requests)
                os.close(replies)
                serve(os.fdopen(its_requests), os.fdopen(its_replies, "w"))
            finally:
                os._exit(0)
        os.close(its_requests)
        os.close(its_replies)
        self.requests, self.replies = os.fdopen(requests, "w"), os.fdopen(replies)

    def ask(self, jobs: list[dict[str, Any]], pending: list[Place]) -> Iterator[dict[str, Any]]:
        """The outcome of each place in turn. The child is of no more use after a tainted one."""
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps([jobs, pending]), file=self.requests, flush=True)
        for _ in pending:
            line = self.replies.readline()
            yield json.loads(line) if line.endswith("\n") else {"end": "died", "tainted": True}

    def end(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self.replies.close()
        with contextlib.suppress(BrokenPipeError):
            self.requests.close()


class Runner:
    def __init__(self, serve: Serve) -> None:
        self.serve = serve
        self.child: Child | None = None
        self.ran_edits = False

    def run(self, jobs: list[dict[str, Any]]) -> list[list[Any]]:
        """One outcome for each probe of each job."""
        runs_edits = any(job["variant"] for job in jobs)
        # An edit may have left state behind that the real code never would.
        if self.ran_edits and not runs_edits:
            self.retire()
        self.ran_edits = runs_edits
        outcomes: list[list[Any]] = [[{} for _ in job["probes"]] for job in jobs]
        pending = [(at, index) for at, job in enumerate(jobs) for index in range(len(job["probes"]))]
        # Stopping the clock takes as long as many probes.
        pending.sort(key=lambda place: jobs[place[0]]["probes"][place[1]]["frozen"])
        while pending:
            self.child = self.child or Child(self.serve)
            asked, pending = pending, []
            for done, ((at, index), outcome) in enumerate(zip(asked, self.child.ask(jobs, asked)), 1):
                outcomes[at][index] = outcome
                if outcome.get("tainted"):
                    is_lethal = jobs[at]["variant"] and outcome["end"] == "died"
                    pending = [place for place in asked[done:] if not (is_lethal and place[0] == at)]
                    self.retire()
                    break
        return outcomes

    def retire(self) -> None:
        if self.child:
            self.child.end()
        self.child = None
