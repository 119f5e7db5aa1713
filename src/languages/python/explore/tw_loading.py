"""Watches the project's modules as they are imported, and tells `Facts` what each line asked of the machine."""

from __future__ import annotations

import importlib.machinery
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

import tw_monitor as monitor
from tw_facts import COMMITTED, ENVIRONMENT, MACHINE, PLACE, UNCOMMITTED, Facts, Trace

SOURCES = {
    # Without its path, a look at a file is taken for a look at the project's own.
    monitor.FILES: PLACE,
    monitor.NETWORK: "the network",
    monitor.PROCESSES: "another program",
    monitor.RANDOM: "chance",
    monitor.CLOCK: "the time of its import",
    monitor.MACHINE: MACHINE,
}
LIBRARIES = tuple({os.path.join(it, "lib", "") for it in (sys.prefix, sys.base_prefix)})


class Loading:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.depth = 0
        # Who hears of events between imports. A hook cannot be removed, and each slows every probe.
        self.listener: Callable[[str, str, tuple[Any, ...], FrameType], None] | None = None
        self.after_import: Callable[[], None] = lambda: None
        sys.addaudithook(self.audit)
        loader: Any = importlib.machinery.SourceFileLoader
        run = loader.exec_module
        loader.exec_module = lambda it, module: self.execute(run, it, module)

    def owns(self, path: str) -> bool:
        return path.startswith(self.facts.root) and "site-packages" not in path

    def execute(self, run: Callable[[Any, ModuleType], None], loader: Any, module: ModuleType) -> None:
        profile, is_own = sys.getprofile(), self.owns(loader.path)
        sys.setprofile(self.profile if is_own else None)
        self.depth += is_own
        try:
            run(loader, module)
            sys.setprofile(None)
            if is_own:
                monitor.unwatched(self.study)(module, loader)
        finally:
            self.depth -= is_own
            sys.setprofile(profile)

    def study(self, module: ModuleType, loader: Any) -> None:
        # A long sum is a deep tree.
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(10 * limit)
        self.facts.study(module, loader.path, loader.get_data(loader.path))
        sys.setrecursionlimit(limit)
        self.after_import()

    def profile(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call":
            self.note(SOURCES.get(monitor.effect_of_native(function) or ""), frame)
        elif event == "call" and monitor.reads_environment(frame):
            self.note(ENVIRONMENT, frame)
        elif event == "call" and self.owns(frame.f_code.co_filename) and is_function(frame):
            self.trace_at(frame).called.add(frame.f_code)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        effect = event not in monitor.OWN_EVENTS and monitor.effect_of_event(event)
        if not effect:
            return
        if self.depth:
            is_file = effect == monitor.FILES and arguments and isinstance(arguments[0], (str, bytes, os.PathLike))
            source = self.file(os.fsdecode(arguments[0])) if is_file else SOURCES.get(effect)
            self.note(source, sys._getframe(1))
        elif self.listener:
            self.listener(effect, event, arguments, sys._getframe(1))

    def file(self, path: str) -> str | None:
        if path.startswith(LIBRARIES) or "-packages" in path or path == ":memory:":
            return None
        return COMMITTED if self.facts.is_committed(path) else UNCOMMITTED

    def note(self, source: str | None, frame: FrameType) -> None:
        for caller, _ in traceback.walk_stack(frame) if source else ():
            path = caller.f_code.co_filename
            if source and self.owns(path):
                self.trace_at(caller).sources.append(source)
            if self.owns(path) or path == __file__ or monitor.BYSTANDERS.search(path):
                return

    def trace_at(self, frame: FrameType) -> Trace:
        """That of the statement of a module or class on whose behalf the frame runs."""
        while frame.f_back and (is_function(frame) or not self.owns(frame.f_code.co_filename)):
            frame = frame.f_back
        return self.facts.traces.setdefault((frame.f_code.co_filename, frame.f_lineno), Trace())


def is_function(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_OPTIMIZED)
