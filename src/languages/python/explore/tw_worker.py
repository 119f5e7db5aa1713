"""Runs probes against one module for tw-loop's built-in writer: a line of JSON in, a line out."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import gc
import importlib
import importlib.util
import inspect
import itertools
import json
import os
import pickle
import resource
import signal
import sys
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import IO, Any

from tw_api import Api
from tw_child import Runner
from tw_facts import Facts
from tw_loading import Loading
from tw_monitor import Monitor, Stopped
from tw_observe import MAX_ITEMS, Observer
from tw_patch import Patcher

FROZEN_AT = "2024-03-15 10:30:00"
EXTRA_MEMORY = 512 << 20
STEPS_PER_SECOND = 100_000
SLOWEST_FREEZE = 3


@functools.lru_cache(maxsize=4096)
def compiled(source: str) -> CodeType:
    try:
        return compile(source, "<probe>", "eval")
    except SyntaxError:
        return compile(source, "<probe>", "exec")


class Session:
    def __init__(self, load: dict[str, Any]) -> None:
        facts = Facts(load["root"], load["set_up"])
        self.loading = Loading(facts)
        if os.environ.get("DJANGO_SETTINGS_MODULE") and importlib.util.find_spec("django"):
            importlib.import_module("django").setup()
        module = importlib.import_module(load["module"])
        facts.settle()
        self.loading.after_import = facts.settle
        self.api = Api(module, load["root"])
        self.observer = Observer(self.api)
        self.patcher = Patcher(module, load["source"])
        self.monitor = Monitor(module, self.api, self.patcher, facts)
        self.clock: Any = None
        self.harmless: set[str] = set()

    def serve(self, requests: IO[str], replies: IO[str]) -> None:
        """A child's life: a line for each probe, until one leaves the module changed."""
        limit_memory()
        self.monitor.guard()
        self.loading.listener = self.monitor.audit
        for line in requests:
            jobs, pending = json.loads(line)
            for outcome in self.outcomes(jobs, pending):
                print(json.dumps(outcome), file=replies, flush=True)
                if outcome.get("tainted"):
                    return
            set_timers(0)

    def outcomes(self, jobs: list[dict[str, Any]], pending: list[tuple[int, int]]) -> Iterator[dict[str, Any]]:
        for at, places in itertools.groupby(pending, key=lambda place: place[0]):
            job = jobs[at]
            self.harmless.clear()
            usable = self.patcher.install(job["variant"], traced=job["detail"] != "result")
            for _, index in places:
                outcome = self.probe(job["probes"][index], job) if usable else {}
                yield outcome
                if job["variant"] and outcome.get("end") == "stuck":
                    usable = False

    def probe(self, probe: dict[str, Any], job: dict[str, Any]) -> dict[str, Any]:
        outcome: dict[str, Any] = {}
        set_timers(SLOWEST_FREEZE)
        self.freeze(probe["frozen"])
        set_timers(0.3 + job["steps"] / STEPS_PER_SECOND)
        self.patcher.clear_caches()
        self.monitor.reset(job["steps"], traced=job["detail"] != "result")
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            self.monitor.active = True
            with contextlib.suppress(Stopped, Exception):
                self.attempt(probe, outcome)
            self.monitor.active = False
        if warned and outcome.get("end") in ("returned", "raised"):
            outcome.update(end="effect", effect="gives a warning")
        outcome.update(self.monitor.report(job["detail"], self.observer))
        return outcome

    def attempt(self, probe: dict[str, Any], outcome: dict[str, Any]) -> None:
        for source in (*probe["setup"], *probe["steps"], probe["call"]):
            self.monitor.check_names(compiled(source))
        scope = dict(self.api.scope)
        for statement in probe["setup"]:
            self.set_up(statement, scope, alone=bool(probe["watch"]))
        for statement in probe["steps"]:
            self.monitor.run(functools.partial(eval, compiled(statement), scope), records=True)
        call = compiled(probe["call"])
        watched = {name: scope[name] for name in probe["watch"]}
        pickled = snapshot(watched)
        try:
            result = self.monitor.run(lambda: self.settle(eval(call, scope), outcome), records=True)
        except (MemoryError, RecursionError) as error:
            outcome.update(end="stuck", tainted=isinstance(error, MemoryError))
        except Exception as error:
            outcome.update(end="raised", error=self.monitor.describe(error))
        else:
            changes = []
            if pickled is None or pickled != snapshot(watched):
                changes = self.changes(probe, watched)
            changes.sort(key=lambda check: not check["view"].startswith("{0}"))
            outcome["fluent"] = result is not None and any(result is it for it in watched.values())
            if outcome["fluent"] and changes:
                checks = [{**it, "subject": ""} for it in changes if watched[it["subject"]] is result]
            elif result is None and changes:
                checks = changes
            else:
                checks = self.state({"": result}) + changes
            outcome.update(end="returned", checks=checks, changed=bool(changes))
            outcome["class"] = self.api.class_name(type(result))
            if not watched:
                outcome["echo"] = self.observer.echo(result)

    def set_up(self, statement: str, scope: dict[str, Any], alone: bool) -> None:
        """Tracing is slow, and says nothing new of a statement that stands `alone` and has run before."""
        code = functools.partial(eval, compiled(statement), scope)
        if alone and statement in self.harmless:
            code()
        else:
            self.monitor.run(code, records=False)
            if not self.monitor.found:
                self.harmless.add(statement)

    def changes(self, probe: dict[str, Any], watched: dict[str, Any]) -> list[dict[str, str]]:
        """How the watched variables differ from fresh ones that the call has not touched."""
        scope = dict(self.api.scope)
        for statement in (*probe["setup"], *probe["steps"]):
            eval(compiled(statement), scope)
        before = self.observer.state({name: scope[name] for name in watched})
        return [check for check in self.state(watched) if check not in before]

    def state(self, subjects: dict[str, Any]) -> list[dict[str, str]]:
        """A look runs the project's code too, such as `__str__`."""
        look = functools.partial(self.observer.state, subjects)
        return self.monitor.look(look) if self.monitor.guarded else look()

    def settle(self, result: Any, outcome: dict[str, Any]) -> Any:
        if inspect.iscoroutine(result):
            outcome["settle"] = "asyncio.run({0})"
            return asyncio.run(result)
        if inspect.isfunction(result) and self.api.owns_file(result.__code__.co_filename):
            arguments = (3, 5, 7)[: result.__code__.co_argcount or bool(result.__code__.co_flags & inspect.CO_VARARGS)]
            outcome["settle"] = f"{{0}}({', '.join(map(str, arguments))})"
            return result(*arguments)
        if not isinstance(result, Iterator):
            return result
        outcome["settle"] = "list({0})"
        items = []
        for item in itertools.islice(result, MAX_ITEMS + 1):
            # The next part may use up this one, as with `groupby`.
            if isinstance(item, Iterator):
                outcome["settle"] = "[list(part) for part in {0}]"
                item = list(itertools.islice(item, MAX_ITEMS + 1))
            items.append(item)
        if len(items) <= MAX_ITEMS:
            return items
        outcome["settle"] = outcome["settle"].replace("{0}", "itertools.islice({0}, 5)")
        return items[:5]

    def freeze(self, wanted: bool) -> None:
        if wanted and self.clock is None:
            self.clock = importlib.import_module("freezegun").freeze_time(FROZEN_AT)
            self.clock.start()
        elif not wanted and self.clock is not None:
            self.clock.stop()
            self.clock = None
        else:
            return
        self.monitor.remember_state()


def snapshot(watched: dict[str, Any]) -> bytes | None:
    """Bytes that stay the same only while the variables do. It is far quicker than a look at each."""
    try:
        return pickle.dumps(watched) if watched else b""
    except Exception:
        return None


def set_timers(seconds: float) -> None:
    """Neither timer has a handler: they end a child that is stuck in native code."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, 30 * seconds)


def limit_memory() -> None:
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as usage:
        limit = int(usage.read().split()[0]) * resource.getpagesize() + EXTRA_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def main() -> None:
    # The project may read and print as it likes without disturbing the conversation.
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    sys.path.append(os.getcwd())

    def reply(message: object) -> None:
        print(json.dumps(message), file=replies, flush=True)

    try:
        session = Session(json.loads(requests.readline()))
    except BaseException as error:
        reply({"error": f"{type(error).__name__}: {error}"})
        return
    reply(session.api.describe())
    runner = Runner(session.serve)
    # Collections in a fork would otherwise visit, and so copy, every page.
    gc.freeze()
    for line in requests:
        reply(runner.run(json.loads(line)))


if __name__ == "__main__":
    main()
