"""Finds the function of the project's that a test may replace, where its tests replace things already."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from types import FrameType
from typing import Any

from tw_errors import statement_at
from tw_project import Project, text_of

PATCHES = re.compile(r"(?<![\w.])patch(\.object)?\(|\bmock(er)?\.patch|\bmonkeypatch\.setattr")


def are_usual(project: Project) -> bool:
    return any(PATCHES.search(text_of(it)) for it in project.tests)


def called_for_effect(statement: ast.AST | None) -> str:
    """The name of what the statement calls, if it takes nothing from the call. A stand-in need then give nothing."""
    value = statement.value if isinstance(statement, ast.Expr) else None
    value = value.value if isinstance(value, ast.Await) else value
    return str(getattr(value.func, "id", getattr(value.func, "attr", ""))) if isinstance(value, ast.Call) else ""


def way_out(project: Project, stack: list[tuple[FrameType, int]]) -> str:
    """The innermost such function on the stack, by the name that its caller looks it up under."""
    own = [it for it in stack if it[0].f_code.co_filename in project.own]
    for (callee, _), (caller, line) in zip(own, own[1:]):
        name = callee.f_code.co_name
        if name in callee.f_globals and called_for_effect(statement_at(caller.f_code.co_filename, line)) == name:
            is_imported = caller.f_globals.get(name) is callee.f_globals[name]
            return f"{(caller if is_imported else callee).f_globals['__name__']}.{name}"
    return ""


def delegates(project: Project, module: Any, text: str) -> Iterator[str]:
    """Those that the code in `text` hands its work to, the farthest first."""
    names = [called_for_effect(it) for it in ast.walk(ast.parse(text))]
    own = [
        it
        for it in dict.fromkeys(names)
        if project.owns(getattr(vars(module).get(it), "__wrapped__", vars(module).get(it)))
    ]
    for name in sorted(own, key=lambda it: vars(module)[it].__module__ == module.__name__):
        yield f"{module.__name__}.{name}"
