"""Watches a probe run: its lines and operands, its steps, and whatever it tries to touch."""

from __future__ import annotations

import builtins
import contextlib
import dis
import functools
import inspect
import itertools
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

import tw_argparse
import tw_trees
import tw_wishes
from tw_api import Api
from tw_facts import Facts
from tw_fixtures import INPUT, Stage
from tw_models import DATABASE_EVENT
from tw_observe import Observer, Opaque
from tw_patch import KEEP, TICK, Patcher
from tw_state import State, counters

FILES, NETWORK, PROCESSES = "touches files", "uses the network", "starts a process"
RANDOM, CLOCK, WAITS = "uses randomness", "reads the clock", "waits"
MACHINE, SETS_VARIABLE = "depends on the machine", "changes the environment"
EVENTS = {
    **dict.fromkeys(("open", "os", "shutil", "tempfile", "glob", "sqlite3", "mmap"), FILES),
    **dict.fromkeys(("socket", "urllib", "http", "smtplib", "ftplib"), NETWORK),
    **dict.fromkeys(("subprocess", "os.system", "os.exec", "os.fork", "os.kill"), PROCESSES),
    **dict.fromkeys(("os.posix_spawn", "os.forkpty", "os.killpg", "webbrowser"), PROCESSES),
    **dict.fromkeys(("os.putenv", "os.unsetenv"), SETS_VARIABLE),
    "socket.gethostname": MACHINE,
    DATABASE_EVENT: "uses a database",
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
    "_connect": NETWORK,
}
# These touch the world for their own purposes, with no bearing on a result.
BYSTANDERS = re.compile(r"importlib|[/\\](logging|warnings|_py_warnings|gettext|linecache|zoneinfo|pytz)\b")
EVENT_LOOP = re.compile(r"[/\\](asyncio[/\\]|selectors\.py)")
# The functions in which the standard library waits, by their files and the names of their times.
WAITING = {"sleep": ("tasks.py", "delay"), "select": ("selectors.py", "timeout"), "wait": ("threading.py", "timeout")}
REVERSED = {"holds": "in", "accepts": "matches"}
MISCALLED = re.compile(
    r"<lambda>\(\) (takes|missing|got)|(len|str|max|bool|list|upper|isupper)(\(\))? (takes|expected)"
)
MAX_PATTERNS = 10_000
RAISE = dis.opmap["RAISE_VARARGS"]


class Stopped(KeyboardInterrupt):
    """Ends a probe. Ordinary handlers in the project do not catch it, and an event loop lets only this kind through."""


class Monitor:
    def __init__(self, module: ModuleType, api: Api, patcher: Patcher, facts: Facts, stage: Stage) -> None:
        self.stage = stage
        self.guards, self.guarded_names = facts.guards, facts.names_in(module)
        self.module, self.api, self.patcher = module, api, patcher
        self.file = patcher.file
        self.guarded = self.guards.setdefault(self.file, {})
        self.active = self.records = False
        self.reset(0, traced=False)
        self.state = State(api, counters(it for file in facts.files.values() for it in file.nodes))
        self.switches = facts.switches(self.file)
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

    def stop(self, **found: object) -> NoReturn:
        self.found = {**found, **self.found}
        raise Stopped

    def ask_for_input(self) -> NoReturn:
        self.stop(end="effect", effect="reads from the terminal", wants=INPUT)

    def check_variable(self, frame: FrameType) -> None:
        name, variables = frame.f_locals.get("key"), self.stage.variables
        # argparse asks only how to lay out its help.
        is_unset = not variables.is_busy and name not in variables.before and not tw_argparse.is_at_work(frame)
        if is_unset and self.acting_for(frame, True):
            self.stop(end="effect", effect="reads the environment", wants=name if isinstance(name, str) else "")

    def enter(self, frame: FrameType, _event: str, _arg: Any) -> Any:
        code = frame.f_code
        if code.co_filename != self.file:
            if code.co_name in WAITING and is_waiting(frame):
                self.stop(end="effect", effect=WAITS)
            if reads_environment(frame):
                self.check_variable(frame)
            if tw_argparse.reads_command_line(frame) and tw_argparse.VARIABLE not in self.stage.variables.replaced:
                offers = tw_argparse.command_lines(frame.f_locals["self"], self.module.__name__.partition(".")[0])
                self.stop(end="effect", effect="reads the command line", wants=tw_argparse.VARIABLE, offers=offers)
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
            switches = self.switches.get(frame.f_lineno) if frame.f_code.co_filename == self.file else None
            for name, offers in (switches or {"": []}).items():
                if name not in self.stage.variables.replaced:
                    self.stop(end="effect", effect=effect, wants=name, offers=offers)
        return self.check_line

    def check_names(self, code: CodeType) -> None:
        for name in code.co_names if self.guarded_names else ():
            if name in self.guarded_names:
                self.stop(end="effect", effect=self.guarded_names[name])

    def profile(self, frame: FrameType, event: str, function: Any) -> None:
        effect = event == "c_call" and effect_of_native(function)
        variables = self.stage.variables
        asks_where = effect == FILES and function is os.getcwd
        if effect == FILES and (variables.working_folder if asks_where else self.stage.allows_look(frame)):
            self.note_use("", frame)
        elif asks_where:
            self.touch(FILES, frame, wish=tw_wishes.in_working_folder)
        elif effect == FILES:
            self.touch_files(frame.f_locals.values(), frame)
        elif effect:
            self.touch(effect, frame)

    def audit(self, effect: str, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        variables = self.stage.variables
        if not self.active or variables.is_busy:
            return
        if effect == FILES and self.stage.allows(event, arguments, frame):
            self.note_use(event, frame)
        elif effect == FILES:
            self.touch_files(arguments[:1], frame)
        elif effect == SETS_VARIABLE:
            name = os.fsdecode(arguments[0])
            if variables.given.get(name) is None:
                self.touch(effect, frame, wish=lambda: {"wants": name, "offers": ['"old"']})
        else:
            self.touch(effect, frame, event != "socket.connect")

    def note_use(self, event: str, frame: FrameType) -> None:
        if self.api.owns_file(self.acting_for(frame, False) or ""):
            self.stage.is_used = True
            self.stage.is_unordered |= event in ("os.listdir", "os.scandir")

    def acting_for(self, frame: FrameType, loop_may: bool) -> str | None:
        """The file of the project or the probe that a frame works for. None if it minds its own business."""
        for caller, _ in traceback.walk_stack(frame):
            path = caller.f_code.co_filename
            if self.api.owns_file(path) or path.endswith(("<probe>", "tw_worker.py")):
                return path
            if BYSTANDERS.search(path) or "freezegun" in path or (loop_may and EVENT_LOOP.search(path)):
                return None
        return "<probe>"

    def touch_files(self, paths: Iterable[Any], frame: FrameType) -> None:
        self.touch(FILES, frame, wish=lambda: tw_wishes.for_files(paths, self.stage.variables, self.api.source))

    def touch(self, effect: str, frame: FrameType, loop_may: bool = True, wish: Callable[[], Any] = dict) -> None:
        if not self.acting_for(frame, loop_may and effect != PROCESSES):
            return
        if effect == CLOCK:
            self.found["reads_clock"] = True
        else:
            self.stop(end="effect", effect=effect, **wish())

    def pair_operands(self) -> None:
        relations, last = self.patcher.relations, self.last
        for key, value in list(self.operands.items()):
            slot = key % len(relations)
            last[slot] = value
            if relations[slot]:
                pairs = self.pairs.setdefault(slot, [])
                if len(pairs) < 6:
                    pairs.append((last.get(slot - 1), value))

    def describe(self, error: BaseException) -> dict[str, Any]:
        line, deliberate, in_argument, trace = 0, False, False, error.__traceback__
        while trace:
            code = trace.tb_frame.f_code
            in_argument = in_argument or (line > 0 and code.co_filename == "<probe>")
            line = trace.tb_lineno if code.co_filename == self.file else line
            deliberate = code.co_code[trace.tb_lasti] == RAISE and self.api.owns_file(code.co_filename)
            trace = trace.tb_next
        # A function that is called with the wrong arguments has no frame of its own yet.
        in_argument = in_argument or (isinstance(error, TypeError) and bool(MISCALLED.match(str(error))))
        unsupported = self.declined and isinstance(error, TypeError) and not line
        lineage = type(error).__mro__
        return {
            "class": next(it.__name__ for it in lineage if self.api.can_name(it)),
            "lineage": [it.__name__ for it in lineage],
            "message": str(error)[:300].encode(errors="replace").decode(),
            "deliberate": unsupported
            or (isinstance(error, SystemExit) and line > 0)
            or (deliberate and not isinstance(error, (AssertionError, NotImplementedError))),
            "in_argument": in_argument,
            "line": self.patcher.lines.get(line, line),
        }

    def report(self, detail: str, observer: Observer) -> dict[str, Any]:
        found = {**self.found, "steps": self.steps}
        if self.state.has_changed():
            found.update(end="effect", effect="changes the module's state", tainted=True)
            change = self.state.first_change()
            found.update({"wants": change[0], "offers": observer.replacements(change[1])} if change else {})
        elif self.state.has_changed_process():
            found.update(end="effect", effect="changes the state of the process", tainted=True)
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
                if relation == "is" and tw_trees.module_of(type(left)):
                    # The class that a node is tested for may be an argument.
                    yield {"relation": "compare", "left": type_names(right), "right": f"ast.{type(left).__name__}"}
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


def is_waiting(frame: FrameType) -> bool:
    """A probe has no other thread and no connection, so nothing but the time could end a wait."""
    file, time = WAITING[frame.f_code.co_name]
    # An event that is set returns at once, and one that is not goes on to a condition.
    is_blocking = not isinstance(frame.f_locals.get("self"), threading.Event)
    return frame.f_code.co_filename.endswith(os.sep + file) and is_blocking and frame.f_locals.get(time) != 0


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
    is_node = (inspect.isclass(it) and tw_trees.module_of(it) for it in members)
    return "|".join("Ast" * bool(node) + getattr(it, "__name__", "Any") for it, node in zip(members, is_node))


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
