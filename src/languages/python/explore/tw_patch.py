"""Swaps the code of a loaded module's functions: for a copy that reports operands, or an edit."""

from __future__ import annotations
import __future__

import ast
import contextlib
import functools
import gc
import re
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tw_loop_code import codes_in
from tw_outline import own_values

KEEP, TICK = "_tw_keep", "_tw_tick"
CACHE_NAME = re.compile("cache|memo", re.IGNORECASE)
MOST_EDITS = 1024
SEARCHES = ("match", "fullmatch", "search", "findall", "finditer")
METHODS = {
    "startswith": "starts",
    "endswith": "ends",
    **dict.fromkeys(("get", "pop", "split", "rsplit", "partition", "rpartition"), "holds"),
    **dict.fromkeys(("find", "rfind", "index", "count", "replace"), "holds"),
    **dict.fromkeys(SEARCHES, "accepts"),
}


class Operands(ast.NodeTransformer):
    """Turns each operand of a comparison into `KEEP(TICK() + slot, operand)`, with a slot of its own."""

    def __init__(self) -> None:
        # How each operand relates to the one numbered before it; None for a first operand.
        self.relations: list[str | None] = []

    def wrap(self, node: ast.expr, relation: str | None) -> ast.expr:
        self.relations.append(relation)
        slot = ast.Constant(len(self.relations) - 1)
        key = ast.BinOp(ast.Call(ast.Name(TICK, ast.Load()), [], []), ast.Add(), slot)
        return ast.copy_location(ast.Call(ast.Name(KEEP, ast.Load()), [key, node], []), node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        node.left = self.wrap(node.left, None)
        for at, operator in enumerate(node.ops):
            relation = "in" if isinstance(operator, (ast.In, ast.NotIn)) else "compare"
            node.comparators[at] = self.wrap(node.comparators[at], relation)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        keyed = isinstance(node.slice, (ast.Name, ast.Constant, ast.Attribute, ast.Call))
        if keyed and isinstance(node.ctx, ast.Load):
            node.value, node.slice = self.wrap(node.value, None), self.wrap(node.slice, "holds")
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        callee, args = node.func, node.args
        if not args or any(isinstance(it, ast.Starred) for it in args):
            return node
        if isinstance(callee, ast.Name) and callee.id == "isinstance" and len(args) == 2:
            args[:] = self.wrap(args[0], None), self.wrap(args[1], "is")
        elif isinstance(callee, ast.Attribute) and callee.attr in METHODS:
            if getattr(callee.value, "id", None) == "re" and len(args) > 1:
                args[:2] = self.wrap(args[0], None), self.wrap(args[1], "accepts")
            else:
                callee.value = self.wrap(callee.value, None)
                args[0] = self.wrap(args[0], METHODS[callee.attr])
        return node


def statement_lines(tree: ast.AST) -> dict[int, int]:
    """The first line of the statement that each line belongs to, as coverage.py counts."""
    first = {}
    for node in ast.walk(tree):
        if isinstance(node, (ast.stmt, ast.ExceptHandler)):
            first.update(dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), node.lineno))
            for case in getattr(node, "cases", ()):
                first[case.pattern.lineno] = case.pattern.lineno
    return first


class Patcher:
    def __init__(self, module: ModuleType, source: str) -> None:
        self.file = module.__file__ or ""
        self.flags = __future__.annotations.compiler_flag
        everything = gc.get_objects()
        self.original = {
            it: it.__code__ for it in everything if type(it) is FunctionType and it.__code__.co_filename == self.file
        }
        cached = type(functools.lru_cache(None)(len))
        self.caches: list[Any] = [it for it in everything if type(it) is cached and it.__module__ == module.__name__]
        owners = [module, *(it for it in vars(module).values() if type(it) is type)]
        self.memos: list[tuple[Any, Any]] = [
            (value, value.copy())
            for owner in owners
            if getattr(owner, "__module__", module.__name__) == module.__name__
            for name, value in own_values(owner).items()
            if isinstance(value, (dict, set)) and CACHE_NAME.search(name)
        ]
        # The same edit comes back with each round of shrinking.
        self.edited = functools.lru_cache(MOST_EDITS)(self.replacements)
        tree = ast.parse(source)
        self.lines = statement_lines(tree)
        operands = Operands()
        self.reporting = self.replacements(ast.fix_missing_locations(operands.visit(tree)))
        self.relations = operands.relations

    def replacements(self, source: str | ast.Module) -> dict[FunctionType, CodeType]:
        compiled = compile(source, self.file, "exec", self.flags, dont_inherit=True)
        fresh = {(it.co_name, it.co_firstlineno, it.co_freevars): it for it in codes_in(compiled)}
        keys = {
            function: (code.co_name, code.co_firstlineno, code.co_freevars)
            for function, code in self.original.items()
            if code.co_name != "<lambda>"
        }
        return {function: fresh[key] for function, key in keys.items() if key in fresh}

    def install(self, variant: str | None, traced: bool) -> bool:
        """Puts the right code in every function. False if the variant cannot be used."""
        changed = self.reporting if traced else {}
        if variant:
            changed = {}
            with contextlib.suppress(SyntaxError, ValueError):
                changed = self.edited(variant)
        for function, code in self.original.items():
            function.__code__ = changed.get(function, code)
        return bool(changed) or not variant

    def clear_caches(self) -> None:
        """So that a probe runs the same lines, whichever came before it."""
        for cache in self.caches:
            cache.cache_clear()
        for memo, at_first in self.memos:
            memo.clear()
            memo.update(at_first)
