"""The other requests that are worth a try once one has run: with rows to find, or with one thing changed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import tw_answers as answers
import tw_files
import tw_filters
import tw_values as values
from tw_payloads import holders, value_for
from tw_plans import Plan
from tw_script import siblings
from tw_states import states
from tw_terms import ANONYMOUS, Field, File, Model, Row, Seen, Source, mentions, noun, plural, words
from tw_world import World

if TYPE_CHECKING:
    from tw_requests import Request

MOST_READ = 3


def with_data(request: Request, world: World, seen: Seen) -> Iterator[Plan]:
    if world.is_fresh and not seen.change:
        yield from (
            replace(request, rows=(*request.rows, it)) for it in seen.links[:MOST_READ] if it not in request.rows
        )
    yield from request.with_rows_of_samples(world, request.body.values())
    if (request.route.is_safe or seen.error) and world.is_fresh:
        made = {it.model for it in request.write(world).rows}
        # A row may show only to a member of something.
        links = tuple(it for it in seen.links if it.owner in map(Row, made) and it not in request.rows)[:1]
        for model in [world.models[it] for it in seen.read if it not in made][:MOST_READ]:
            for filled in with_one_row(request, world, model):
                if request.is_query and filled.rows[-1] == Row(model.name):
                    yield from tw_filters.contrasts(replace(filled, rows=(*filled.rows, *links)), world, model)
                yield filled
                yield from [replace(filled, rows=(*filled.rows, *links))] * bool(links)


def with_one_row(request: Request, world: World, model: Model) -> Iterator[Request]:
    """It has the values that the code looks for."""
    text = re.sub(r"\.exclude\(.*", "", request.code.text)
    filters = re.findall(r"""\b(\w+?)(?:__exact)? ?==? ?(True|False|"\w+"|'\w+')""", text)
    wanted = {key: ast.literal_eval(value) for key, value in filters if model.get(key)}
    named = re.findall(r"\b(\w+)=(settings\.[A-Z_]+)\b", request.code.text)
    wanted.update({key: Source(value) for key, value in named if model.get(key)})
    # With two users in it, such as a message, it may be the other's row that shows.
    people = sum(it.model == getattr(world.users, "name", None) for it in model.fields)
    # And so it is where the path names the other user.
    people += any(isinstance(it, Row) and it.index for it in request.path.values())
    for index in range(max(1, min(2, people))):
        traits = tuple((Row(model.name, index, key), value) for key, value in wanted.items())
        yield replace(request, rows=(*request.rows, Row(model.name, index)), traits=(*request.traits, *traits))


def variations(request: Request, world: World, seen: Seen) -> Iterator[Plan]:
    if seen.error:
        yield from with_parents(request, world)
    if request.is_query and request.case:
        # Its rows come with its data, and its name stays that of a parameter.
        yield from tw_filters.with_parameters(request, world, seen)
    elif seen.result and seen.result.status == 403 and not request.case:
        # What lets the user in is the ordinary use.
        made = request.write(world).rows
        yield from (
            replace(request, rows=(*request.rows, it)) for it in seen.links if {it.owner, it.other} <= set(made)
        )
        yield from other_paths(request, world, seen)
        yield from other_states(request, world, seen)
    elif seen.result is None or not answers.is_refusal(seen.result) or not request.case:
        if not request.case and (seen.result is None or answers.is_refusal(seen.result)):
            yield from in_full(request, world)
        yield from other_paths(request, world, seen)
        yield from other_bodies(request, world)
        yield from other_states(request, world, seen)


def with_parents(request: Request, world: World) -> Iterator[Request]:
    """To be shown, a row may need a relation that its table lets be empty."""
    traits = tuple(
        (replace(row, attribute=it.name), Row(it.model, row.index, "pk" * it.is_key))
        for row in (*request.path.values(), *request.rows)
        if isinstance(row, Row)
        for it in world.models[row.model].fields
        if it.kind == "row" and not it.required and it.model in world.models and it.model != row.model
    )
    added = tuple(it for it in traits if it[0] not in dict(request.traits))
    yield from [replace(request, traits=(*request.traits, *added))] * bool(added and world.is_fresh)


def in_full(request: Request, world: World) -> Iterator[Request]:
    """The handler may need a field that its schema does not."""
    left = [
        it for it in request.route.body if it.name not in request.body and it.kind in ("text", "list", "int", "float")
    ]
    more = {
        it.name: value_for(world, request.route, it, request.route.model)
        for it in left
        if values.is_known(it) or it.choices
    }
    yield from [replace(request, body={**request.body, **more})] * bool(more)


def other_paths(request: Request, world: World, seen: Seen) -> Iterator[Request]:
    for field in request.route.parameters:
        value = request.path[field.name]

        def changed(to: Any, case: str, name: str = field.name) -> Request:
            return replace(request, path={**request.path, name: to}, case=case)

        if not isinstance(value, Row) or value.attribute.endswith(")"):
            label = words(re.sub("_?(id|pk)$", "", field.name)) or "id"
            yield changed(values.missing(field), f"{'invalid' if 'token' in label else 'unknown'} {label}")
            continue
        model = world.models[value.model]
        key = model.get(model.key if value.attribute == "pk" else value.attribute) or field
        if model.login and request.actor != ANONYMOUS and value.index:
            # Where nobody else will do, this is the ordinary use.
            yield changed(replace(value, index=0), "" if seen.result and seen.result.status == 403 else "oneself")
        elif world.users and request.actor != ANONYMOUS and any(it.model == world.users.name for it in model.fields):
            yield changed(replace(value, index=1), f"other users {words(model.name)}")
        yield changed(values.missing(key), f"unknown {words(model.name)}")
    yield from tw_filters.with_parameters(request, world, seen)


def other_bodies(request: Request, world: World) -> Iterator[Request]:
    text, is_first = request.code.text, True
    for field in (it for it in request.route.body if it.kind != "button" or not it.required):
        label = words(field.name)

        def changed(to: Any, case: str, name: str = field.name) -> Request:
            return replace(request, body={**request.body, name: to}, case=case)

        given = request.body.get(field.name)
        if isinstance(given, File):
            yield from (changed(file, case) for file, case in tw_files.others(given, text))
            yield replace(
                request, body={name: it for name, it in request.body.items() if it != given}, case="missing file"
            )
            continue
        if isinstance(given, Source) and "token" in field.name:
            yield changed(values.missing(field), "invalid token")
            yield changed(
                replace(given, parts=(values.missing(field_of(world, given.parts[0])),)),
                "token of unknown user",
            )
        if field.kind in ("date", "datetime") and given:
            yield changed(values.sent(field, values.LATER, ""), f"future {label}")
            yield changed(values.sent(field, 0, ""), f"earlier {label}")
        elif field.kind in ("int", "float", "decimal") and given and mentions(text, field.name):
            yield changed(-1, f"negative {label}")
        if field.name not in request.body:
            if mentions(text, field.name) and field.kind != "other":
                # A text of no known meaning is likely a button's.
                value = (
                    value_for(world, request.route, field, request.route.model)
                    if values.is_known(field) or field.choices
                    else "on"
                )
                yield changed(value, f"given {label}")
        elif is_first or mentions(text, field.name):
            is_first = False
            without = {name: it for name, it in request.body.items() if name != field.name}
            yield (
                replace(request, body=without, case=f"missing {label}")
                if request.route.is_json
                else changed("", f"empty {label}")
            )
        if "password" in field.name and request.body.get(field.name) in values.PASSWORDS[:1]:
            yield changed(values.WRONG_PASSWORD, f"wrong {label}")
        elif isinstance(request.body.get(field.name), Row) and request.body[field.name].attribute != "pk":
            yield changed(values.missing(field), f"unknown {label}")
        elif field.same_as:
            yield changed(values.PASSWORDS[1], f"mismatched {words(field.same_as)}")
        else:
            for model in holders(world, request.route, field)[:1]:
                index = int(request.actor != ANONYMOUS or request.route.method != "POST")
                yield changed(Row(model.name, index, field.name), f"taken {label}")
        for choice in (it for it in field.choices[1:] if mentions(text, str(it))):
            yield changed(choice, f"{label} is {choice}")
        for known in world.hints.of("", field.name)[:2] if not world.models and field.kind == "text" else ():
            yield changed(known, f"{label} {known}")


def field_of(world: World, row: Row) -> Field:
    return world.models[row.model].get(row.attribute) or Field(row.attribute)


def other_states(request: Request, world: World, seen: Seen) -> Iterator[Request]:
    text = request.code.text
    made = list(request.write(world).rows)
    # Whatever the sender has, most handlers name.
    others = [
        (replace(request, traits=(*request.traits, trait), case=case), isinstance(trait[1], bool))
        for trait, case in states(world, made, text)
        if isinstance(trait[1], bool) or not world.models[trait[0].model].login
    ]
    yield from (it for it, is_flag in others if is_flag)
    if re.search(r"user\b|session|token|authenticated", text):
        for actor in (it for it in world.actors if it != request.actor and not it.is_impostor and not it.traits):
            yield replace(request, actor=actor, case=actor.label)
        # An open page may do more for a user, but only for one who is confirmed.
        flagged = [it for it in world.actors if it.traits and not it.is_impostor and it.client]
        yield from (replace(request, actor=it, case=it.label) for it in flagged[:1] if request.actor == ANONYMOUS)
    for link in [it for it in seen.links if it not in request.rows][:MOST_READ]:
        yield replace(request, rows=(*request.rows, link), case=f"existing {noun(link)}")
    # A row that others refer to may refuse to go.
    for row in (it for it in request.path.values() if isinstance(it, Row) and request.deletes):
        for model in [it for it in world.models.values() if any(field.model == row.model for field in it.fields)][:2]:
            yield replace(
                request,
                rows=(*request.rows, Row(model.name, row.index)),
                case=f"{words(row.model)} with {words(model.name)}",
            )
    for name in [it for it in seen.read if Row(it) not in made][:MOST_READ]:
        yield replace(request, rows=(*request.rows, Row(name)), case=f"existing {words(name)}")
    yield from (it for it, is_flag in others if not is_flag)
    yield from with_second_rows(request, world, seen, made)


def with_second_rows(request: Request, world: World, seen: Seen, made: list[Row]) -> Iterator[Request]:
    if not request.route.is_safe or not world.is_fresh:
        return
    for model in [
        world.models[it] for it in seen.read if mentions(request.code.text, it) and not world.models[it].login
    ][-MOST_READ:]:
        second = Row(model.name, 1)
        if second not in made:
            traits = siblings(world, second)
            rows = (*request.rows, Row(model.name), second)
            yield replace(request, rows=rows, traits=(*request.traits, *traits), case=f"two {plural(model.name)}")
