"""Says what a parameter takes, in the search's notation, and offers a test the names that it needs to build that.

Beyond the usual annotations, `maker{name: kind}` stands for a call of `maker`, in which `_` passes by position.
"""

from __future__ import annotations

import argparse
import ast
import collections
import collections.abc
import contextlib
import datetime
import email.message
import enum
import importlib.util
import inspect
import io
import itertools
import logging
import os
import pathlib
import re
import sys
import types
import typing
from typing import TYPE_CHECKING, Any

import tw_trees
from tw_usage import CODE, PATH, Usage

if TYPE_CHECKING:
    from tw_api import Api

# The writer turns each of these into statements that prepare a temporary folder.
FILE = "a_file{file_name: str, content: str} | no_file{file_name: str}"
FOLDER = "a_folder{file_name?: str, content: str, folder_name?: str} | no_file{folder_name: str}"
FILE_NAME = re.compile(r"(^|_)(path|file|filename|filepath|fname|fn|src|dst|dest)$")
FOLDER_NAME = re.compile(r"(^|_)(dir|directory|folder|root|dirname|dirpath|path|cwd)$")
WHOLE_TREE = re.compile(r"(^|_)(tree|root|module|parent)$")
COLLABORATOR = re.compile(
    r"(client|service|repo|repository|gateway|session|connection|conn|db|store|backend|logger|request|response"
    r"|app|manager|mailer|sender|notifier|provider|api|engine|socket|transport)$",
    re.IGNORECASE,
)
# For a class of the standard library: what a test imports, and how it makes one.
STANDARD = {
    "OrderedDict": ("collections.OrderedDict", "OrderedDict{_: dict}"),
    "Counter": ("collections.Counter", "Counter{_: list[str]}"),
    "deque": ("collections.deque", "deque{_: list}"),
    "SimpleNamespace": ("types.SimpleNamespace", "SimpleNamespace{name: str, size?: int}"),
    **dict.fromkeys(("TextIO", "IO", "StringIO", "TextIOBase", "TextIOWrapper"), ("io", "io.StringIO{_?: str}")),
    **dict.fromkeys(("BinaryIO", "BytesIO", "BufferedIOBase"), ("io", "io.BytesIO{_?: bytes}")),
    "LogRecord": ("logging", "logging.makeLogRecord{_: {msg: str, levelno: 20, levelname: 'INFO'}}"),
    "ndarray": ("numpy", "np.array{_: list[float]} | np.array{_: list[int]} | np.array{_: [[int, int], [int, int]]}"),
}
BUILT_IN = (str, dict, list, set, bytes)
DATES = (datetime.date, datetime.datetime, datetime.timedelta)
WELL_KNOWN = (*DATES, pathlib.Path, io.StringIO, re.Pattern, logging.LogRecord, email.message.EmailMessage)
# Any object may have these, so they point to no type.
COMMON = frozenset(("name", "parent", "id", "value", "close", "flags", "time", "date", "size", "data", "min", "max"))
ITERATORS = (collections.abc.Iterator, collections.abc.Generator)
MOST_CLASSES = 40
MOST_HEIRS = 5
MOST_DEPTH = 2


class Types:
    def __init__(self, api: Api) -> None:
        self.api = api
        self.aliases: dict[str, str] = {}
        self.samples: dict[str, list[str]] = {}
        self.offered = 0
        # What the module imports only for its annotations.
        self.for_hints: dict[str, Any] = {}

    def resolved(self, hint: Any, scope: dict[str, Any]) -> Any:
        for _ in range(2):  # A quoted hint is quoted twice where annotations are postponed.
            hint = getattr(hint, "__forward_arg__", hint)
            with contextlib.suppress(Exception):
                hint = eval(hint, {**vars(typing), **self.for_hints, **scope}) if isinstance(hint, str) else hint
        return hint

    def declared(self, hint: Any, scope: dict[str, Any], name: str = "", usage: Usage | None = None) -> str:
        """For an annotation that was written in `scope`, on a parameter that is used so."""
        hint, usage = self.resolved(hint, scope), usage or Usage()
        hint = getattr(hint, "__supertype__", hint)
        origin, parts = typing.get_origin(hint), typing.get_args(hint)
        if isinstance(hint, typing.TypeVar):
            bounds = hint.__constraints__ or [hint.__bound__ or Any]
            return " | ".join(self.declared(it, scope, name, usage) for it in bounds)
        if isinstance(hint, list):
            return f"[{', '.join('Any' for _ in hint)}]"
        if origin is typing.Union or origin is getattr(types, "UnionType", typing.Union):
            return " | ".join(self.declared(it, scope, name, usage) for it in parts)
        if hasattr(hint, "__metadata__"):
            return self.declared(parts[0], scope, name, usage)
        if inspect.isclass(origin) and origin.__module__ in ("builtins", "collections.abc"):
            return self.generic(origin, [self.declared(it, scope, "", usage.item) for it in parts], parts, scope)
        if inspect.isclass(origin or hint) and hint is not Any:
            return self.of_class(origin or hint, name, usage)
        return "..." if hint is ... else str(hint)

    def generic(self, origin: type, parts: list[str], hints: tuple[Any, ...], scope: dict[str, Any]) -> str:
        if origin in ITERATORS:
            return f"iter{{_: list[{parts[0] if parts else 'Any'}]}}"
        kind = self.resolved(hints[0], scope) if origin is type and hints else None
        if inspect.isclass(kind) and kind is not Any:
            heirs = (it for it in self.with_heirs(kind) if self.api.can_name(it))
            return " | ".join(f"the[{it.__name__}]" for it in heirs) or "type"
        return origin.__name__ + f"[{', '.join(parts)}]" * bool(parts)

    def of_class(self, kind: type, name: str, usage: Usage) -> str:
        title, tree_module = kind.__name__, tw_trees.module_of(kind)
        if kind is str:
            return self.with_paths(name, usage, "str")
        if tree_module:
            return self.tree(kind, tree_module, name)
        if kind is os.PathLike or (issubclass(kind, pathlib.Path) and not self.api.owns(kind)):
            self.api.need("pathlib.Path")
            self.samples["Path"] = ['Path("docs/guide.txt")', 'Path("/srv/app")']
            return f"Path | {places(name) or FILE + ' | ' + FOLDER}"
        if hasattr(kind, "__total__"):
            return self.typed_dict(kind)
        if kind in (email.message.Message, email.message.EmailMessage):
            self.api.need("email")
            self.samples[title] = [r'email.message_from_string("Subject: Lunch\n\nSee you at noon.")']
            return title
        if kind in (argparse.Namespace, types.SimpleNamespace) and usage.attributes and self.offer(kind):
            fields = (f"{it}: {self.guessed(use, {}, it, 1)}" for it, use in usage.attributes.items())
            return f"{title}{{{', '.join(fields)}}}"
        if title in STANDARD and not self.api.owns(kind):
            return self.standard(title)
        if kind is BaseException:
            return "Exception"
        if kind.__module__ == "builtins" and issubclass(kind, BaseException) and kind is not Exception:
            self.samples[title] = [f'{title}("failed")']
        if kind.__module__ in ("builtins", "collections.abc", "numbers") or self.api.is_everyday(kind):
            return title
        made = [it.__name__ for it in self.with_heirs(kind) if self.api.can_name(it) and not is_interface(it)]
        if made and not (COLLABORATOR.search(title) and usage.attributes):
            return " | ".join(made)
        if not self.api.owns(kind) and needs_nothing(kind) and not COLLABORATOR.search(title) and self.offer(kind):
            self.samples[title] = [f"{title}()"]
            return title
        return self.stand_in(usage, 0, kind) if not issubclass(kind, enum.Enum) and self.offer(kind) else title

    def with_heirs(self, kind: type) -> list[type]:
        """The project's class and some that derive from it, each offered if it can be."""
        found = [kind] * self.api.owns(kind)
        for parent in found:
            heirs: list[type] = type.__subclasses__(parent)
            found += [it for it in heirs if self.api.owns(it) and not self.api.is_of_tests(it)]
        return [it for it in found if self.offer(it)][: 1 + MOST_HEIRS]

    def offer(self, kind: type) -> bool:
        name, home = kind.__name__, kind.__module__
        is_free = name not in self.api.scope and not name.startswith("_") and self.offered < MOST_CLASSES
        if is_free and getattr(sys.modules.get(home), name, None) is kind:
            # A library's class is imported from as near to its top as it is there.
            packages = [] if self.api.owns(kind) else itertools.accumulate(home.split("."), "{}.{}".format)
            holders = (it for it in packages if getattr(sys.modules.get(it), name, None) is kind)
            self.api.offer(name, kind, next(holders, home))
            self.offered += 1
        return self.api.can_name(kind)

    def standard(self, title: str) -> str:
        needed, notation = STANDARD[title]
        self.api.need(needed)
        self.aliases[title] = notation
        return notation

    def texts_for(self, usage: Usage) -> list[str]:
        return [*tw_trees.documented(self.api.docs()), *tw_trees.SNIPPETS] if CODE in usage.hints else []

    def tree(self, kind: type, module: types.ModuleType, name: str) -> str:
        if kind is module.AST:
            kinds = [module.Module] if WHOLE_TREE.search(name) else [module.stmt, module.expr]
            return " | ".join(self.tree(it, module, name) for it in kinds)
        title = f"Ast{kind.__name__}"
        if title not in self.samples:
            self.api.need(module.__name__)
            # Source reads better than a dump, and before Python 3.9 it takes this package.
            if not hasattr(module, "unparse") and importlib.util.find_spec("astunparse"):
                self.api.need("astunparse")
            snippets = tw_trees.documented(self.api.docs())
            self.samples[title] = tw_trees.samples(kind, module, "ast", snippets)
        return title

    def typed_dict(self, kind: Any) -> str:
        if kind.__name__ not in self.aliases:
            self.aliases[kind.__name__] = ""
            optional, scope = getattr(kind, "__optional_keys__", ()), vars(sys.modules[kind.__module__])
            hints = kind.__annotations__.items()
            fields = (f"{key}{'?' * (key in optional)}: {self.declared(it, scope)}" for key, it in hints)
            self.aliases[kind.__name__] = "{" + ", ".join(fields) + "}"
        return str(kind.__name__)

    def with_paths(self, name: str, usage: Usage, otherwise: str) -> str:
        found = places(name) or (FILE + " | " + FOLDER) * (PATH in usage.hints)
        return f"str | str{{_: {found}}}" if found and (PATH in usage.hints or self.api.uses_files) else otherwise

    def guessed(self, usage: Usage, scope: dict[str, Any], name: str, depth: int = 0) -> str:
        """For a value with no annotation; empty if its use shows nothing."""
        tested = [self.evaluated(it, scope) for it in usage.tested]
        tested = [part for it in tested for part in (it if isinstance(it, tuple) else [it]) if inspect.isclass(part)]
        as_tested = " | ".join([self.of_class(kind, "", Usage()) for kind in tested])
        passed = (self.declared(self.evaluated(it, scope), scope, name, usage) for it in usage.annotations)
        known = next((it for it in passed if it not in ("typing.Any", "object", "None")), "")
        if known or depth > MOST_DEPTH:
            return known
        if usage.result:
            return f"Callable[[{', '.join(['Any'] * usage.arity)}], Any]"
        if usage.parts:
            return f"[{', '.join(self.parts(usage, scope, depth))}]"
        if usage.attributes:
            kind = self.having(usage, tested)
            pairs = usage.attributes.get("items", Usage()).result
            if kind is dict and pairs and pairs.item and len(pairs.item.parts) == 2:
                key, value = self.parts(pairs.item, scope, depth)
                return f"dict[{'str' if key == 'Any' else key}, {value}]"
            return self.of_class(kind, name, usage) if kind else self.stand_in(usage, depth, None, scope)
        if usage.keys:
            fields = (f"{key}: {self.guessed(it, scope, key, depth + 1)}" for key, it in usage.keys.items())
            return "{" + ", ".join(fields) + "}" if all(map(str.isidentifier, usage.keys)) else "dict"
        item = usage.item and self.guessed(usage.item, scope, name.rstrip("s"), depth + 1)
        if item:
            return f"list[{item}]"
        hint = next(("str" if it == CODE else it for it in usage.hints if it != PATH), "")
        if usage.as_flag and all(usage.as_flag):
            return "list[str]" if name.endswith("s") and depth else "bool"
        if hint in STANDARD:
            return self.standard(hint)
        if not hint and COLLABORATOR.fullmatch(name.rpartition("_")[2]) and not usage.item:
            return self.stand_in(usage, depth, None, scope)
        # The search tries the types that a parameter itself is tested for.
        return self.with_paths(name, usage, hint or as_tested * bool(depth))

    def parts(self, usage: Usage, scope: dict[str, Any], depth: int) -> list[str]:
        return [self.guessed(it, scope, name, depth + 1) or "Any" for name, it in usage.parts]

    def evaluated(self, node: ast.expr, scope: dict[str, Any]) -> Any:
        with contextlib.suppress(Exception):
            return eval(compile(ast.Expression(node), "<hint>", "eval"), {**self.for_hints, **scope})
        return Any

    def having(self, usage: Usage, tested: list[type]) -> type | None:
        """The likeliest class with all the attributes that are used."""
        names = set(usage.attributes)
        only_calls = all(it.result for it in usage.attributes.values())
        own = [it for it in self.api.scope.values() if inspect.isclass(it) and self.api.owns(it)]
        arrays = [sys.modules["numpy"].ndarray] if self.api.imports("numpy") else []
        telling = [*own, *WELL_KNOWN, *arrays] if names - COMMON else []
        candidates = [*tested, *(BUILT_IN if only_calls else ()), *telling]
        return next((it for it in candidates if names <= attributes_of(it)), tested[0] if tested else None)

    def stand_in(self, usage: Usage, depth: int, spec: type | None, scope: dict[str, Any] | None = None) -> str:
        """An object with just the attributes that are used, and a plain answer for each method."""
        scope = vars(sys.modules[spec.__module__]) if spec else scope or {}
        fields = [f"spec: the[{spec.__name__}]"] if spec else []
        for name, use in usage.attributes.items():
            member = inspect.getattr_static(spec, name, None)
            function = getattr(member, "fget", member)
            hint = getattr(function, "__annotations__", {}).get("return")
            hint = hint or getattr(spec, "__annotations__", {}).get(name)
            given = use.result or use
            kind = self.declared(hint, scope, name) if hint else self.guessed(given, scope, name, depth + 1)
            if not use.result:
                fields.append(f"{name}: {kind}")
            elif use.result.is_read or use.result.is_awaited:
                maker = "AsyncMock" if use.result.is_awaited else "Mock"
                self.api.need(f"unittest.mock.{maker}")
                fields.append(f"{name}: {maker}{{{f'return_value: {kind}' * use.result.is_read}}}")
        # A mock takes `name` and `parent` for itself, and a record of plain values needs none.
        if usage.attributes and not spec and not any(it.result for it in usage.attributes.values()):
            self.api.need("types.SimpleNamespace")
            return f"SimpleNamespace{{{', '.join(fields)}}}"
        self.api.need("unittest.mock.Mock")
        self.api.need("unittest.mock.call")
        return f"Mock{{{', '.join(it for it in fields if not it.startswith(('name:', 'parent:')))}}}"


def places(name: str) -> str:
    return " | ".join(kind for named, kind in ((FILE_NAME, FILE), (FOLDER_NAME, FOLDER)) if named.search(name))


def is_interface(kind: type) -> bool:
    return inspect.isabstract(kind) or bool(getattr(kind, "_is_protocol", False))


def needs_nothing(kind: type) -> bool:
    with contextlib.suppress(TypeError, ValueError):
        inspect.signature(kind).bind()
        return not is_interface(kind)
    return False


def attributes_of(kind: type) -> set[str]:
    """Its members, its fields, and what its constructors mention."""
    codes = (getattr(vars(it).get("__init__"), "__code__", None) for it in kind.__mro__)
    fields = (name for it in kind.__mro__ for name in getattr(it, "__annotations__", ()))
    return {*dir(kind), *fields, *getattr(kind, "_fields", ()), *(name for it in codes if it for name in it.co_names)}
