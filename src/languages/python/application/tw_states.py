"""Other states of a test's rows that the code may tell apart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import tw_values as values
from tw_terms import Field, Row, mentions, words
from tw_world import World


def states(world: World, rows: Iterable[Row], text: str) -> list[tuple[tuple[Row, Any], str]]:
    """A field's value and the words for it, for the fields that `text` names. Flags come first."""
    fields = [(row, it) for row in rows for it in world.models[row.model].fields if mentions(text, it.name)]
    return [
        ((replace(row, attribute=field.name), value), case)
        for row, field in sorted(fields, key=lambda it: it[1].kind != "bool")
        for value, case in other_values(field, row.model, text)
    ]


def other_values(field: Field, model: str, text: str) -> Iterator[tuple[Any, str]]:
    noun = words(field.name)
    is_timed = field.kind in ("date", "datetime") and re.search(r"\b(today|now|localtime|localdate|utcnow)\(", text)
    if field.kind == "bool":
        yield not field.default, values.state(field, model)
    elif field.choices:
        yield from ((it, f"{noun} is {it}") for it in field.choices[field.required :] if mentions(text, str(it)))
    elif not field.required and field.kind not in ("row", "rows", "other") and field.name not in ("pk", "id"):
        yield values.stored(field, 0, model), f"{'past' if is_timed else 'given'} {noun}"
    if is_timed:
        yield values.stored(field, values.LATER, model), f"future {noun}"
