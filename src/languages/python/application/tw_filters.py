"""The parameters of a query, and rows of which each finds one and leaves out another."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import tw_values as values
from tw_payloads import ENDS_PERIOD, PEOPLE, value_for
from tw_script import siblings, usual_fields
from tw_states import states
from tw_terms import Field, Link, Model, Row, Seen, words
from tw_world import World

if TYPE_CHECKING:
    from tw_requests import Request

LOOKUP = re.compile(r"^(min|max)_|_+(min|max|[gl]te?|ids?|pk|in|name|slug|i?contains|i?exact)$")
DATE = re.compile("(^|_)(date|day|since|until|after|before)(_|$)")
STARTS_PERIOD = re.compile("(^|_)(start|since|after|from|min|gte?)(_|$)")
NUMBERS, DATES = ("int", "float", "decimal"), ("date", "datetime")
MOST_STATES = 4


def column(model: Model, parameter: str) -> Field | None:
    names = [parameter, LOOKUP.sub("", parameter), f"{parameter}_id"]
    return next((it for it in map(model.get, names) if it and it.kind != "rows"), None)


def link(model: Model, parameter: str) -> Link | None:
    name = LOOKUP.sub("", parameter)
    return next((it for it in model.links if it.name in (name, f"{name}s")), None)


def with_parameters(request: Request, world: World, seen: Seen) -> Iterator[Request]:
    """Each has one more."""
    models = [world.models[it] for it in (request.route.model, *reversed(seen.read)) if it in world.models]
    for field in (it for it in request.route.query if it.name not in request.query):
        value = value_of(request, world, field, models)
        if value is not None:
            case = f"given {words(field.name)} parameter"
            yield replace(request, query={**request.query, field.name: value}, case=case)


def value_of(request: Request, world: World, field: Field, models: list[Model]) -> Any:
    """If any is known to make sense."""
    for model in models if field.name not in PEOPLE else ():
        own, joined = column(model, field.name), link(model, field.name)
        related = world.models.get(joined.other.model if joined else own.model if own else "")
        if related:
            compared = re.findall(rf"\b{LOOKUP.sub('', field.name)}s?__([a-z]+)", request.code.text)
            key = Row(related.name, 0, next((it for it in compared if related.get(it) and it != "id"), "pk"))
            return [key] if field.kind in ("rows", "list") else key
        if own and own.kind in NUMBERS and own.name != field.name:
            # Between the values of the first row and the second.
            is_upper = ENDS_PERIOD.search(field.name)
            return values.number(own, 0) + (own.kind != "int") if is_upper else values.number(own, 1)
        if own and own.kind == "bool" and field.kind in ("text", "bool"):
            return "true"
        if own and (own.choices or own.kind == "text") and field.kind == "text" and not field.choices:
            return own.choices[-1] if own.choices else values.sent(own, 0, model.name)
    if field.kind in DATES or (field.kind == "text" and DATE.search(field.name)):
        field = field if field.kind in DATES else replace(field, kind="date")
        return values.sent(field, int(bool(STARTS_PERIOD.search(field.name))), "")
    if values.is_known(field) or field.choices or field.name in PEOPLE:
        return value_for(world, request.route, field, models[0].name if models and field.kind == "rows" else "")
    return None


def contrasts(request: Request, world: World, model: Model) -> Iterator[Request]:
    """The request has the first row of the model. These add a second, which its last parameter may tell from that."""
    name, value = list(request.query.items())[-1]
    first, second = Row(model.name), Row(model.name, 1)
    both = replace(request, rows=(*request.rows, second), traits=(*request.traits, *siblings(world, second)))

    def having(field: str, *given: Any) -> Request:
        traits = tuple((Row(model.name, index, field), it) for index, it in enumerate(given))
        return replace(both, traits=(*(it for it in both.traits if it[0] not in dict(traits)), *traits))

    def differing(field: Field) -> Request:
        if field.kind == "row":
            return having(field.name, *(Row(field.model, index, "pk" * field.is_key) for index in (0, 1)))
        return having(field.name, *(values.stored(field, index, model.name) for index in (0, 1)))

    own, joined, text = column(model, name), link(model, name), request.code.text
    if joined:
        yield replace(both, rows=(*both.rows, joined))
    elif own and own.kind == "bool":
        yield having(own.name, True, False)
    elif own and own.kind == "text":
        yield having(own.name, value, next((it for it in own.choices if it != value), values.sent(own, 1, model.name)))
    elif own and own.kind in ("row", *NUMBERS, *DATES):
        yield differing(own)
    elif isinstance(value, str) and re.match(r"\d{4}-", value):
        dated = [it for it in model.fields if it.kind in DATES]
        yield from map(differing, sorted(dated, key=lambda it: it.name not in text)[:1])
    elif re.search(values.SEARCH, name):
        yield both
        searched = [it for it in usual_fields(model, world.users) if it.kind == "text"]
        for field in sorted(searched, key=lambda it: it.name not in text)[:1]:
            yield replace(both, query={**both.query, name: replace(first, attribute=field.name)})
    else:
        yield both
        for trait, _ in states(world, [second, first], text)[:MOST_STATES]:
            yield replace(both, traits=(*both.traits, trait))
