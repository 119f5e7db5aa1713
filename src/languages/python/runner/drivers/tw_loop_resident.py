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
from typing import TYPE_CHECKING, Any, Callable, NoReturn

import tw_loop_altered  # type: ignore[import-not-found]  # It is queries/altered.py.
from tw_loop_code import codes_in
from tw_loop_forks import Server
from tw_loop_record import Job, is_projects

if TYPE_CHECKING:
    # Of a case: its file, its test's name, and its row.
    Name = tuple[str, list[str], "str | None"]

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


def kind(code: CodeType) -> object:
    return code.co_firstlineno, code.co_name, code.co_freevars


class Catalogue:
    """Finds the cases that another process named. A table that is made of a set may have other rows here."""

    def __init__(self, names: list[Name]) -> None:
        self.names = names
        self.by_test: dict[tuple[str, ...], list[int]] = {}
        for number, (file, name, _) in enumerate(names):
            self.by_test.setdefault((file, *name), []).append(number)

    def find(self, number: int, wanted: Name) -> list[int]:
        """The case of that number, or else of that row, or else all of its test."""
        file, name, row = wanted
        if self.names[number : number + 1] == [(file, name, row)]:
            return [number]
        numbers = self.by_test.get((file, *name), [])
        return [it for it in numbers if self.names[it][2] == row] or numbers

    def match(self, wanted: list[Name]) -> list[int | None]:
        """The number of each, unless its test has lost a row. Those of one name are taken in order."""
        left: dict[tuple[str | None, ...], list[int]] = {}
        for number, (file, name, row) in enumerate(self.names):
            left.setdefault((row, file, *name), []).append(number)
        matches = []
        for file, name, row in wanted:
            numbers = left.get((row, file, *name))
            matches.append(((file, *name), numbers.pop(0) if numbers else None))
        unsteady = {test for test, number in matches if number is None}
        return [None if test in unsteady else number for test, number in matches]


class Resident:
    def __init__(self, server: Server, will_trace: bool) -> None:
        self.server = server
        self.tracer = Tracer()
        self.functions: dict[str, list[FunctionType]] = {}
        self.loaded: set[str] = set()
        # In a fork that traces, the number and name of each case by its identity.
        self.traced: dict[int, tuple[int, Name]] = {}
        self.started = 0.0
        self.has_altered: bool | None = None
        if will_trace:
            self.tracer.start()

    def choose(self, job: Job, cases: list[Any], name_of: Callable[[Any], Name]) -> list[Any]:
        """Returns only in a fork, with the cases that it is to run. `job` is then the fork's own."""
        loading = self.tracer.stop()
        if threading.active_count() > 1:
            # A fork has none of them, and a test that waits for one would wait for ever.
            self.server.answer("has threads")
            _exit(0)
        self.take_stock()
        catalogue = Catalogue([name_of(case) for case in cases])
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
            if rerun["cases"] is not None:
                found = (it for number, name in rerun["cases"] for it in catalogue.find(number, name))
                return [cases[number] for number in dict.fromkeys(found)]
            spared = catalogue.match(rerun["spared"])
            job.record("loading", lines=loading, spared=spared)
            numbers = sorted(set(range(len(cases))).difference(spared), reverse=rerun["backwards"])
            self.traced = {id(cases[number]): (number, catalogue.names[number]) for number in numbers}
            self.begin_case()
            return [cases[number] for number in numbers]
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

    def end_case(self, job: Job, case: object) -> None:
        if id(case) in self.traced:
            lines, seconds = self.tracer.stop(), _clocks[0]() - self.started
            number, (file, name, row) = self.traced[id(case)]
            job.record("case", number=number, file=file, name=name, row=row, lines=lines, seconds=seconds)
            self.begin_case()

    def leave(self, job: Job, is_orderly: bool) -> NoReturn:
        """Skips the hooks that end a run: they would take down what the next fork needs."""
        if self.has_altered is not None:
            job.record("altered", anything=self.has_altered)
        if is_orderly:
            job.record("done")
        _exit(0)
