"""Tells when a probe has changed something that would outlast its test."""

from __future__ import annotations

import ast
import functools
import inspect
import logging
import operator
import os
import sys
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable
from typing import Any

from tw_api import Api
from tw_outline import dotted, own_values
from tw_patch import CACHE_NAME

PLAIN = (list, dict, set, defaultdict, OrderedDict, Counter)
MAX_COMPARED = 200


def counters(statements: Iterable[ast.AST]) -> set[str]:
    """The names that go up by one, other than those of an instance."""
    steps = (it for it in statements if isinstance(it, ast.AugAssign) and isinstance(it.op, ast.Add))
    names = (dotted(it.target) or "" for it in steps if getattr(it.value, "value", None) == 1)
    return {it.rpartition(".")[2] for it in names if not it.startswith("self.")}


def of_process() -> tuple[int, ...]:
    loggers = (getattr(it, "handlers", ()) for it in logging.root.manager.loggerDict.values())
    return len(sys.path), logging.root.level, len(logging.root.handlers), sum(map(len, loggers))


def is_cache(name: str, value: object, api: Api) -> bool:
    """By its name, or since it is a table of the project's that works out what it lacks."""
    return bool(CACHE_NAME.search(name)) or (api.owns(type(value)) and hasattr(type(value), "__missing__"))


class State:
    def __init__(self, api: Api, counted: set[str]) -> None:
        self.api = api
        owners = [api.module]
        for value in own_values(api.module).values():
            if api.owns(value if inspect.isclass(value) else type(value)) and hasattr(value, "__dict__"):
                owners.append(value)
        variables = [
            (owner, name)
            for owner in owners
            for name, value in vars(owner).items()
            if not callable(value) and not name.startswith("__") and not is_cache(name, value, api)
        ]
        # Counting harms no other test. Each setting starts elsewhere, so a result that shows the count is not steady.
        start = 1001 * (int(os.environ.get("PYTHONHASHSEED", "0")) % 100)
        self.counters = [
            (owner, name, vars(owner)[name] + start)
            for owner, name in variables
            if name in counted and type(vars(owner)[name]) is int
        ]
        self.variables = [it for it in variables if not any(it[0] is o and it[1] == n for o, n, _ in self.counters)]
        self.getters = [functools.partial(vars(owner).get, name) for owner, name in self.variables]
        self.remember()

    def remember(self) -> None:
        self.values: list[Any] = [get() for get in self.getters]
        self.copies = {
            at: it.copy() for at, it in enumerate(self.values) if type(it) in PLAIN and len(it) < MAX_COMPARED
        }
        self.containers = {at: self.values[at] for at in self.copies}
        self.sized = [it for it in self.values if issubclass(type(it), (list, dict, set))]
        self.sizes = list(map(len, self.sized))

    def begin(self) -> None:
        self.process, self.finders, self.modules = of_process(), len(sys.meta_path), len(sys.modules)
        for owner, name, value in self.counters:
            setattr(owner, name, value)

    def has_changed(self) -> bool:
        rebound = any(map(operator.is_not, [get() for get in self.getters], self.values))
        try:
            return rebound or list(map(len, self.sized)) != self.sizes or self.containers != self.copies
        except Exception:  # Only a new item is ever compared.
            return True

    def has_changed_process(self) -> bool:
        # A library such as six adds its finder as it is imported, which happens once and harms no test.
        adds_finder = len(sys.meta_path) != self.finders and len(sys.modules) == self.modules
        return adds_finder or self.process != of_process()

    def first_change(self) -> tuple[str, object] | None:
        """The full name of a changed variable that a test could replace, and the value that it had."""
        for at, (owner, name) in enumerate(self.variables):
            was = self.copies.get(at, self.values[at])
            if self.getters[at]() is not self.values[at] or (at in self.copies and len(was) != len(self.values[at])):
                is_here = getattr(owner, "__module__", None) == self.api.module.__name__
                is_class = inspect.isclass(owner) and is_here and self.api.can_name(owner)
                if is_class or owner is self.api.module:
                    return ".".join([self.api.module.__name__, *[owner.__name__] * is_class, name]), was
        return None
