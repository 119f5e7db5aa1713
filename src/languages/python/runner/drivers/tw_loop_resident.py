"""Stays between collecting the suite and running it, and runs some of its cases in each fork.

The project is loaded once. A fork gives one function the body that it now has on disk.
"""

from __future__ import annotations
import __future__

import gc
import json
import os
import signal
import sys
import threading
from importlib.util import decode_source
from time import perf_counter
from types import CodeType, FrameType, FunctionType
from typing import Any, Callable, Iterator, NoReturn

import tw_loop_altered  # type: ignore[import-not-found]  # It is queries/altered.py.
from tw_loop_forks import Server
from tw_loop_record import Job, is_projects

# Suites patch these. freezegun also replaces the clock wherever a module has it under a name.
_exit, _clocks = os._exit, [perf_counter]


class Tracer:
    """Notes the lines of the project that run. coverage.py would write to a database for each case."""

    def __init__(self) -> None:
        self.lines: dict[str, set[int]] = {}
        self.tracers: dict[str, Any] = {}

    def on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        file = frame.f_code.co_filename
        if file not in self.tracers:
            self.tracers[file] = self.tracer_for(file)
        return self.tracers[file]

    def tracer_for(self, file: str) -> Callable[..., Any] | None:
        if not is_projects(file):
            return None
        add = self.lines.setdefault(file, set()).add

        def on_line(frame: FrameType, _event: str, _argument: object) -> Any:
            add(frame.f_lineno)
            return on_line

        return on_line

    def start(self) -> None:
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def stop(self) -> dict[str, list[int]]:
        """What has run since `start`."""
        sys.settrace(None)
        threading.settrace(None)
        ran = {file: list(filter(None, lines.copy())) for file, lines in list(self.lines.items()) if lines}
        for file in ran:
            self.lines[file].clear()
        return ran


def compile_alone(file: str, first: int, last: int, owner: str | None, flags: int) -> CodeType:
    """One function on its own lines, which is far quicker than its file."""
    with open(file, "rb") as source:
        lines = decode_source(source.read()).split("\n")[first - 1 : last]
    # A class gives private names their prefix, and `super` its cell.
    header = f"class {owner.rpartition('.')[2]}:" if owner else "if True:"
    above = [header if lines[0][:1].isspace() else ""] + [""] * first
    text = "\n".join(above[: first - 1] + lines) + "\n"
    code: CodeType = compile(text, file, "exec", flags & __future__.annotations.compiler_flag, dont_inherit=True)
    return code


def codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from codes_in(constant)


def kind(code: CodeType) -> object:
    return code.co_firstlineno, code.co_name, code.co_freevars


class Resident:
    def __init__(self, server: Server, will_trace: bool) -> None:
        self.server = server
        self.tracer = Tracer()
        self.functions: dict[str, list[FunctionType]] = {}
        self.loaded: set[str] = set()
        # In a fork that traces, the number of each case by its identity.
        self.numbers: dict[int, int] = {}
        self.started = 0.0
        self.has_altered: bool | None = None
        if will_trace:
            self.tracer.start()

    def choose(self, job: Job, cases: list[Any]) -> list[Any]:
        """Returns only in a fork, with the cases that it is to run. `job` is then the fork's own."""
        loading = self.tracer.stop()
        if threading.active_count() > 1:
            # A fork has none of them, and a test that waits for one would wait for ever.
            self.server.answer("has threads")
            _exit(0)
        self.take_stock()
        self.server.answer("ready")
        for request in self.server.each_request():
            rerun = json.loads(request)["rerun"]
            if not self.server.fork(request, rerun["clock_seconds"]):
                continue
            job.read(request)
            job.fail_fast = rerun["fail_fast"]
            if rerun["changed"] and not self.swap(*rerun["changed"]):
                job.record("declined")
                _exit(0)
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, rerun["processor_seconds"])
            if rerun["numbers"] is not None:
                return [cases[number] for number in rerun["numbers"] if number < len(cases)]
            job.record("loading", lines=loading)
            self.numbers = {id(case): number for number, case in enumerate(cases)}
            self.begin_case()
            return cases[::-1] if rerun["backwards"] else list(cases)
        _exit(0)

    def take_stock(self) -> None:
        # A mutant would otherwise compile this helper in each fork.
        vars(sys)["tw_altered"] = self.alter
        for it in gc.get_objects():
            if type(it) is FunctionType and is_projects(it.__code__.co_filename):
                self.functions.setdefault(it.__code__.co_filename, []).append(it)
        modules = list(sys.modules.values())
        self.loaded = {str(getattr(module, "__dict__", {}).get("__file__")) for module in modules}

    def alter(self, value: object) -> object:
        result = tw_loop_altered.altered(value)
        self.has_altered = self.has_altered or result is not value
        return result

    def swap(self, file: str, first: int, last: int, owner: str | None) -> bool:
        """Whether a function, and each closure that it has made, could be given its new code."""
        live = [it for it in self.functions.get(file, []) if first <= it.__code__.co_firstlineno <= last]
        if not live:
            return file not in self.loaded
        try:
            codes = list(codes_in(compile_alone(file, first, last, owner, live[0].__code__.co_flags)))
        except SyntaxError:
            return False
        for function in live:
            fitting = [code for code in codes if kind(code) == kind(function.__code__)]
            if len(fitting) != 1:
                return False
            function.__code__ = fitting[0]
        return True

    def begin_case(self) -> None:
        self.started = _clocks[0]()
        self.tracer.start()

    def end_case(self, job: Job, case: object, test: tuple[str, list[str]], row: str | None) -> None:
        if id(case) in self.numbers:
            lines, seconds = self.tracer.stop(), _clocks[0]() - self.started
            number = self.numbers[id(case)]
            job.record("case", number=number, file=test[0], name=test[1], row=row, lines=lines, seconds=seconds)
            self.begin_case()

    def leave(self, job: Job, is_orderly: bool) -> NoReturn:
        """Skips the hooks that end a run: they would take down what the next fork needs."""
        if self.has_altered is not None:
            job.record("altered", anything=self.has_altered)
        if is_orderly:
            job.record("done")
        _exit(0)
