"""Syntax trees as inputs and results, for code that works on Python's own."""

from __future__ import annotations

import contextlib
import re
import sys
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from tw_fixtures import quoted

# typed_ast has the same interface.
MODULES = {"ast": "ast", "_ast": "ast", "typed_ast._ast3": "typed_ast.ast3", "_ast3": "typed_ast.ast3"}
SNIPPETS = (
    *("total = price + 1", "print(name)", "user.name", "name", "42", "'hello'", "None", "[1, 2]", "(1, 2)", "{1, 2}"),
    *("{'a': 1}", "items[0]", "-count", "a and b", "a < b", "a | b", "a if ok else b", "lambda x: x", "f'{name}!'"),
    *("[x for x in items]", "send(1, to=2)", "send(*args, **options)", "[1, *rest]", "{'a': 1, **rest}"),
    *("count += 1", "count: int = 1", "count: int", "a, b = pair", "import os", "import os.path as path"),
    *("from os import path", "from . import util", "from os import *", "assert ok", "raise Error", "del name", "pass"),
    *("def add(a, b=1):\n    return a + b", "def size(text: str) -> int:\n    'Count.'\n    return 1"),
    *("def log(*args, level=1, **options):\n    pass", "@cached\ndef load():\n    pass"),
    *("def walk():\n    yield 1", "def walk():\n    yield from items", "async def get():\n    await job"),
    *("class Cart:\n    pass", "class Cart(Base):\n    def add(self):\n        super().add()"),
    *("class Cart(metaclass=Meta):\n    size: int = 1", "if ok:\n    run()\nelse:\n    stop()"),
    *("for item in items:\n    use(item)", "while ok:\n    break", "with lock:\n    run()"),
    *("try:\n    run()\nexcept Error:\n    pass", "class Color(Enum):\n    RED = 1", "class Cart:\n    limit = 10"),
    *("'The shop.'\nLIMIT = 10", "__all__ = ['LIMIT']\nLIMIT = 10", "def scale(size, /, *, by=2):\n    pass"),
    *("List[int]", "Optional[str]", "Union[int, str]", "typing.List"),
    "from typing import Optional\ndef find(key: Optional[str]): ...",
    "from typing import Union\ndef find(key: Union[int, str]): ...",
    "import typing\ndef total(prices: typing.List[int]): ...",
)
INDENTED = re.compile(r"(?m)(?:^ +\S.*\n?)+")
MOST_SAMPLES = 90
# A reader cannot follow a longer way than `.body[0].value`. Deeper nodes are reached through their parents.
LONGEST_WAY = 2


def module_of(kind: type) -> ModuleType | None:
    """The module that parses into nodes of this class."""
    module = sys.modules.get(MODULES.get(kind.__module__, ""))
    return module if module and issubclass(kind, module.AST) else None


def is_sound(tree: Any, module: Any) -> bool:
    """Each block holds statements only, as in any tree that source could give."""
    blocks = (getattr(node, name, None) for node in module.walk(tree) for name in ("body", "orelse"))
    return all(isinstance(it, module.stmt) for block in blocks if isinstance(block, list) for it in block)


def documented(docs: list[str]) -> list[str]:
    """The indented blocks of doc comments, which show code that the module is meant for."""
    return [textwrap.dedent(it).strip() for doc in docs for it in INDENTED.findall(doc)]


def samples(kind: type, module: Any, name: str, snippets: list[str]) -> list[str]:
    """Source for nodes of a class, where `module` goes by `name`."""
    found = []
    for snippet in dict.fromkeys([*snippets, *SNIPPETS]):
        with contextlib.suppress(SyntaxError, ValueError):
            ways = (way for way, node in nodes(module.parse(snippet), module) if isinstance(node, kind))
            way = min(ways, key=len, default=None)
            found += [] if way is None else [f"{name}.parse({quoted(snippet)}){way}"]
    return found[:MOST_SAMPLES]


def nodes(node: Any, module: Any, way: str = "") -> Iterator[tuple[str, Any]]:
    yield way, node
    for field, value in module.iter_fields(node) if way.count(".") < LONGEST_WAY else ():
        items = [(f"[{at}]", it) for at, it in enumerate(value)] if isinstance(value, list) else [("", value)]
        for index, item in items:
            if isinstance(item, module.AST):
                yield from nodes(item, module, f"{way}.{field}{index}")
