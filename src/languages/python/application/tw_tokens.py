"""Tokens that the project's own functions make for a user, called as the project calls them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import tw_values as values
from tw_project import text_of, tree_of
from tw_terms import Actor, Field, Model, Route, Row, Source, literal, source_of_call
from tw_world import World

NAME = re.compile(r"(?:create|generate|make|encode)_(\w*)(?:token|jwt)")
BEARER = ('headers={"Authorization": f"Bearer {token}"}',)


@dataclass(frozen=True)
class Maker:
    # The words of its name that say what its tokens are for.
    purpose: frozenset[str]
    # With `{0}` for the user's `field`, and `{user}` where it holds more of the user.
    call: str
    field: Field


def makers(world: World) -> Iterator[Maker]:
    users = world.users
    for file in world.project.sources:
        for node in (it for it in tree_of(file).body if isinstance(it, ast.FunctionDef)):
            named = NAME.fullmatch(node.name)
            needed = [it.arg for it in node.args.args[: len(node.args.args) - len(node.args.defaults)]]
            subject = users and named and needed and first_argument(world, users, node.name, needed[0])
            if named and subject and all(re.search("delta", it) for it in needed[1:]):
                world.names[node.name] = f"from {world.project.module_name(file)} import {node.name}"
                call = source_of_call(node.name, subject[0], *(f"{it}=timedelta(minutes=5)" for it in needed[1:]))
                yield Maker(frozenset(named[1].split("_")) - {""}, call, subject[1])


def first_argument(world: World, users: Model, function: str, parameter: str) -> tuple[str, Field] | None:
    field = users.get(re.sub("^user_", "", parameter))
    if field:
        return "{0}", field
    for file in (it for it in world.project.sources if function in text_of(it)):
        for call in (it for it in ast.walk(tree_of(file)) if isinstance(it, ast.Call)):
            if getattr(call.func, "id", getattr(call.func, "attr", "")) == function:
                given = [*call.args, *(it.value for it in call.keywords if it.arg == parameter)]
                source = (ast.get_source_segment(text_of(file), given[0]) or "") if given else ""
                read = re.findall(r"(\b\w*user\.(\w+))", source)
                field = users.get(read[0][1]) if read else None
                for at, (whole, name) in enumerate(read):
                    source = source.replace(whole, f"{{user}}.{name}" if at else "{0}")
                if field:
                    return source, field
    return None


def actors(world: World) -> list[Actor]:
    """Those who hold an access token: a user, and those whom a valid token does not let in."""
    maker = next((it for it in makers(world) if it.purpose <= {"access", "auth", "jwt"}), None)
    if maker is None or world.users is None:
        return []
    own = (f"token = {maker.call}".replace("{0}", f"{{user}}.{maker.field.name}"),)
    strangers = (f"token = {maker.call}".replace("{0}", literal(values.missing(maker.field))),)
    found = [Actor("signed in user", own, arguments=BEARER)]
    found += [Actor("unknown user", strangers, arguments=BEARER, is_impostor=True)] * ("{user}" not in maker.call)
    for flag in (it for it in world.users.fields if it.kind == "bool" and re.search("active|disabled", it.name)):
        trait = (flag.name, "disabled" in flag.name)
        label = "disabled user" if trait[1] else "inactive user"
        found.append(Actor(label, own, arguments=BEARER, traits=(trait,), is_impostor=True))
    return found


def for_route(world: World, route: Route) -> Source | None:
    """A real token for a route such as that which resets a password."""
    maker = next((it for it in makers(world) if it.purpose & set(route.name.split("_"))), None)
    if not (maker and world.users):
        return None
    user = Row(world.users.name)
    return Source(maker.call.replace("{user}", "{1}"), (replace(user, attribute=maker.field.name), user))
