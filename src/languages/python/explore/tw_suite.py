"""Runs the module's own tests in a fork, and writes down the calls that they make of it."""

from __future__ import annotations

import collections
import contextlib
import inspect
import itertools
import os
import signal
import sys
import tempfile
from types import FrameType
from typing import IO, TYPE_CHECKING, Any

import tw_monitor as monitor
from tw_child import Child
from tw_fixtures import stays_in
from tw_observe import Observer, Opaque

if TYPE_CHECKING:
    from tw_runner import Tests

MOST_TESTS = 100
MOST_PER_FUNCTION = 12
SECONDS = 5
READS = ("os.listdir", "os.scandir", "os.walk", "glob.glob", "glob.glob/2")
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


def record(tests: Tests, observer: Observer) -> list[str]:
    def serve(_requests: IO[str], replies: IO[str]) -> None:
        signal.setitimer(signal.ITIMER_REAL, SECONDS)
        temporary = os.path.realpath(tempfile.gettempdir())
        sys.addaudithook(lambda event, arguments: confine(temporary, event, arguments))
        sys.settrace(Recorder(observer, replies).enter)
        collections.deque(itertools.islice(tests(), MOST_TESTS), maxlen=0)

    child = Child(serve)
    calls = [line[:-1] for line in child.replies if line.endswith("\n")]
    child.end()
    return calls


def confine(temporary: str, event: str, arguments: tuple[Any, ...]) -> None:
    """Nobody tidies up after this run, so its tests change nothing but temporary files."""
    effect = monitor.effect_of_event(event)
    reads = event in READS or (event == "open" and not arguments[2] & WRITING)
    writes = effect == monitor.FILES and not reads and not stays_in(temporary, event, arguments)
    if writes or effect in (monitor.NETWORK, monitor.PROCESSES):
        raise PermissionError(f"{event} is not allowed while calls are recorded")


class Recorder:
    def __init__(self, observer: Observer, replies: IO[str]) -> None:
        self.observer, self.api, self.replies = observer, observer.api, replies
        self.file = self.api.module.__file__
        self.calls: dict[str, set[str]] = collections.defaultdict(set)
        # By id: an object, which is held so that the id stays its own, and the call that made it.
        self.made: dict[int, tuple[object, str]] = {}

    def enter(self, frame: FrameType, _event: str, _arg: Any) -> None:
        code = frame.f_code
        if code.co_filename == self.file or (code.co_name == "__init__" and self.api.owns_file(code.co_filename)):
            with contextlib.suppress(Exception):
                self.note(frame)

    def note(self, frame: FrameType) -> None:
        name = frame.f_code.co_name
        names, rest, keywords, values = inspect.getargvalues(frame)
        positional, named = names[: frame.f_code.co_argcount], names[frame.f_code.co_argcount :]
        receiver = values[positional.pop(0)] if positional[:1] in (["self"], ["cls"]) else None
        constructs = name == "__init__" and self.api.can_name(type(receiver)) and id(receiver) not in self.made
        name = type(receiver).__name__ if constructs else name
        if name.startswith(("_", "<")) or (len(self.calls[name]) >= MOST_PER_FUNCTION and not constructs):
            return
        given = [*(values[it] for it in positional), *values.get(rest or "", ())]
        options = {**{it: values[it] for it in named}, **values.get(keywords or "", {})}
        arguments = [*map(self.source, given), *(f"{key}={self.source(it)}" for key, it in options.items())]
        call = f"{name}({', '.join(arguments)})"
        if constructs:
            self.made[id(receiver)] = receiver, call
        if call not in self.calls[name] and len(self.calls[name]) < MOST_PER_FUNCTION:
            self.calls[name].add(call)
            print(call, file=self.replies, flush=True)

    def source(self, value: object) -> str:
        if id(value) in self.made:
            return self.made[id(value)][1]
        try:
            return self.observer.argument(value)
        except Opaque:
            return "unknown"
