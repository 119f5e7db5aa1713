"""What an ordinary request to a route carries: in its path, its body and its query."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import tw_files
import tw_tokens
import tw_values as values
from tw_script import siblings, usual_fields
from tw_terms import (
    ANONYMOUS,
    Actor,
    Field,
    Model,
    Route,
    Row,
    Unbuildable,
    mentions,
    snake,
)
from tw_world import World

SIGNS_IN = re.compile("log_?in|sign_?in|token$|authenticate")
ENDS_PERIOD = re.compile("(^|_)(end|until|before|to|max|lte?)(_|$)")
PEOPLE = ("author", "owner", "user", "username")


@dataclass(frozen=True)
class Payload:
    path: dict[str, Any]
    body: dict[str, Any]
    query: dict[str, Any]
    # What its rows must be like.
    traits: tuple[tuple[Row, Any], ...]
    # Why it cannot be a valid one, if so.
    case: str


def named_models(world: World, route: Route) -> list[Model]:
    """Those that a route is about, the likeliest first."""
    text = route.code.text
    named = sorted((it for it in world.models if mentions(text, it)), key=lambda it: text.index(it))
    in_name = [it for it in world.models if snake(it) in route.name]
    users = [world.users.name] if world.users else []
    return [world.models[it] for it in dict.fromkeys([route.model, *named, *in_name, *users]) if it in world.models]


def holders(world: World, route: Route, field: Field) -> list[Model]:
    """The models in which a field's value is unique."""
    return [
        it
        for it in named_models(world, route)
        if any(own.name == field.name and own.unique for own in usual_fields(it, world.users))
    ]


def candidates(world: World, route: Route, field: Field) -> list[Model]:
    """The models that a parameter of the path may refer to, the likeliest first."""
    before = snake(route.path.partition(f"{{{field.name}}}")[0].rstrip("/").rpartition("/")[2]).replace("_", "")
    lookups = re.findall(rf"\b([A-Z]\w+)\b[^\n]*\b{field.name}\b", route.code.text)
    names = [it for it in sorted(world.models, key=len, reverse=True) if field.name.startswith(f"{snake(it)}_")]
    in_path = [it for it in world.models if it.lower() in (before, before[:-1])]
    names += [route.model] * (field == route.parameters[-1])
    names += [it for it in in_path if re.search(rf"\b{it}\b[^\n]*\b{field.name}\b", route.code.text)]
    names += lookups + in_path
    return [world.models[it] for it in names if it in world.models] + named_models(world, route)


def stems(parts: list[str]) -> set[str]:
    """So that `confirm` finds `confirmation`."""
    return {it[:6] for it in parts}


def subject(world: World, route: Route, field: Field) -> Any:
    """What a parameter of the path refers to."""
    users = world.users
    if "token" in field.name and users:
        fitting = [it for it in users.tokens if stems(it.split("_")[1:-1]) & stems(route.name.split("_"))]
        if fitting:
            return Row(users.name, 0, f"{fitting[0]}()")
    for model in candidates(world, route, field):
        name = re.sub(f"^{snake(model.name)}_", "", field.name)
        compared = re.findall(rf"\b(\w+) ?==? ?{field.name}\b", route.code.text)
        names = [model.key if re.search("(^|_)(id|pk)$", name) else name, *compared, name.rpartition("_")[2]]
        for column in filter(None, map(model.get, names)):
            if field.kind in ("text", column.kind) and column.kind != "row":
                return Row(model.name, int(bool(model.login)), "pk" if column.name == model.key else column.name)
    if not (values.is_known(field) or field.choices):
        raise Unbuildable(f"`{field.name}`")
    value = values.sent(field, 0, "")
    return value.lower().replace(" ", "-") if isinstance(value, str) else value


def ordinary(world: World, route: Route, actor: Actor) -> Payload:
    """Valid, and with no more than it needs."""
    path = {it.name: subject(world, route, it) for it in route.parameters}
    if actor == ANONYMOUS:
        path = {name: replace(it, index=0) if isinstance(it, Row) else it for name, it in path.items()}
    owner = route.model or next((it.name for it in named_models(world, route)), "")
    fields = [it for it in route.body if it.required] or [it for it in route.body if it.kind == "text"][:1]
    body = {it.name: value_for(world, route, it, owner) for it in fields}
    query = {it.name: value_for(world, route, it, owner) for it in route.query if it.required}
    traits = tuple(unusual(world, path.values()))
    listed = [row for it in body.values() if isinstance(it, list) for row in it if isinstance(row, Row) and row.index]
    traits += tuple(trait for row in listed for trait in siblings(world, row))
    users = world.users
    signs_in = SIGNS_IN.search(route.name) and "password" in body
    for name in body if users else ():
        if users and re.search("^password$" if signs_in else "(current|old)_password", name):
            body[name] = values.PASSWORDS[0]
            traits = ((Row(users.name, 0, "password"), values.PASSWORDS[0]),)
        elif users and signs_in and name in ("username", "email", "login", users.login):
            body[name] = Row(users.name, 0, name if users.get(name) else users.login)
        elif users and name == "email" and users.get(name) and re.search("reset|forgot|recover", route.name):
            body[name] = Row(users.name, 0, name)
    for name in body if signs_in and not users else ():
        body[name] = next(iter(world.hints.of("", name)), body[name])
    body.update({it.name: body[it.same_as] for it in fields if it.same_as in body})
    # No made-up token is a real one.
    real = tw_tokens.for_route(world, route) if any("token" in it for it in body) else None
    tokens = {it.name: real or values.missing(it) for it in fields if "token" in it.name}
    return Payload(path, {**body, **tokens}, query, traits, "invalid token" * bool(tokens and not real))


def value_for(world: World, route: Route, field: Field, owner: str) -> Any:
    if field.kind in ("file", "image"):
        return tw_files.ordinary(world.project, field, route.code.text)
    if world.users and field in route.query and field.kind == "text" and field.name in PEOPLE:
        return Row(world.users.name, 0, "username" if world.users.get("username") else world.users.login)
    if field in route.query and field.kind in ("date", "datetime") and route.method == "GET":
        # A period that holds the test's rows, whether they are dated by the test or by the clock.
        return values.sent(field, values.LATER if ENDS_PERIOD.search(field.name) else 0, owner)
    if field.kind == "rows" and not field.model:
        # A list of no declared kind holds keys, if the handler looks rows up.
        if not (owner and re.search(r"\b(pk|id)(__in)?=|\.get\(", route.code.text)):
            raise Unbuildable(f"`{field.name}`")
        return [Row(owner, 0, "pk"), Row(owner, 1, "pk")]
    column = world.models[owner].get(field.name) if owner in world.models else None
    if column and len(column.choices) > 1 and field.kind == "text" and not field.choices and field.name != "role":
        return column.choices[-1]
    return values.sent(related(world, field), values.NEW, owner)


def unusual(world: World, given: Iterable[Any]) -> Iterator[tuple[Row, Any]]:
    """Values for the fields that a path refers to, and that a row would be made without."""
    for row in (it for it in given if isinstance(it, Row) and it.attribute != "pk"):
        model = world.models[row.model]
        field = model.get(row.attribute)
        if field and field.kind == "text" and not model.factory and field not in usual_fields(model, world.users):
            yield row, values.stored(field, row.index, model.name)


def related(world: World, field: Field) -> Field:
    """`author_id` is a row's key, whatever its schema says."""
    models = [it for it in world.models if field.name == f"{snake(world.models[it].noun)}_id"]
    models += [it for it in world.models if field.name == snake(it) and field.kind == "row" and not field.model]
    if models:
        return replace(field, kind="row", model=models[0])
    return replace(field, parts=tuple(related(world, it) for it in field.parts))
