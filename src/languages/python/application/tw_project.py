"""The project's files and code, as far as the explorer reads them."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import os
import re
import sys
import textwrap
import types
from collections.abc import Iterable, Iterator
from typing import Any

from tw_terms import Code

MOST_FUNCTIONS = 60
# The decorator of a template's tag or filter, a system check, a cache, a transaction or a retry.
LEAVES_CALLABLE = re.compile(r"register\b|stringfilter|(functools\.)?(lru_)?cache\b|(transaction\.)?atomic|retry\b")
MODEL = re.compile(r"\b(db|models)\.Model\b|__tablename__|table=True")


@functools.lru_cache(maxsize=None)
def text_of(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()
    return ""


@functools.lru_cache(maxsize=None)
def tree_of(path: str) -> ast.Module:
    with contextlib.suppress(SyntaxError, ValueError):
        return ast.parse(text_of(path))
    return ast.Module(body=[], type_ignores=[])


def source_of(thing: Any) -> str:
    with contextlib.suppress(OSError, TypeError):
        return textwrap.dedent(inspect.getsource(thing))
    return ""


def names_in(code: types.CodeType) -> list[str]:
    nested = [name for it in code.co_consts if isinstance(it, types.CodeType) for name in names_in(it)]
    return [*code.co_names, *nested]


def lines_of(code: types.CodeType) -> range:
    lines, first = inspect.getsourcelines(code)
    return range(first, first + len(lines))


class Project:
    def __init__(self, order: dict[str, Any]) -> None:
        self.root: str = order["root"]
        self.target: str = os.path.join(self.root, order["path"])
        self.home: str = os.path.join(self.root, order["home"])
        self.sources = [os.path.join(self.root, it) for it in order["sources"]]
        self.tests = [os.path.join(self.root, it) for it in order["tests"]]
        self.own = set(self.sources)
        # The untested lines, as (line,), and the untested branches, as (line, next line).
        self.gaps: set[tuple[int, ...]] = {(it,) for it in order["lines"]} | {tuple(it) for it in order["branches"]}
        self.lines = {it[0] for it in self.gaps}
        self.defines_models = MODEL.search(text_of(self.target)) is not None

    @functools.cached_property
    def fixtures(self) -> dict[str, str]:
        """The source of each that a test at home may have, by its name."""
        found = dict.fromkeys(("client", "monkeypatch", "tmp_path", "capsys", "caplog"), "")
        for file in self.tests:
            name, is_above = os.path.basename(file), self.home.startswith(os.path.join(os.path.dirname(file), ""))
            if file == self.home or (is_above if name == "conftest.py" else not name.startswith("test_")):
                for node in tree_of(file).body:
                    decorators = [
                        ast.get_source_segment(text_of(file), it) or "" for it in getattr(node, "decorator_list", ())
                    ]
                    for decorator in (it for it in decorators if "fixture" in it):
                        renamed = re.search(r"""name=["'](\w+)""", decorator)
                        found[renamed[1] if renamed else vars(node)["name"]] = (
                            ast.get_source_segment(text_of(file), node) or ""
                        )
        return found

    @functools.cached_property
    def row_making_fixtures(self) -> list[str]:
        """Those that fill the database and give nothing, the shortest name first."""
        makes, gives = r"objects\.create|session\.add|Factory[.(]", r"\b(return|yield) \S"
        found = [name for name, it in self.fixtures.items() if re.search(makes, it) and not re.search(gives, it)]
        return sorted(found, key=len)

    def has_hooks(self, lines: set[int]) -> bool:
        """Whether one of the target's lines is in a function that a framework may call by itself."""
        functions = [
            it for it in ast.walk(tree_of(self.target)) if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef))
        ]
        text = text_of(self.target)
        hooks = [
            it
            for it in functions
            if re.match("process_|__call__|dispatch", it.name)
            or not all(LEAVES_CALLABLE.match(ast.get_source_segment(text, one) or "") for one in it.decorator_list)
        ]
        return any(lines & set(range(it.lineno, (it.end_lineno or 0) + 1)) for it in hooks)

    def module_name(self, path: str) -> str:
        """As the suite would import the file."""
        folders = [os.path.abspath(it) for it in sys.path if path.startswith(os.path.join(os.path.abspath(it), ""))]
        tops = [it for it in folders if not os.path.exists(os.path.join(it, "__init__.py"))] or folders or [self.root]
        parts = os.path.splitext(os.path.relpath(path, max(tops, key=len)))[0].split(os.sep)
        return ".".join(it for it in parts if it != "__init__")

    def modules(self, files: Iterable[str]) -> list[types.ModuleType]:
        """Those of the files that are loaded."""
        wanted = set(files)
        loaded = [it for it in list(sys.modules.values()) if getattr(it, "__dict__", {}).get("__file__") in wanted]
        return sorted(loaded, key=lambda it: (it.__name__.count("."), it.__name__))

    def global_name(self, value: Any) -> tuple[str, str] | None:
        """The module that a test would import the value from, and its name there."""
        for module in self.modules(self.sources):
            for name, other in list(vars(module).items()):
                if other is value and not name.startswith("_"):
                    return module.__name__, name
        return None

    def owns(self, thing: Any) -> bool:
        if isinstance(thing, types.FunctionType):
            return thing.__code__.co_filename in self.own
        module = sys.modules.get(thing.__module__) if issubclass(type(thing), type) else thing
        return type(module) is types.ModuleType and vars(module).get("__file__") in self.own

    def used_by(self, function: Any) -> Iterator[Any]:
        """The values that a function names, with those of the project's modules that it names."""
        names = names_in(function.__code__)
        for value in [function.__globals__[it] for it in names if it in function.__globals__]:
            is_module = type(value) is types.ModuleType and self.owns(value)
            yield from [vars(value)[it] for it in names if it in vars(value)] if is_module else [value]

    def reach(self, starts: Iterable[Any]) -> list[Any]:
        """The project's functions and classes that these lead to, nearest first. Models are left out."""
        found: list[Any] = []
        waiting, known = list(starts), set()
        for thing in waiting:
            if id(thing) in known or len(found) >= MOST_FUNCTIONS:
                continue
            known.add(id(thing))
            # `isinstance` would wake a proxy, such as that of the current request.
            if type(thing) is types.FunctionType:
                with contextlib.suppress(ValueError):
                    waiting.extend(cell.cell_contents for cell in thing.__closure__ or ())
                if self.owns(thing):
                    found.append(thing)
                    waiting.extend(self.used_by(thing))
            elif issubclass(type(thing), type) and self.owns(thing) and not is_model(thing):
                found.append(thing)
                waiting.extend([*vars(thing).values(), *thing.__bases__])
        return found

    def lines_reached(self, reached: list[Any]) -> frozenset[int]:
        codes = [it.__code__ for it in reached if isinstance(it, types.FunctionType)]
        return frozenset(line for it in codes if it.co_filename == self.target for line in lines_of(it))

    def code(self, first: Any, reached: list[Any]) -> Code:
        text = "\n".join(source_of(it) for it in reached if isinstance(it, types.FunctionType))
        if not (isinstance(first, types.FunctionType) and self.owns(first)):
            return Code("", text, self.lines_reached(reached))
        file = first.__code__.co_filename
        function = first.__qualname__ if file == self.target else ""
        return Code(function, text, self.lines_reached(reached), (file, first.__code__.co_name))

    def bindings(self, file: str) -> dict[str, str]:
        """For each name at the top of a file, the statement that would import it elsewhere."""
        found = {}
        module = self.module_name(file)
        for node in tree_of(file).body:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                origin = ""
                if isinstance(node, ast.ImportFrom):
                    above = module.split(".")[: -node.level] if node.level else []
                    origin = f"from {'.'.join(filter(None, [*above, node.module]))} "
                for it in node.names:
                    alias = f" as {it.asname}" if it.asname else ""
                    found[it.asname or it.name.partition(".")[0]] = f"{origin}import {it.name}{alias}"
            else:
                names = [getattr(it, "id", "") for it in getattr(node, "targets", [])] or [getattr(node, "name", "")]
                found.update({name: f"from {module} import {name}" for name in names if name})
        return found


def is_model(kind: type) -> bool:
    return any(name in vars(kind) for name in ("__table__", "DoesNotExist"))


def takes_nothing(method: Any) -> bool:
    if not isinstance(method, types.FunctionType):
        return False
    parameters = list(inspect.signature(method).parameters.values())[1:]
    return all(it.default is not it.empty for it in parameters)


def token_methods(kind: type) -> tuple[str, ...]:
    names = [it for it in dir(kind) if it.startswith(("get_", "generate_", "create_", "encode_")) and "token" in it]
    return tuple(sorted((it for it in names if takes_nothing(inspect.getattr_static(kind, it))), key=len))
