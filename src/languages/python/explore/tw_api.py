"""Describes what a test can import from a module, and how each thing is called."""

from __future__ import annotations

import asyncio
import builtins
import collections.abc
import contextlib
import copy
import datetime
import decimal
import enum
import fractions
import functools
import importlib.util
import inspect
import itertools
import os
import pathlib
import pickle
import re
import statistics
import sys
import typing
import uuid
from types import ModuleType
from typing import Any

STANDARD = {
    "asyncio": asyncio,
    "copy": copy,
    "datetime": datetime,
    "itertools": itertools,
    "pickle": pickle,
    "re": re,
    "statistics": statistics,
    "Decimal": decimal.Decimal,
    "Fraction": fractions.Fraction,
    "PurePosixPath": pathlib.PurePosixPath,
    "UUID": uuid.UUID,
}
ARITHMETIC = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"},
    "matmul": "@",
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
FUNCTIONS = ("len", "str", "repr", "bool", "int", "float", "abs", "reversed", "round")
FORMS = {
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in ARITHMETIC.items()},
    **{f"__r{name}__": f"{{1}} {sign} {{0}}" for name, sign in ARITHMETIC.items()},
    **{f"__i{name}__": f"{{0}} {sign}= {{1}}" for name, sign in ARITHMETIC.items()},
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in COMPARISONS.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in FUNCTIONS},
    "__iter__": "list({0})",
    "__neg__": "-{0}",
    "__pos__": "+{0}",
    "__invert__": "~{0}",
    "__next__": "next({0})",
    "__contains__": "{1} in {0}",
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__format__": "format({0}, {1})",
    "__hash__": "hash({0}) == hash({0})",
}
PROTOCOLS = ("Sequence", "MutableSequence", "Set", "MutableSet", "Mapping", "MutableMapping")
PASSING = ("position", "either", "rest", "keyword", "keywords")


class Api:
    def __init__(self, module: ModuleType, root: str) -> None:
        self.module = module
        self.roots = tuple({os.path.join(it, "") for it in (root, os.path.realpath(root))})
        self.scope: dict[str, Any] = dict(STANDARD)
        self.names: dict[str, dict[str, Any]] = {
            name: {"module": name, "whole": True}
            if inspect.ismodule(value)
            else {"module": value.__module__.partition(".")[0]}
            for name, value in STANDARD.items()
        }
        self.aliases: dict[str, str] = {}
        self.second_names: set[str] = set()
        self.owned: dict[type, bool] = {}
        for name, value in list(vars(module).items()):
            home = getattr(value, "__module__", None) if callable(value) else module.__name__
            if name.startswith("_") or inspect.ismodule(value):
                continue
            alias = callable(value) and vars(module).get(getattr(value, "__name__", "")) is value
            if alias and name != value.__name__ and not value.__name__.startswith("_"):
                self.offer(name, value, None)
                self.second_names.add(name)
            elif home == module.__name__:
                self.offer(name, value, None)
            elif inspect.isclass(value) and self.owns(value) and name == value.__name__:
                self.offer(name, value, home)

    def offer(self, name: str, value: object, module: str | None) -> None:
        self.scope[name] = value
        self.names[name] = {"module": module}

    def owns_file(self, path: str) -> bool:
        inside = path.startswith(self.roots) or path == self.module.__file__
        return inside and "site-packages" not in path

    def owns(self, kind: type) -> bool:
        if kind not in self.owned:
            path = getattr(sys.modules.get(kind.__module__), "__file__", None)
            self.owned[kind] = self.owns_file(path or "")
        return self.owned[kind]

    def can_name(self, kind: type) -> bool:
        name = kind.__name__
        return self.scope.get(name, getattr(builtins, name, None)) is kind

    def class_name(self, kind: type) -> str | None:
        return kind.__name__ if self.owns(kind) else None

    def describe(self) -> dict[str, Any]:
        entries, constants, traits = [], {}, {}
        for name, value in list(self.scope.items()):
            if name in self.second_names or STANDARD.get(name, self) is value:
                continue
            with contextlib.suppress(Exception):
                if not inspect.isclass(value):
                    if callable(value):
                        function = getattr(value, "__name__", name)
                        entries.append(self.entry(function, value, 0, callee=name))
                    continue
                if issubclass(value, enum.Enum):
                    constants[name] = [f"{name}.{member}" for member in value.__members__]
                elif is_typed_dict(value):
                    self.annotation(value)
                    continue
                elif not inspect.isabstract(value):
                    entries.append(self.constructor(name, value))
                    traits[name] = traits_of(value)
                entries += self.members(name, value)
        return {
            "entries": entries,
            "names": self.names,
            "constants": constants,
            "traits": traits,
            "aliases": self.aliases,
            "can_freeze": importlib.util.find_spec("freezegun") is not None,
        }

    def constructor(self, name: str, kind: type) -> dict[str, Any]:
        hooks = ("__post_init__", "__init__", "__new__")
        written = (getattr(kind, hook, None) for hook in hooks)
        function = next((it.__qualname__ for it in written if self.is_here(it)), name)
        return self.entry(function, kind, 0, callee=name, constructs=name)

    def is_here(self, function: Any) -> typing.TypeGuard[Any]:
        code = getattr(inspect.unwrap(function), "__code__", None)
        return code is not None and code.co_filename == self.module.__file__

    def members(self, owner: str, kind: type) -> list[dict[str, Any]]:
        entries = []
        inherited = {name: it for base in kind.__mro__[::-1] for name, it in vars(base).items()}
        for name, member in inherited.items():
            if name.startswith("_") and name not in FORMS and name != "__call__":
                continue
            ways: list[tuple[Any, int, dict[str, Any]]]
            if isinstance(member, (staticmethod, classmethod)):
                bound = int(isinstance(member, classmethod))
                ways = [(member.__func__, bound, {"callee": f"{owner}.{name}"})]
            elif isinstance(member, property):
                ways = [
                    (member.fget, 1, {"receiver": owner, "form": f"{{0}}.{name}"}),
                    (member.fset, 1, {"receiver": owner, "form": f"{{0}}.{name} = {{1}}"}),
                ]
            elif isinstance(member, functools.cached_property):
                ways = [(member.func, 1, {"receiver": owner, "form": f"{{0}}.{name}"})]
            else:
                callee = "{0}" if name == "__call__" else f"{{0}}.{name}"
                ways = [(member, 1, {"receiver": owner, "callee": callee, "form": FORMS.get(name)})]
            for function, bound, how in ways:
                if callable(function) and self.is_here(function):
                    entries.append(self.entry(function.__qualname__, function, bound, **how))
        return entries

    def entry(self, name: str, function: Any, bound: int, **how: Any) -> dict[str, Any]:
        try:
            declared = list(inspect.signature(function).parameters.values())[bound:]
        except ValueError:
            declared = []
        parameters = [
            {
                "name": it.name,
                "passing": PASSING[it.kind],
                "default": None if it.default is it.empty else repr(it.default),
                "annotation": None if it.annotation is it.empty else self.annotation(it.annotation),
            }
            for it in declared
        ]
        return {"function": name, "parameters": parameters, **how}

    def annotation(self, hint: Any) -> str:
        """The hint as text, with aliases spelled out as far as they can be resolved."""
        if isinstance(hint, str):
            with contextlib.suppress(Exception):
                hint = eval(hint, {**vars(typing), **vars(self.module)})
        if is_typed_dict(hint) and hint.__name__ not in self.aliases:
            self.aliases[hint.__name__] = ""
            optional = getattr(hint, "__optional_keys__", ())
            fields = (
                f"{key}{'?' * (key in optional)}: {self.annotation(value)}"
                for key, value in hint.__annotations__.items()
            )
            self.aliases[hint.__name__] = "{" + ", ".join(fields) + "}"
        for part in typing.get_args(hint):
            if inspect.isclass(part):
                self.annotation(part)
        hint = getattr(hint, "__supertype__", hint)
        plain = inspect.isclass(hint) and not typing.get_args(hint)
        return re.sub(r"ForwardRef\('([^']*)'[^)]*\)", r"\1", hint.__name__ if plain else str(hint))


def traits_of(kind: type) -> list[str]:
    """The standard protocols that a class follows, and the members that it has beyond any object's."""
    members = (it for it in dir(kind) if getattr(kind, it, None) not in (None, getattr(object, it, None)))
    return [*(it for it in PROTOCOLS if issubclass(kind, getattr(collections.abc, it))), *members]


def is_typed_dict(kind: object) -> bool:
    return inspect.isclass(kind) and hasattr(kind, "__total__")
