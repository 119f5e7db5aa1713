"""Runs probes against one module for tw-loop's built-in writer: a line of JSON in, a line out."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import gc
import importlib
import inspect
import itertools
import json
import os
import pickle
import resource
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from types import CodeType
from typing import IO, TYPE_CHECKING, Any, NoReturn

import tw_models
import tw_runner
import tw_suite
from tw_api import Api
from tw_child import Runner
from tw_clock import Clock
from tw_facts import Facts
from tw_fixtures import FOLDER, OUTPUT, WARNING, Stage, Terminal
from tw_loading import Loading
from tw_monitor import CLOCK, Monitor, Stopped, unwatched
from tw_observe import MAX_ITEMS, Observer, Opaque
from tw_patch import Patcher

if TYPE_CHECKING:
    from tw_runner import Tests

EXTRA_MEMORY = 512 << 20
STEPS_PER_SECOND = 100_000
SLOWEST_FREEZE = 3
ENTER = "with "
FUNCTION_NAMES = ("f", "fn", "func", "function", "method", "wrapped", "callback")


@functools.lru_cache(maxsize=4096)
def compiled(source: str) -> CodeType:
    try:
        return compile(source, "<probe>", "eval")
    except SyntaxError:
        return compile(source, "<probe>", "exec")


def call_of(probe: dict[str, Any]) -> str:
    call: str = probe["call"]
    return call[len(ENTER) :] if call.startswith(ENTER) else call


class Failed(Exception):
    """Holds what the call under test raised, as opposed to its set-up or a look at its result."""


class Session:
    def __init__(self, load: dict[str, Any], loading: Loading) -> None:
        self.loading, facts = loading, loading.facts
        tw_models.set_up_django()
        module = importlib.import_module(load["module"])
        self.api = Api(module, load["root"], load["source"])
        self.clock = Clock(module, self.api.tree)
        self.description = {**self.api.describe(), **self.clock.describe()}
        facts.settle()
        self.loading.after_import = facts.settle
        self.stage = Stage()
        self.observer = Observer(self.api, self.stage)
        self.patcher = Patcher(module, load["source"])
        self.monitor = Monitor(module, self.api, self.patcher, facts, self.stage)
        self.terminal = Terminal(self.monitor.ask_for_input)
        # Making a mock is long work in Python, and touches nothing.
        mocks = (name for name in ("Mock", "AsyncMock") if self.api.names.get(name) == {"module": "unittest.mock"})
        self.scope = {**self.api.scope, **{name: unwatched(self.api.scope[name]) for name in mocks}}
        # The class of the warning that a probe is to give, and that of each which it gave; None for a library's.
        self.awaited: Any = None
        self.warned: list[type | None] = []
        self.forbids_warnings = tw_runner.forbids_warnings()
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
        self.stage.begin(self.terminal)
        self.monitor.state.begin()
        self.awaited, self.warned = None, []
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = self.note_warning
            self.monitor.active = True
            with contextlib.suppress(Stopped, Exception, SystemExit):
                self.attempt(probe, outcome)
            self.monitor.active = False
        outcome["leaves_folder_alone"] = bool(self.stage.folders) and not self.stage.is_used
        self.stage.end()
        if outcome.get("end") in ("returned", "raised"):
            outcome.update(self.by_warnings(outcome["end"]))
        outcome.update(self.monitor.report(job["detail"], self.observer))
        return outcome

    def note_warning(self, message: object, category: type, *_: Any, **__: Any) -> None:
        """Only a warning that the project gives in so many words is the same everywhere."""
        frames = (it for it, _ in traceback.walk_stack(sys._getframe(1)))
        giver = next(it for it in frames if not it.f_code.co_filename.endswith("warnings.py"))
        is_own = self.api.owns_file(giver.f_code.co_filename) and "warn" in giver.f_code.co_names
        if is_own or self.forbids_warnings:
            self.warned.append(next(it for it in category.__mro__ if self.api.can_name(it)) if is_own else None)

    def by_warnings(self, end: str) -> dict[str, Any]:
        kinds = set(self.warned)
        if kinds == {self.awaited} - {None}:
            return {}
        if not kinds:
            # None of the checks holds in a block that waits for a warning in vain.
            return {"checks": []} if end == "returned" else {"end": "invalid"}
        offers = [it.__name__ for it in kinds if it and len(kinds) == 1]
        return {"end": "effect", "effect": "gives a warning", "wants": WARNING * bool(offers), "offers": offers}

    def attempt(self, probe: dict[str, Any], outcome: dict[str, Any]) -> None:
        blocks = [it for it in probe["setup"] if it.startswith(ENTER + WARNING)]
        for block in blocks:
            self.awaited = eval(compiled(block[len(ENTER + WARNING) :]), dict(self.scope))
        probe = {**probe, "setup": [it for it in probe["setup"] if it not in blocks]}
        for source in (*probe["setup"], *probe["steps"], call_of(probe)):
            self.monitor.check_names(compiled(source))
        scope = self.fresh_scope(probe)
        for statement in probe["setup"]:
            self.set_up(statement, scope, alone=bool(probe["watch"]) and not self.stage.folders)
        for statement in probe["steps"]:
            self.monitor.run(functools.partial(eval, compiled(statement), scope), records=True)
        watched = {name: scope[name] for name in probe["watch"]}
        try:
            checks = (self.enter if probe["call"].startswith(ENTER) else self.call)(probe, scope, watched, outcome)
        except Failed as failure:
            error = failure.args[0]
            if isinstance(error, (MemoryError, RecursionError)):
                outcome.update(end="stuck", tainted=isinstance(error, MemoryError))
            else:
                outcome.update(end="raised", error=self.monitor.describe(error))
        else:
            outcome.update(end="returned", checks=checks)

    def fresh_scope(self, probe: dict[str, Any]) -> dict[str, Any]:
        return {**self.scope, **self.stage.fixtures(with_folder=FOLDER in probe["watch"])}

    def run(self, code: Callable[[], Any]) -> Any:
        try:
            return self.monitor.run(code, records=True)
        except (Exception, SystemExit) as error:
            raise Failed(error) from None

    def call(self, probe: dict[str, Any], scope: dict[str, Any], watched: dict[str, Any], outcome: Any) -> list[Any]:
        pickled = None if self.stage.folders else snapshot(watched)
        shared = self.observer.shared()
        result = self.run(lambda: self.settle(eval(compiled(probe["call"]), scope), outcome))
        printed, shared_after = self.printed(), self.observer.shared()
        changes = []
        if pickled is None or pickled != snapshot(watched):
            after = self.state(watched)
            before = self.before(probe)
            changes = [it for it in after if it not in before]
        changes += [it for it in shared_after if it not in shared]
        changes.sort(key=lambda check: not check["view"].startswith("{0}"))
        outcome["changed"] = bool(changes)
        outcome["fluent"] = result is not None and any(result is it for it in watched.values())
        twins = (it for it in watched.values() if type(it) is type(result) and self.api.owns(type(it)))
        outcome["is_a_copy"] = any(snapshot({"": it}) == (snapshot({"": result}) or b"") for it in twins)
        outcome["class"] = self.api.class_name(type(result))
        if not watched:
            outcome["echo"] = self.observer.echo(result)
        if outcome["fluent"] and changes:
            return [{**it, "subject": ""} for it in changes if watched.get(it["subject"]) is result] + printed
        return (changes if result is None and changes else self.state({"": result}) + changes) + printed

    def enter(self, probe: dict[str, Any], scope: dict[str, Any], watched: dict[str, Any], outcome: Any) -> list[Any]:
        """What a `with` block is given, what it finds changed, and what its end changes."""
        manager = self.run(lambda: eval(compiled(call_of(probe)), scope))
        given = self.run(manager.__enter__)
        is_new = given is not None and not any(given is it for it in watched.values())
        result, inside = self.state({"": given}) if is_new else [], self.state(watched)
        self.run(lambda: manager.__exit__(None, None, None))
        after = [it for it in self.state(watched) if it not in inside] + self.printed()
        before = self.before(probe)
        return [{**it, "inside": True} for it in result + inside if it not in before] + after

    def printed(self) -> list[dict[str, str]]:
        with contextlib.suppress(Opaque):
            texts = self.stage.output()
            return [{"subject": OUTPUT, "view": view, "value": self.observer.literal(it)} for view, it in texts]
        return []

    def set_up(self, statement: str, scope: dict[str, Any], alone: bool) -> None:
        """Tracing is slow, and says nothing new of a statement that stands `alone` and has run before."""
        code = functools.partial(eval, compiled(statement), scope)
        if alone and statement in self.harmless:
            code()
        else:
            self.monitor.run(code, records=False)
            if not self.monitor.found and not self.stage.variables.is_used():
                self.harmless.add(statement)

    def before(self, probe: dict[str, Any]) -> list[dict[str, str]]:
        """The state of fresh variables, which the call has not touched."""
        scope = self.fresh_scope(probe)
        for statement in (*probe["setup"], *probe["steps"]):
            eval(compiled(statement), scope)
        return self.observer.state({name: scope[name] for name in probe["watch"]})

    def state(self, subjects: dict[str, Any]) -> list[dict[str, str]]:
        """A look runs the project's code too, such as `__str__`."""
        look = functools.partial(self.observer.state, subjects)
        return self.monitor.look(look) if self.monitor.guarded else look()

    def settle(self, result: Any, outcome: dict[str, Any]) -> Any:
        if inspect.iscoroutine(result):
            outcome["settle"] = "asyncio.run({0})"
            return asyncio.run(result)
        if inspect.isfunction(result) and self.api.owns_file(result.__code__.co_filename):
            code, form = result.__code__, "{0}"
            if code.co_argcount == 1 and code.co_varnames[0] in FUNCTION_NAMES:
                result, form = result(eval(compiled("lambda x: x * 2"))), "{0}(lambda x: x * 2)"
                code = result.__code__
            arguments = (3, 5, 7)[: code.co_argcount or bool(code.co_flags & inspect.CO_VARARGS)]
            outcome["settle"] = f"{form}({', '.join(map(str, arguments))})"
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
        if wanted == bool(self.clock.stopped):
            return
        if wanted:
            self.clock.stop(lambda: self.monitor.stop(end="effect", effect=CLOCK))
        else:
            self.clock.start()
        self.monitor.state.remember()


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

    def work(tests: Tests) -> NoReturn:
        try:
            session = Session(load, loading)
        except BaseException as error:
            reply({"error": f"{type(error).__name__}: {error}"})
            os._exit(0)
        # Collections in a fork would otherwise visit, and so copy, every page.
        gc.freeze()
        records = load["records"] and os.path.exists(home)
        reply({**session.description, "calls": tw_suite.record(tests, session.observer) if records else []})
        runner = Runner(session.serve)
        for line in requests:
            reply(runner.run(json.loads(line)))
        os._exit(0)

    load = json.loads(requests.readline())
    loading, home = Loading(Facts(load["root"], load["set_up"])), os.path.join(load["root"], load["home"][0])
    tw_runner.enter(load["runner"], home, work)


if __name__ == "__main__":
    main()
