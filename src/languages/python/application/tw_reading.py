"""The fields that a handler reads straight from its request, as its source shows them."""

from __future__ import annotations

import ast
import contextlib
import re
from dataclasses import replace

from tw_terms import Field
from tw_values import is_known

KINDS = {"int": "int", "float": "float", "bool": "bool"}
KEY = r"""["']([\w-]+(?:\[\])?)["']"""


def fields_read(text: str, holder: str) -> tuple[Field, ...]:
    """`holder` is a pattern for the mapping that holds them, such as that of the query."""
    aliases = re.findall(rf"\b(\w+) = (?:{holder})(?: or \{{\}})?\s*$", text, re.MULTILINE)
    holder = "|".join([holder, *(rf"\b{it}" for it in aliases)])
    found: dict[str, Field] = {}
    reads = rf"(\b(?:int|float)\()?(?:{holder})(?:\[{KEY}\]|\.get\({KEY}([^)]*)\))|{KEY} (not )?in (?:{holder})\b"
    for cast, indexed, got, rest, asked, negated in re.findall(reads, text):
        name = indexed or got or asked
        kind = re.search(r"type=(\w+)|, (\d+)$", rest)
        named_kind = cast[:-1] or (kind and (kind[1] or "int")) or ""
        is_required = bool(indexed or negated)
        found.setdefault(name, Field(name, KINDS.get(named_kind, "text"), required=is_required))
        # Only whether it is there matters.
        if (
            asked
            and not negated
            and not is_known(found[name])
            and len(re.findall(rf"\b{re.escape(name)}\b", text)) == 1
        ):
            found[name] = replace(button(name), required=False)
    for name in re.findall(rf"(?:=|\bin) (?:{holder})\.getlist\({KEY}\)", text):
        found[name] = Field(name, "rows", required=False)
    return tuple(found.values())


def envelope(text: str, holder: str) -> tuple[str, tuple[Field, ...]]:
    """The key under which the whole body comes, if so, and the fields that are read of that."""
    for variable, key in re.findall(rf"(?m)\b(\w+) = (?:{holder})(?:\[|\.get\(){KEY}(?:, \{{\}})?[\])]\s*$", text):
        inner = fields_read(text, rf"\b{variable}")
        if inner or re.search(rf"(data=|\*\*|\.load\(){variable}\b", text):
            return key, all_required(inner)
    return "", ()


def files_read(text: str, holder: str) -> tuple[Field, ...]:
    return tuple(Field(it.name, "file") for it in fields_read(text, holder))


def button(name: str) -> Field:
    return Field(name, "button", choices=("on",))


def actions(text: str, holder: str) -> tuple[dict[str, str], str]:
    """A handler may do one of several things, by which key is sent. The source for each key, and what is left."""
    found, rest = {}, text
    asks = re.compile(rf"(not )?(?:{holder})\.get(?:list)?\({KEY}\)|{KEY} (not )?in (?:{holder})")
    with contextlib.suppress(SyntaxError):
        for function in ast.parse(text).body:
            for node in (it for it in ast.walk(function) if isinstance(it, ast.If)):
                asked = asks.fullmatch(ast.get_source_segment(text, node.test) or "")
                block = asked and governed(function, node, is_negated=bool(asked[1] or asked[4]))
                if asked and block:
                    source = "\n".join(text.split("\n")[block[0].lineno - 1 : block[-1].end_lineno])
                    found[asked[2] or asked[3]], rest = source, rest.replace(source, "")
    return found, rest


def governed(function: ast.stmt, test: ast.If, is_negated: bool) -> list[ast.stmt]:
    if not is_negated:
        return test.body
    body: list[ast.stmt] = getattr(function, "body", [])
    leaves_quietly = test in body and isinstance(test.body[0], ast.Return) and test.body[0].value is None
    return body[body.index(test) + 1 :] if leaves_quietly else test.orelse


def all_required(fields: tuple[Field, ...]) -> tuple[Field, ...]:
    """A body's fields are sent, even if the handler could do without."""
    return tuple(replace(it, required=True) for it in fields)
