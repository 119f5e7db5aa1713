"""The body that a handler loads with a marshmallow schema, itself or by a decorator such as flask-smorest's."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from tw_terms import Field

KINDS = {"Email": "email", "Url": "url", "UUID": "uuid", "Boolean": "bool", "Decimal": "decimal", "Float": "float"}
KINDS.update(Integer="int", Date="date", Time="time", DateTime="datetime", String="text")
LOADS = re.compile(
    r"@(?:\w+\.)?(?:arguments|body|input|use_args|use_kwargs)\((\w+)(?![^\n]*location)|(\w+)(?:\([^()]*\))?\.load\("
)


def body(function: Any, text: str) -> tuple[Field, ...]:
    for names in LOADS.findall(text):
        schema: Any = getattr(function, "__globals__", {}).get("".join(names))
        # It may be no schema, or need arguments.
        with contextlib.suppress(AttributeError, TypeError):
            loaded = (schema() if hasattr(schema, "_declared_fields") and callable(schema) else schema).load_fields
            return tuple(field(it.data_key or name, it) for name, it in loaded.items())
    return ()


def field(name: str, declared: Any) -> Field:
    def rule(part: str) -> Any:
        return next((getattr(it, part) for it in declared.validators if getattr(it, part, None)), None)

    kind = next((KINDS[it.__name__] for it in type(declared).__mro__ if it.__name__ in KINDS), "other")
    choices = tuple(rule("choices") or ())
    return Field(name, kind, declared.required, choices=choices, least=rule("min"), most=rule("max"))
