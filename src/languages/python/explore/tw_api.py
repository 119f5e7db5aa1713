"""Describes what a test can import from a module, and how each thing is called."""

from __future__ import annotations

import ast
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
import importlib
import inspect
import io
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

import tw_models
from tw_outline import IMPORTS, dotted, locals_of, own_values, writes
from tw_types import Types, is_interface
from tw_usage import Usage, Usages

STANDARD = {
    "asyncio": asyncio,
    "copy": copy,
    "datetime": datetime,
    "io": io,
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
    "__enter__": "{0}",
    "__copy__": "copy.copy({0})",
    **dict.fromkeys(("__getstate__", "__reduce__"), "pickle.loads(pickle.dumps({0}))"),
    "__hash__": "hash({0}) == hash({0})",
}
PROTOCOLS = ("Sequence", "MutableSequence", "Set", "MutableSet", "Mapping", "MutableMapping")
PASSING = ("position", "either", "rest", "keyword", "keywords")
SHORT_NAMES = {"numpy": "np", "typed_ast.ast3": "ast"}
USES_FILES = re.compile(r"\bopen\(|\b(exists|is_?file|is_?dir|listdir|makedirs|mkdir|shutil|(read|write)_text)\b")
TESTS = re.compile(r"(^|[._])(conf)?tests?($|[._])")


class Api:
    def __init__(self, module: ModuleType, root: str, source: str) -> None:
        self.module, self.source, self.tree = module, source, ast.parse(source)
        self.uses_files = bool(USES_FILES.search(source))
        self.types = Types(self)
        self.usages = {module.__file__: Usages(self.tree)}
        self.roots = tuple({os.path.join(it, "") for it in (root, os.path.realpath(root))})
        self.scope: dict[str, Any] = dict(STANDARD)
        self.names: dict[str, dict[str, Any]] = {
            name: {"module": name, "whole": True}
            if inspect.ismodule(value)
            else {"module": value.__module__.partition(".")[0]}
            for name, value in STANDARD.items()
        }
        self.second_names: set[str] = set()
        self.owned: dict[type, bool] = {}
        for name, value in own_values(module).items():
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

    def need(self, full_name: str) -> None:
        """Offers a module, or a name in one, unless the module under test has taken that name."""
        home, _, last = full_name.rpartition(".")
        name = SHORT_NAMES.get(full_name, last)
        if name in self.scope:
            return
        if full_name in SHORT_NAMES or not home:
            self.scope[name] = importlib.import_module(full_name)
            self.names[name] = {"module": full_name, "whole": True}
        else:
            self.offer(name, getattr(importlib.import_module(home), last), home)

    def imports(self, name: str) -> bool:
        return name in sys.modules and any(it is sys.modules[name] for it in vars(self.module).values())

    def docs(self) -> list[str]:
        kinds = (ast.Module, ast.ClassDef, ast.FunctionDef)
        return [ast.get_docstring(it) or "" for it in ast.walk(self.tree) if isinstance(it, kinds)]

    def is_everyday(self, kind: type) -> bool:
        return kind.__module__ in ("datetime", "decimal", "fractions", "pathlib", "pathlib._local", "re", "uuid")

    def is_of_tests(self, kind: type) -> bool:
        return bool(TESTS.search(kind.__module__))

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
        self.import_for_hints()
        self.offer_module()
        self.offer_errors()
        entries, constants, traits = [], {}, {}
        done = set(self.second_names)
        # Describing a parameter may offer its class, which is then described too.
        while name := next((it for it in self.scope if it not in done), None):
            done.add(name)
            value = self.scope[name]
            with contextlib.suppress(Exception):
                if not inspect.isclass(value):
                    if callable(value) and self.names[name]["module"] is None:
                        function = getattr(value, "__name__", name)
                        entries.append(self.entry(function, value, 0, callee=name))
                    continue
                if issubclass(value, enum.Enum):
                    constants[name] = [f"{name}.{member}" for member in value.__members__]
                elif not self.owns(value):
                    continue
                elif hasattr(value, "__total__"):
                    self.types.typed_dict(value)
                    continue
                elif is_interface(value):
                    self.types.with_heirs(value)
                else:
                    entries.append(self.constructor(name, value))
                    traits[name] = traits_of(value)
                    entries += self.setters(name) if value.__module__ == self.module.__name__ else []
                entries += self.members(name, value)
        return {
            "entries": entries,
            "names": self.names,
            "constants": constants,
            "traits": traits,
            "aliases": self.types.aliases,
            "samples": self.types.samples,
        }

    def offer_module(self) -> None:
        """A test reads a variable that a function changes through its module."""
        package, _, name = self.module.__name__.rpartition(".")
        functions = (it for it in ast.walk(self.tree) if isinstance(it, ast.FunctionDef))
        changed = {name for it in functions for name in set(writes(it.body)) - locals_of(it)}
        if name not in self.scope and any(not callable(self.scope.get(it, self.offer)) for it in changed):
            self.scope[name] = self.module
            self.names[name] = {"module": package or name, "whole": not package}

    def offer_errors(self) -> None:
        """A test names the errors that the module raises, from whichever library."""
        raised = (it.exc for it in ast.walk(self.tree) if isinstance(it, ast.Raise) and it.exc)
        for name in (getattr(it, "func", it) for it in raised):
            kind = self.types.evaluated(name, vars(self.module)) if dotted(name) else None
            if inspect.isclass(kind) and issubclass(kind, BaseException) and not self.can_name(kind):
                self.types.offer(kind)

    def import_for_hints(self) -> None:
        blocks = (it for it in self.tree.body if isinstance(it, ast.If))
        hidden = (it for block in blocks if (dotted(block.test) or "").endswith("TYPE_CHECKING") for it in block.body)
        for statement in (it for it in hidden if isinstance(it, IMPORTS)):
            with contextlib.suppress(Exception):
                code = compile(ast.Module([statement], []), "<hint>", "exec")
                exec(code, dict(vars(self.module)), self.types.for_hints)

    def constructor(self, name: str, kind: type) -> dict[str, Any]:
        hooks = ("__post_init__", "__init__", "__new__")
        written = (getattr(kind, hook, None) for hook in hooks)
        function = next((it.__qualname__ for it in written if self.is_here(it)), name)
        entry = self.entry(function, kind, 0, callee=name, constructs=name)
        fields = [
            {
                "name": field,
                "passing": "keyword",
                "default": None if is_required else "None",
                "annotation": hint if isinstance(hint, str) else self.types.declared(hint, {}),
            }
            for field, hint, is_required in tw_models.fields(kind)
        ]
        return {**entry, "parameters": fields or self.with_inherited(kind, entry["parameters"])}

    def setters(self, owner: str) -> list[dict[str, Any]]:
        entries, scope = [], vars(self.module)
        for field, node, usage in self.usages[self.module.__file__].open_fields(owner):
            hint, first = getattr(node, "annotation", None), getattr(node.value, "value", None)
            declared = hint and self.types.declared(self.types.evaluated(hint, scope), scope, field, usage)
            guess = type(first).__name__ if type(first) in (bool, int) else self.types.guessed(usage, scope, field)
            parameter = {"name": field, "annotation": declared, "guess": guess}
            how = {"receiver": owner, "form": f"{{0}}.{field} = {{1}}", "prepares": True}
            entries += [{"function": f"{owner}.{field}", "parameters": [parameter], **how}] * bool(declared or guess)
        return entries

    def with_inherited(self, kind: type, parameters: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """A constructor that takes any keywords hands them on, as a rule, to that of its base."""
        for base in [it for it in kind.__mro__ if "__init__" in vars(it)][1:]:
            if self.owns(base) and parameters and parameters[-1]["passing"] == "keywords":
                taken = [it["name"] for it in parameters[:-1]]
                inherited = self.parameters(vars(base)["__init__"], 1)
                options = [
                    {**it, "passing": "keyword"} for it in inherited if it["default"] and it["name"] not in taken
                ]
                rest = [it for it in inherited if it["passing"] == "keywords"]
                parameters = parameters[:-1] + options + (rest if options else parameters[-1:])
        return parameters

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
                elif hook := self.hook_of(function, kind, inherited):
                    entries.append(self.entry(hook, function, bound, inherited=True, **how))
        return entries

    def hook_of(self, function: Any, kind: type, members: dict[str, Any]) -> str | None:
        """The method here that a base class's method from elsewhere is there to call."""
        code = getattr(function, "__code__", None)
        if code is None or kind.__module__ != self.module.__name__ or not self.owns_file(code.co_filename):
            return None
        is_called = re.compile("|".join([*code.co_names, *[r"visit_\w+"] * ("visit" in code.co_names)]))
        hooks = (it for name, it in members.items() if is_called.fullmatch(name) and not name.startswith("__"))
        return next((it.__qualname__ for it in hooks if callable(it) and self.is_here(it)), None)

    def entry(self, name: str, function: Any, bound: int, **how: Any) -> dict[str, Any]:
        wrapper = getattr(function, "__code__", None)
        is_manager = wrapper is contextlib.contextmanager(iter).__code__
        enters = is_manager or name.endswith(".__enter__")
        return {"function": name, "parameters": self.parameters(function, bound), "enters": enters, **how}

    def parameters(self, function: Any, bound: int) -> list[dict[str, Any]]:
        try:
            declared = list(inspect.signature(function).parameters.values())[bound:]
        except ValueError:
            declared = []
        written = inspect.unwrap(function.__init__ if inspect.isclass(function) else function)
        home = sys.modules.get(getattr(function, "__module__", ""), self.module)
        scope = {**vars(home), **getattr(written, "__globals__", {})}
        parameters = []
        for it in declared:
            usage = self.usage(written, it.name)
            hint = None if it.annotation is it.empty else self.types.declared(it.annotation, scope, it.name, usage)
            is_open = hint in (None, "typing.Any", "object") and PASSING[it.kind] not in ("rest", "keywords")
            guess = ""
            # A guess looks into the project's classes, which may raise anything. The function can be tried without one.
            with contextlib.suppress(Exception):
                guess = self.types.guessed(usage, scope, it.name) if is_open else ""
            parameters.append(
                {
                    "name": it.name,
                    "passing": PASSING[it.kind],
                    "default": None if it.default is it.empty else repr(it.default),
                    "annotation": hint,
                    "guess": guess,
                    "samples": self.types.texts_for(usage),
                }
            )
        return parameters

    def usage(self, function: Any, parameter: str) -> Usage:
        code = getattr(function, "__code__", None)
        if code is None or not self.owns_file(code.co_filename):
            return Usage()
        if code.co_filename not in self.usages:
            self.usages[code.co_filename] = Usages(ast.parse(pathlib.Path(code.co_filename).read_bytes()))
        return self.usages[code.co_filename].of(code.co_firstlineno, parameter)


def traits_of(kind: type) -> list[str]:
    """The standard protocols that a class follows, and the members that it has beyond any object's."""
    members = (it for it in dir(kind) if getattr(kind, it, None) not in (None, getattr(object, it, None)))
    return [*(it for it in PROTOCOLS if issubclass(kind, getattr(collections.abc, it))), *members]
