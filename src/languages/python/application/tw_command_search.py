"""Explores the commands of one program: where it may keep files, what stores and what shows, and then each in turn."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from tw_click import Command
from tw_command_lines import Line, examples, plain
from tw_fence import FILES, HOME
from tw_files import extension_read
from tw_invocations import Invocation, Made, Place
from tw_plans import Trial
from tw_project import text_of
from tw_search import Search
from tw_terms import Unbuildable
from tw_world import World

MAKES = re.compile(r"(^| )(add|create|new|start|begin|set|put|insert|register)\b")
SHOWS = re.compile(r"(^| )(list|ls|show|status|log|all)$|^[a-z]+[^s]s$")
VARIABLE = re.compile(r"""(?:environ(?:\.get\(|\[)|getenv\()\s*["'](\w+_(?:DIR|HOME|PATH|FILE|DB))["']""")
STORE = re.compile(r"(^|_)(db|database|file|path|dir|folder|home|store|config)(_|$)")
FOLDER = re.compile("(?i)dir|folder|home")
DROPS = re.compile(r"\bdrop_all\b|\.drop\(|(?i:\bdrop table\b)")
ASKS = re.compile(r"\bconfirm\(")
MOST_EXAMPLES = 3
MOST_HELPERS = 3


def explore(search: Search, family: list[Command], most: int) -> None:
    world = search.world
    wanted = [it for it in family if it.code.lines & world.project.lines][:most]
    search.entries |= {it.code.function for it in family}
    makers = [it for it in family if MAKES.search(it.name)][:MOST_HELPERS]
    place = place_for(search, [*makers, *wanted])
    bare = [Line(it, {}) for it in family if SHOWS.search(it.name) and it not in makers] * bool(makers)
    readers = tuple(it for it in bare if succeeds(search.attempt(Invocation(it, place=place))))
    made = [it for maker in makers for it in made_by(search, Invocation(Line(maker, {}), (), readers, place=place))]
    for command in (it for it in wanted if search.has_budget()):
        bare_plan = Invocation(Line(command, {}), tuple(examples(world, command)), readers, place=place)
        try:
            plans = list(starts(bare_plan, made))
        except Unbuildable as error:
            search.defer(command.code, str(error))
            continue
        # Which of the earlier commands gives it something to show may come out only with an option.
        for trial in sorted(filter(None, map(search.run, plans)), key=merit, reverse=True)[:MOST_HELPERS]:
            search.grow(trial)
            if any(
                it.plan.code == command.code and it.is_telling and not it.seen.result.has_failed for it in search.trials
            ):
                break


def explore_flasks(search: Search, commands: list[Command], most: int) -> None:
    """They are written for the real database, and a change to its tables is not rolled back."""
    world = search.world
    remakes_tables = world.stage.is_own or any(DROPS.search(text_of(it)) for it in world.project.tests)
    safe = [it for it in commands if world.is_fresh and (remakes_tables or not DROPS.search(it.code.text))]
    for it in (it for it in commands if it not in safe and it.code.lines & world.project.lines):
        search.entries.add(it.code.function)
        search.defer(it.code, "it may change a database that outlasts the test")
    if any(it.code.lines & world.project.lines for it in safe):
        explore(search, safe, most)


def succeeds(trial: Trial) -> bool:
    return not trial.seen.obstacle and trial.plan.is_ordinary(trial.seen)


def merit(trial: Trial) -> tuple[bool, bool, bool, int]:
    return succeeds(trial), trial.is_telling, bool(trial.seen.change), len(trial.seen.way)


def plain_lines(command: Command, shown: tuple[Line, ...], subjects: list[str]) -> list[Line]:
    """Raises if there is none."""
    found: list[Line] = []
    for example, subject in [*((it, "") for it in shown), *((None, it) for it in subjects)]:
        with contextlib.suppress(Unbuildable):
            found.append(plain(command, example, subject))
    return list({tuple(it.words()): it for it in found}.values())[:MOST_EXAMPLES] or [plain(command)]


def starts(plan: Invocation, made: list[Made]) -> Iterator[Invocation]:
    command = plan.line.command
    # A question that nobody answers ends the command.
    plan = replace(plan, answer="y") if ASKS.search(command.code.text) and not MAKES.search(command.name) else plan
    subjects = [word for it in made for word in it.line.subjects()[:1] if not MAKES.search(command.name)]
    for line in plain_lines(command, plan.examples, subjects[:1]):
        yield from (replace(plan, line=line, before=it) for it in (None, *made))


def made_by(search: Search, plan: Invocation) -> Iterator[Made]:
    """The first of a command's lines that works."""
    command = plan.line.command
    with contextlib.suppress(Unbuildable):
        for line in plain_lines(command, tuple(examples(search.world, command)), []):
            trial = search.attempt(replace(plan, line=line))
            if succeeds(trial):
                yield Made(line, trial.seen.result.reader)
                return


def places(world: World, command: Command) -> Iterator[Place]:
    """The user's home is never moved, since the program may find it in other ways elsewhere."""
    code = "\n".join(map(text_of, world.project.sources))
    file = f"data.{extension_read(code)}"
    yield Place()
    for it in (it for it in command.shared if it.count == 1 and it.option and STORE.search(it.field.name)):
        yield Place(option=it.option, file="" if it.field.kind == "folder" or FOLDER.search(it.field.name) else file)
    for name in list(dict.fromkeys(VARIABLE.findall(code)))[:MOST_HELPERS]:
        yield Place(variable=name, file="" if FOLDER.search(name) else file)


def place_for(search: Search, commands: list[Command]) -> Place | None:
    """One for all of them, so that each finds what another stored."""
    for command in commands[:MOST_HELPERS]:
        with contextlib.suppress(Unbuildable):
            line = plain_lines(command, tuple(examples(search.world, command)), [])[0]
            if search.attempt(Invocation(line)).seen.obstacle in (FILES, HOME):
                for place in places(search.world, command):
                    if not search.attempt(Invocation(line, place=place)).seen.obstacle:
                        return place
    return None
