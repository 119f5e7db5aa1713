"""Who may send a request: the users of the project's fixtures and helpers, and those with a flag or a role."""

from __future__ import annotations

import ast
import functools
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import tw_tokens
from tw_project import text_of, tree_of
from tw_scene import Scene
from tw_script import Script
from tw_setup import SEE, probe
from tw_sqlalchemy import SqlAlchemy
from tw_terms import Actor, Source, literal, words
from tw_world import World

MOST_CALLS = 4
RANK = re.compile("(?i)admin|moderat|manager|editor")


def gather(world: World, app: Any, scope: dict[str, Any]) -> list[Actor]:
    """Called inside a test."""
    actors = [*world.actors, *(world.web.actors(world, app) if world.web else ())]
    actors += tw_tokens.actors(world) if isinstance(world.mapper, SqlAlchemy) else []
    actors += with_flags(world, actors)
    actors += with_roles(world, actors, scope)
    if any("Bearer" in it or "headers=" in it for actor in actors for it in actor.arguments):
        actors.append(
            Actor("invalid token", arguments=('headers={"Authorization": "Bearer not-a-token"}',), is_impostor=True)
        )
    return actors


def with_flags(world: World, actors: list[Actor]) -> list[Actor]:
    """A user may have to be confirmed, or an administrator."""
    users = world.users
    flags = [it.name for it in users.fields if it.kind == "bool" and not it.default] if users else []
    flags = [it for it in flags if re.search("confirm|verif|active|admin|approved|superuser|staff", it)]
    own = [it for it in actors if any("{user}" in part for part in (*it.lines, *it.arguments)) and not it.is_impostor]
    return [
        replace(actor, label=f"{flag.replace('is_', '')} user", traits=(*actor.traits, (flag, True)))
        for flag in flags
        for actor in own
    ]


def with_roles(world: World, actors: list[Actor], scope: dict[str, Any]) -> list[Actor]:
    """A user's role may be a word, or a row that the set-up stores."""
    role = world.users and world.users.get("role")
    own = [it for it in actors if any("{user}" in part for part in it.lines) and not it.is_impostor]
    if not (role and own):
        return []
    given: dict[str, Any] = {str(it): it for it in role.choices}
    if role.kind == "row" and world.stage.session:
        rows = world.mapper.tables(Scene(world, Script(world), scope, {})).get(role.model, {})
        for name in (str(it.get("name")) for it in rows.values()):
            given[name] = Source(world.mapper.find(world, world.models[role.model], "name", literal(name)))
    # With the flag that lets a user in at all, where there is one.
    actor = next((it for it in own if re.match("confirm|verif|active|approved", it.label)), own[0])
    return [
        replace(actor, label=words(name), traits=(*actor.traits, ("role", value)))
        for name, value in given.items()
        if RANK.search(name)
    ]


def with_stored_users(world: World) -> list[Actor]:
    """The world's actors, with one for each user whom the tests sign in by such a helper."""
    found: list[Actor] = []
    for actor in world.actors:
        is_helper = len(actor.lines) == 1 and actor.lines[0].endswith(".login()")
        calls = [actor.lines[0], *other_calls(world, actor.lines[0][:-2])] if is_helper and world.users else []
        known: dict[str, Actor] = {}
        for call in calls if world.stage.session and world.is_fresh else ():
            users = probe(
                world,
                world.stage,
                [world.stage.client, world.stage.session, call, SEE],
                functools.partial(stored_users, world),
            )
            if users:
                label = actor.label if call == calls[0] else f"{words(users[0].partition('@')[0])} user"
                known.setdefault(users[0], replace(actor, label=label, lines=(call,), stored=users))
        found += known.values() or [actor]
    return found


def other_calls(world: World, helper: str) -> list[str]:
    """Those with constant arguments, the most frequent first."""
    calls: Counter[str] = Counter()
    for file in world.project.tests:
        for it in (it for it in ast.walk(tree_of(file)) if isinstance(it, ast.Call) and it.lineno == it.end_lineno):
            given = [*it.args, *(one.value for one in it.keywords)]
            if getattr(it.func, "attr", "") == "login" and given and all(type(one) is ast.Constant for one in given):
                calls[ast.get_source_segment(text_of(file), it) or ""] += 1
    return [it for it, _ in calls.most_common() if it.startswith(f"{helper}(")][:MOST_CALLS]


def stored_users(world: World, scope: dict[str, Any]) -> tuple[str, ...]:
    """Called inside a test. The name of the one who is signed in, and that of another."""
    assert world.users and world.web
    script = Script(world)
    script.client = world.stage.client
    scene = Scene(world, script, scope, {})
    key = str(world.web.signed_in_key(scene))
    names = {str(it): row[world.users.login] for it, row in world.mapper.tables(scene)[world.users.name].items()}
    return (names.pop(key), *list(names.values())[:1]) if key in names else ()
