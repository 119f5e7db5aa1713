"""The body that a handler loads with a marshmallow schema, itself or by a decorator such as flask-smorest's."""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Any

from tw_terms import Field, kind_by_class

KINDS = {"Url": "url", "String": "text", "List": "list", "Nested": "object"}
# A schema may hold itself.
DEEPEST = 2
LOADS = re.compile(
    r"@(?:\w+\.)?(?:arguments|body|input|use_args|use_kwargs)\(([\w.]+)\b(?![^\n]*location)"
    r"|([\w.]+?)(?:\([^()]*\))?\.(?:load|validate)\("
)


def body(function: Any, text: str) -> tuple[Field, ...]:
    for names in LOADS.findall(text):
        name = "".join(names)
        # A local variable stands for the class that it is made from.
        made = re.search(rf"\b{re.escape(name)} = ([\w.]+)\(", text)
        first, *rest = (made[1] if made else name).split(".")
        # It may be no schema, or need arguments.
        with contextlib.suppress(AttributeError, TypeError):
            schema: Any = functools.reduce(getattr, rest, function.__globals__.get(first))
            return fields(schema() if hasattr(schema, "_declared_fields") and callable(schema) else schema, 0)
    return ()


def fields(schema: Any, depth: int) -> tuple[Field, ...]:
    return tuple(field(it.data_key or name, it, depth) for name, it in schema.load_fields.items())


def field(name: str, declared: Any, depth: int) -> Field:
    def rule(part: str) -> Any:
        return next((getattr(it, part) for it in declared.validators if getattr(it, part, None)), None)

    kind = kind_by_class(type(declared), KINDS)
    if kind == "list":
        return Field(name, kind, declared.required, parts=(field(name, declared.inner, depth),))
    if kind == "object":
        one = Field(name, kind, declared.required, parts=fields(declared.schema, depth + 1) if depth < DEEPEST else ())
        return Field(name, "list", declared.required, parts=(one,)) if declared.schema.many else one
    choices = tuple(rule("choices") or ())
    return Field(name, kind, declared.required, choices=choices, least=rule("min"), most=rule("max"))
