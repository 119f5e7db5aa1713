"""Stops the clock for a probe just as its test will: with freezegun, or else by patching what the module reads."""

from __future__ import annotations

import ast
import contextlib
import datetime
import functools
import importlib
import importlib.util
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tw_outline import dotted

FROZEN_AT = "2024-03-15 10:30:00"
SECONDS = "lambda: 1710498600.0"
# For each class that tells the time, the parameters and the result of each method that does.
READERS: dict[type, dict[str, tuple[str, str]]] = {
    datetime.datetime: {
        "now": ("cls, tz=None", "cls(2024, 3, 15, 10, 30, tzinfo=tz)"),
        "utcnow": ("cls", "cls(2024, 3, 15, 10, 30)"),
        "today": ("cls", "cls(2024, 3, 15, 10, 30)"),
    },
    datetime.date: {"today": ("cls", "cls(2024, 3, 15)")},
}


def stopped_name(kind: type) -> str:
    return f"Stopped{kind.__name__.title()}"


def stopped_class(kind: type, methods: set[str]) -> str:
    bodies = (
        f"    @classmethod\n    def {name}({parameters}):\n        return {result}\n"
        for name, (parameters, result) in READERS[kind].items()
        if name in methods
    )
    return f"class {stopped_name(kind)}(datetime.{kind.__name__}):\n" + "\n".join(bodies)


class Clock:
    def __init__(self, module: ModuleType, tree: ast.Module) -> None:
        self.has_library = importlib.util.find_spec("freezegun") is not None
        self.methods: dict[type, set[str]] = {}
        # The source of what replaces each full name.
        self.patches: dict[str, str] = {}
        self.stopped: contextlib.ExitStack | None = None
        calls = (dotted(it.func) for it in ast.walk(tree) if isinstance(it, ast.Call))
        for name in () if self.has_library else sorted(set(filter(None, calls))):
            self.note(module, name)

    def note(self, module: ModuleType, name: str) -> None:
        def value_of(path: str) -> object:
            first, _, last = path.partition(".")
            value = vars(module).get(first)
            return value if not last else vars(value).get(last) if type(value) is ModuleType else None

        owner, _, method = name.rpartition(".")
        kind = next((it for it in READERS if it is value_of(owner) and method in READERS[it]), None)
        if value_of(name) is time.time:
            self.patches["time.time" if owner else f"{module.__name__}.{name}"] = SECONDS
        elif kind:
            self.methods.setdefault(kind, set()).add(method)
            # The dates that a test makes must be of the class that the module sees.
            targets = [f"datetime.{kind.__name__}", *[f"{module.__name__}.{owner}"] * ("." not in owner)]
            self.patches.update(dict.fromkeys(targets, stopped_name(kind)))

    def classes(self) -> list[str]:
        return [stopped_class(kind, methods) for kind, methods in self.methods.items()]

    def describe(self) -> dict[str, Any]:
        clock = {"classes": self.classes(), "patches": self.patches}
        return {"can_freeze": self.has_library or bool(self.patches), "clock": clock}

    def stop(self, on_confusion: Callable[[], object]) -> None:
        """`on_confusion` is called where a real date is not taken for one, which only the patch would cause."""
        self.stopped = contextlib.ExitStack()
        if self.has_library:
            self.stopped.enter_context(importlib.import_module("freezegun").freeze_time(FROZEN_AT))
            return

        class Watchful(type):
            def __instancecheck__(cls, value: object) -> bool:
                is_one = super().__instancecheck__(value)
                if not is_one and isinstance(value, cls.__mro__[2]):
                    on_confusion()
                return is_one

        scope: dict[str, Any] = {"datetime": datetime}
        exec("\n".join(self.classes()), scope)
        scope.update({name: Watchful(name, (scope[name],), {}) for name in map(stopped_name, self.methods)})
        for target, source in self.patches.items():
            path, _, name = target.rpartition(".")
            holder = importlib.import_module(path)
            self.stopped.callback(functools.partial(setattr, holder, name, getattr(holder, name)))
            setattr(holder, name, eval(source, scope))

    def start(self) -> None:
        if self.stopped:
            self.stopped.close()
        self.stopped = None
