"""Reads from a module's syntax which names each part of it uses and changes."""

from __future__ import annotations

import ast
import importlib.util
import re
from collections.abc import Iterable, Iterator
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
IMPORTS = (ast.Import, ast.ImportFrom)
# Every interpreter that tw-loop runs on gives these the same answer.
MAJOR_VERSION = re.compile(r"version_info\.major$")
OLDEST = (3, 8)
LOGS = re.compile(r"(^|[._])(print|debug|log|trace|log\w*\.(info|warning|error))$", re.IGNORECASE)


def own_values(holder: object) -> dict[str, Any]:
    """Its variables, less the proxies, such as Flask's `request`, which act as soon as they are asked their type."""

    def is_proxy(kind: type) -> bool:
        return any("__class__" in vars(it) for it in kind.__mro__[:-1])

    return {name: it for name, it in vars(holder).items() if not is_proxy(type(it))}


def dotted(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        base = dotted(node.value)
        return base and f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def constant(node: ast.AST) -> object:
    try:
        # Python 3.8 wraps a subscript.
        return ast.literal_eval(getattr(node, "value") if type(node).__name__ == "Index" else node)  # noqa: B009
    except (ValueError, TypeError):
        return None


def is_settled(node: ast.AST) -> bool:
    """Whether it asks of the interpreter's version only what is the same everywhere."""
    if isinstance(node, ast.Subscript):
        return (dotted(node.value) or "").endswith(("version_info", "sys.version")) and constant(node.slice) == 0
    if isinstance(node, ast.Compare):
        subject, bound = getattr(node.left, "value", None), constant(node.comparators[0])
        name = dotted(node.left) or (subject and dotted(subject)) or ""
        is_old = isinstance(bound, tuple) and all(type(it) is int for it in bound) and bound < OLDEST
        return name.endswith(("version_info", "sys.version")) and (is_old or bound in (OLDEST, "3"))
    return isinstance(node, ast.Attribute) and bool(MAJOR_VERSION.search(dotted(node) or ""))


def only_logs(node: ast.AST) -> bool:
    """Such a statement decides no result, whatever turns it on."""
    if isinstance(node, ast.If):
        return all(map(only_logs, node.body + node.orelse))
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and bool(LOGS.search(dotted(call.func) or ""))


def parts(node: ast.AST) -> Iterator[ast.AST]:
    """Its children, less the annotations, which decide no result."""
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    return (it for it in ast.iter_child_nodes(node) if it._fields and it not in annotations)


def statements(node: ast.AST) -> Iterator[ast.AST]:
    """All of them, at any depth, with no walk through the expressions, which are most of a tree."""
    for block in ("body", "handlers", "orelse", "finalbody", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from statements(statement)


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """These and all in them, but not what is inside a function or a class."""
    for node in nodes:
        yield node
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            yield from own_nodes(parts(node))


def locals_of(function: ast.AST) -> set[str]:
    inside = list(own_nodes(parts(function)))
    names = {it.arg for it in inside if isinstance(it, ast.arg)}
    names.update(it.id for it in inside if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store))
    return names.difference(*(it.names for it in inside if isinstance(it, ast.Global)))


def reads(node: ast.AST, hidden: frozenset[str] = frozenset()) -> Iterator[tuple[int, str]]:
    """Each global name with the attributes after it, and each attribute alone as `.name`, with its line."""
    if is_settled(node) or only_logs(node):
        return
    if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
        name = dotted(node)
        if name is not None:
            first, *attributes = name.split(".")
            if first not in hidden:
                yield node.lineno, name
            yield from ((node.lineno, f".{it}") for it in attributes)
            return
        yield node.lineno, f".{getattr(node, 'attr', '')}"
    if isinstance(node, FUNCTIONS):
        hidden |= locals_of(node)
    for part in parts(node):
        yield from reads(part, hidden)


def writes(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that statements bind, and the objects that they change."""
    for node in own_nodes(nodes):
        changed: ast.AST | None = None
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            changed = getattr(node.value.func, "value", None)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            changed = node
        while isinstance(changed, ast.Subscript):
            changed = changed.value
        name = changed and dotted(changed)
        if name:
            yield name


def imports(node: ast.Import | ast.ImportFrom, package: str) -> Iterator[tuple[str, str]]:
    """Each name that it binds, and the full name that this stands for."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            top = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (top, top)
        elif node.level <= len(package.split(".")) * bool(package):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield alias.asname or alias.name, f"{module}.{alias.name}"


def optional_imports(node: ast.Try) -> list[ast.AST]:
    """The imports whose failure it gets over."""

    def recovers(handler: ast.ExceptHandler) -> bool:
        caught = ast.dump(handler.type) if handler.type else "Exception"
        is_caught = re.search(r"\b(ImportError|ModuleNotFoundError|Exception)\b", caught)
        return bool(is_caught) and not isinstance(handler.body[-1], ast.Raise)

    def is_import(it: ast.AST) -> bool:
        called = dotted(it.func) or "" if isinstance(it, ast.Call) else ""
        return isinstance(it, IMPORTS) or called.endswith(("import_module", "__import__"))

    return list(filter(is_import, own_nodes(node.body))) if any(map(recovers, node.handlers)) else []
