"""The tests' own helper that signs a user in, and the users whom their set-up stores for it."""

from __future__ import annotations

import ast
import functools
from collections import Counter
from dataclasses import replace
from typing import Any

from tw_project import text_of, tree_of
from tw_scene import Scene
from tw_script import Script
from tw_setup import SEE, probe
from tw_terms import Actor, words
from tw_world import World

MOST_CALLS = 4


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
