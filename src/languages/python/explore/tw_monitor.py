"""Watches a probe run: its lines and operands, its steps, and whatever it tries to touch."""

from __future__ import annotations

import builtins
import collections
import contextlib
import dis
import functools
import inspect
import itertools
import operator
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any

from tw_api import Api
from tw_facts import Facts
from tw_observe import Observer, Opaque
from tw_patch import CACHE_NAME, KEEP, TICK, Patcher

FILES, NETWORK, PROCESSES = "touches files", "uses the network", "starts a process"
RANDOM, CLOCK, WAITS = "uses randomness", "reads the clock", "waits"
MACHINE = "depends on the machine"
EVENTS = {
    **dict.fromkeys(("open", "os", "shutil", "tempfile", "glob", "sqlite3", "mmap"), FILES),
    **dict.fromkeys(("socket", "urllib", "http", "smtplib", "ftplib"), NETWORK),
    **dict.fromkeys(("subprocess", "os.system", "os.exec", "os.fork", "os.kill"), PROCESSES),
    **dict.fromkeys(("os.posix_spawn", "os.forkpty", "os.killpg", "webbrowser"), PROCESSES),
    **dict.fromkeys(("os.putenv", "os.unsetenv"), "changes the environment"),
    "socket.gethostname": MACHINE,
    "builtins.input": "reads from the terminal",
}
# Tracing itself raises these all the time.
OWN_EVENTS = frozenset(("object.__getattr__", "sys.settrace", "sys.setprofile", "exec"))
NATIVE = {
    **dict.fromkeys(("stat", "lstat", "access", "getcwd", "readlink"), FILES),
    **dict.fromkeys(("urandom", "Random.random", "Random.getrandbits", "Random.seed"), RANDOM),
    **dict.fromkeys(("time", "time_ns", "monotonic", "perf_counter", "process_time"), CLOCK),
    **dict.fromkeys(("datetime.now", "datetime.utcnow", "datetime.today", "date.today"), CLOCK),
    **dict.fromkeys(("start_new_thread", "start_joinable_thread"), "starts a thread"),
    **dict.fromkeys(("getpid", "getuid", "uname", "cpu_count", "getpwuid", "getlogin"), MACHINE),
    "sleep": WAITS,
}
# These touch the world for their own purposes, with no bearing on a result.
BYSTANDERS = re.compile(r"importlib|[/\\](logging|warnings|_py_warnings|gettext|linecache|zoneinfo|pytz)\b")
EVENT_LOOP = re.compile(r"[/\\](asyncio[/\\]|selectors\.py)")
REVERSED = {"holds": "in", "accepts": "matches"}
PLAIN = (list, dict, set, collections.defaultdict, collections.OrderedDict, collections.Counter)
MAX_COMPARED = 200
MAX_PATTERNS = 10_000
RAISE = dis.opmap["RAISE_VARARGS"]


class Stopped(BaseException):
    """Ends a probe. Ordinary handlers in the project do not catch it."""


class Monitor:
    def __init__(self, module: ModuleType, api: Api, patcher: Patcher, facts: Facts) -> None:
        self.guards, self.guarded_names = facts.guards, facts.names_in(module)
        self.module, self.api, self.patcher = module, api, patcher
        self.file = patcher.file
        self.guarded = self.guards.setdefault(self.file, {})
        self.active = self.records = False
        self.reset(0, traced=False)
        self.remember_state()
        # Native callables that no tracer sees: a hook in Python would cost more than all the rest.
        self.operands: dict[int, Any] = {}
        setattr(builtins, KEEP, functools.partial(self.operands.setdefault))
        setattr(builtins, TICK, itertools.count(0, len(patcher.relations)).__next__)

    def reset(self, limit: int, traced: bool) -> None:
        self.limit, self.traced, self.steps = limit, traced, 0
        self.found: dict[str, Any] = {}
        self.declined = False
        self.arcs: set[tuple[int, int]] = set()
        self.last: dict[int, Any] = {}
        self.pairs: dict[int, list[tuple[Any, Any]]] = {}

    def guard(self) -> None:
        # Compiling a pattern is long work in Python, and touches nothing.
        compiler: Any = vars(re).get("_compiler") or vars(re)["sre_compile"]
        compiler.compile = unwatched(compiler.compile)
        vars(re)["_MAXCACHE"] = MAX_PATTERNS

    def run(self, code: Callable[[], Any], records: bool) -> Any:
        """Runs project code under the step limit. Only traced jobs look out for native calls."""
        self.records = records and self.traced
        self.operands.clear()
        sys.settrace(self.enter)
        if self.traced:
            sys.setprofile(self.profile)
        try:
            return code()
        finally:
            sys.setprofile(None)
            sys.settrace(None)
            if self.records:
                self.pair_operands()
            self.records = False

    def look(self, code: Callable[[], Any]) -> Any:
        """Runs a look at a result, which is mostly our own code, and so stops only for a guarded line."""
        guarded = {path for path, lines in self.guards.items() if lines}
        sys.settrace(lambda frame, *_: self.check_line if frame.f_code.co_filename in guarded else None)
        try:
            return code()
        finally:
            sys.settrace(None)

    def stop(self, **found: str) -> None:
        self.found = {**found, **self.found}
        raise Stopped

    def enter(self, frame: FrameType, _event: str, _arg: Any) -> Any:
        code = frame.f_code
        if code.co_filename != self.file:
            if code.co_name == "sleep" and frame.f_locals.get("delay"):
                self.stop(end="effect", effect=WAITS)
            if reads_environment(frame):
                self.touch("reads the environment", frame)
            return self.check_line if self.guards.get(code.co_filename) else None
        if not self.records:
            return self.count
        lines, named, previous = self.patcher.lines, code.co_name[0] != "<", 0

        def step(frame: FrameType, event: str, arg: Any) -> Any:
            nonlocal previous
            if event == "line":
                self.steps += 1
                if self.steps > self.limit:
                    self.stop(end="stuck")
                if frame.f_lineno in self.guarded:
                    self.check_line(frame, event, arg)
                line = lines.get(frame.f_lineno, frame.f_lineno)
                if line != previous and (named or previous):
                    self.arcs.add((previous, line))
                previous = line
            elif event == "exception":
                if not issubclass(arg[0], (StopIteration, GeneratorExit)):
                    self.found["recovered"] = True
                    previous = 0
            elif named and previous:
                self.arcs.add((previous, 0))
                self.declined = arg is NotImplemented
            return step

        return step

    def count(self, frame: FrameType, event: str, arg: Any) -> Any:
        self.steps += event == "line"
        if self.steps > self.limit:
            self.stop(end="stuck")
        if self.guarded:
            self.check_line(frame, event, arg)
        return self.count

    def check_line(self, frame: FrameType, event: str, _arg: Any) -> Any:
        effect = self.guards[frame.f_code.co_filename].get(frame.f_lineno)
        if effect and event == "line":
            self.stop(end="effect", effect=effect)
        return self.check_line

    def check_names(self, code: CodeType) -> None:
        for name in code.co_names if self.guarded_names else ():
            if name in self.guarded_names:
                self.stop(end="effect", effect=self.guarded_names[name])

    def profile(self, frame: FrameType, event: str, function: Any) -> None:
        effect = event == "c_call" and effect_of_native(function)
        if effect:
            self.touch(effect, frame)

    def audit(self, effect: str, event: str, frame: FrameType) -> None:
        if self.active:
            self.touch(effect, frame, event != "socket.connect")

    def touch(self, effect: str, frame: FrameType, loop_may: bool = True) -> None:
        for caller, _ in traceback.walk_stack(frame):
            path = caller.f_code.co_filename
            if self.api.owns_file(path) or path == "<probe>":
                break
            if BYSTANDERS.search(path) or "freezegun" in path:
                return
            if loop_may and effect != PROCESSES and EVENT_LOOP.search(path):
                return
        if effect == CLOCK:
            self.found["reads_clock"] = True
        else:
            self.stop(end="effect", effect=effect)

    def pair_operands(self) -> None:
        relations, last = self.patcher.relations, self.last
        for key, value in list(self.operands.items()):
            slot = key % len(relations)
            last[slot] = value
            if relations[slot]:
                pairs = self.pairs.setdefault(slot, [])
                if len(pairs) < 6:
                    pairs.append((last.get(slot - 1), value))

    def describe(self, error: Exception) -> dict[str, Any]:
        line, deliberate, in_argument, trace = 0, False, False, error.__traceback__
        while trace:
            code = trace.tb_frame.f_code
            in_argument = in_argument or (line > 0 and code.co_filename == "<probe>")
            line = trace.tb_lineno if code.co_filename == self.file else line
            deliberate = code.co_code[trace.tb_lasti] == RAISE and self.api.owns_file(code.co_filename)
            trace = trace.tb_next
        unsupported = self.declined and isinstance(error, TypeError) and not line
        lineage = type(error).__mro__
        return {
            "class": next(it.__name__ for it in lineage if self.api.can_name(it)),
            "lineage": [it.__name__ for it in lineage],
            "message": str(error)[:300].encode(errors="replace").decode(),
            "deliberate": unsupported or (deliberate and not isinstance(error, (AssertionError, NotImplementedError))),
            "in_argument": in_argument,
            "line": self.patcher.lines.get(line, line),
        }

    def remember_state(self) -> None:
        """Notes the module's variables and containers, to tell when a probe changes them."""
        holders: list[dict[str, Any] | Any] = [vars(self.module)]
        for value in vars(self.module).values():
            kind = value if inspect.isclass(value) else type(value)
            if self.api.owns(kind) and hasattr(value, "__dict__"):
                holders.append(vars(value))
        variables = [
            (holder, name)
            for holder in holders
            for name, value in holder.items()
            if not callable(value) and not name.startswith("__") and not CACHE_NAME.search(name)
        ]
        self.getters = [functools.partial(holder.get, name) for holder, name in variables]
        self.values: list[Any] = [get() for get in self.getters]
        self.containers = [it for it in self.values if type(it) in PLAIN and len(it) < MAX_COMPARED]
        self.copies = [it.copy() for it in self.containers]
        self.sized = [it for it in self.values if isinstance(it, (list, dict, set))]
        self.sizes = list(map(len, self.sized))

    def state_changed(self) -> bool:
        rebound = any(map(operator.is_not, [get() for get in self.getters], self.values))
        try:
            return rebound or list(map(len, self.sized)) != self.sizes or self.containers != self.copies
        except Exception:  # Only a new item is ever compared.
            return True

    def report(self, detail: str, observer: Observer) -> dict[str, Any]:
        found = {**self.found, "steps": self.steps}
        if self.state_changed():
            found.update(end="effect", effect="changes the module's state", tainted=True)
        if detail != "result":
            found["arcs"] = sorted(self.arcs)
            marks = (8 * slot + nearness(*it) for slot, pairs in self.pairs.items() for it in pairs)
            found["marks"] = sorted(set(marks))
        if detail == "operands":
            found["comparisons"] = list(self.comparisons(observer))
        return found

    def comparisons(self, observer: Observer) -> Iterator[dict[str, str]]:
        for slot, pairs in self.pairs.items():
            relation = self.patcher.relations[slot] or ""
            for pair in pairs[:3]:
                left, right = pair[::-1] if relation in REVERSED else pair
                with contextlib.suppress(Opaque):
                    yield {
                        "relation": REVERSED.get(relation, relation),
                        "left": "" if relation == "is" and self.api.owns(type(left)) else operand(left, observer),
                        "right": type_names(right) if relation == "is" else operand(right, observer),
                    }


def effect_of_native(function: Any) -> str | None:
    return NATIVE.get(function.__qualname__) or (RANDOM if function.__name__ in ("random", "getrandbits") else None)


def effect_of_event(event: str) -> str | None:
    return EVENTS.get(event) or EVENTS.get(event.partition(".")[0])


def reads_environment(frame: FrameType) -> bool:
    return frame.f_code.co_name in ("__getitem__", "__iter__") and frame.f_locals.get("self") is os.environ


def unwatched(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **named: Any) -> Any:
        trace, profile = sys.gettrace(), sys.getprofile()
        sys.setprofile(None)
        sys.settrace(None)
        try:
            return function(*arguments, **named)
        finally:
            sys.settrace(trace)
            sys.setprofile(profile)

    return call


def operand(value: Any, observer: Observer) -> str:
    if isinstance(value, re.Pattern) and isinstance(value.pattern, str):
        return repr("(?x)" * bool(value.flags & re.VERBOSE) + value.pattern)
    try:
        return observer.literal(value)
    except Opaque:
        if not isinstance(value, (dict, list, tuple, range)):
            raise
        return observer.literal(list(itertools.islice(value, 20)))


def type_names(kinds: Any) -> str:
    members = kinds if isinstance(kinds, tuple) else getattr(kinds, "__args__", (kinds,))
    return "|".join(getattr(it, "__name__", "Any") for it in members)


def nearness(left: Any, right: Any) -> int:
    """A small number that changes when two operands meet, or pass each other."""
    if type(left) in (int, float) and type(right) in (int, float):
        if left == right:
            return 0
        adjacent = type(left) is type(right) is int and abs(left - right) == 1
        return 1 + int(left > right) + 2 * int(adjacent)
    for member, whole in ((left, right), (right, left)):
        if type(member) in (str, int) and type(whole) in (dict, set, frozenset, list, tuple):
            return 5 + (type(whole) in (dict, set, frozenset) and member in whole)
    return 7 * (type(left) is type(right) is str and (left in right or right in left))
