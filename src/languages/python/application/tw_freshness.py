"""Finds out what the project's set-up does with its database, and so what a test may do with it."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass, replace
from typing import Any

from tw_scene import Scene
from tw_script import Script
from tw_setup import SEE, probe
from tw_terms import Row, Unbuildable, mentions
from tw_world import World

RESETS = re.compile(r"\s*(DROP TABLE|TRUNCATE|DELETE FROM \S+\s*$)", re.IGNORECASE)
MOST_TRIES = 3


@dataclass
class Start:
    """How a test finds the database."""

    sizes: dict[str, int]
    # The test before it left a commit to a database that lasts.
    follows_commit: bool
    # Every table was emptied or dropped since that test.
    is_reset: bool


def empties_tables(statements: list[str]) -> bool:
    return any(RESETS.match(it) for it in statements)


def check(world: World) -> None:
    """Two tests store a row, with commits to a lasting database withheld. Does the second start as the first did?"""
    starts: list[Start] = []
    mapper = world.mapper

    def before_and_after(scope: dict[str, Any]) -> list[Start]:
        mapper.protects = not mapper.protects
        if mapper.protects:
            resets = " ".join(it for it in mapper.statements if RESETS.match(it))
            sizes = {name: len(rows) for name, rows in mapper.tables(Scene(world, Script(world), scope, {})).items()}
            starts.append(
                Start(sizes, mapper.withheld, all(mentions(resets, it.table) for it in world.models.values()))
            )
        mapper.statements.clear()
        return starts

    for script in storing_scripts(world)[:MOST_TRIES]:
        seen = probe(world, world.stage, script.body([SEE, *script.arrange, SEE]), before_and_after, times=2)
        if seen and len(seen) == 2:
            first, second = seen
            world.is_reset, world.is_empty = second.is_reset, not any(first.sizes.values())
            world.is_fresh &= first.sizes == second.sizes and (second.is_reset or not second.follows_commit)
            return
    world.is_fresh = world.is_empty = False


def storing_scripts(world: World) -> list[Script]:
    """Each stores one row without the project's factories, the simplest first."""
    plain = {name: replace(it, factory="", fixture="") for name, it in world.models.items()}
    scripts = []
    for name in world.models:
        script = Script(replace(world, models=plain))
        with contextlib.suppress(Unbuildable):
            script.source(Row(name))
            scripts.append(script)
    return sorted(scripts, key=lambda it: len(it.rows))
