"""The fields that a handler reads straight from its request, as its source shows them."""

from __future__ import annotations

import re

from tw_terms import Field

KINDS = {"int": "int", "float": "float", "bool": "bool"}


def fields_read(text: str, holder: str) -> tuple[Field, ...]:
    """`holder` is a pattern for the mapping that holds them, such as that of the query."""
    aliases = re.findall(rf"\b(\w+) = (?:{holder})(?: or \{{\}})?\s*$", text, re.MULTILINE)
    holder = "|".join([holder, *(rf"\b{it}" for it in aliases)])
    key = r"""["']([\w-]+)["']"""
    found: dict[str, Field] = {}
    reads = rf"(\b(?:int|float)\()?(?:{holder})(?:\[{key}\]|\.get\({key}([^)]*)\))|{key} (not )?in (?:{holder})\b"
    for cast, indexed, got, rest, asked, negated in re.findall(reads, text):
        name = indexed or got or asked
        kind = re.search(r"type=(\w+)|, (\d+)$", rest)
        named_kind = cast[:-1] or (kind and (kind[1] or "int")) or ""
        is_required = bool(indexed or negated)
        found.setdefault(name, Field(name, KINDS.get(named_kind, "text"), required=is_required))
    return tuple(found.values())


def all_required(fields: tuple[Field, ...]) -> tuple[Field, ...]:
    """A body's fields are sent, even if the handler could do without."""
    return tuple(Field(it.name, it.kind) for it in fields)
