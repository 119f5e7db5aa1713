"""Django's management commands, by `call_command`."""

from __future__ import annotations

import argparse
import importlib
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import tw_files
import tw_values as values
from tw_arguments import looked_up
from tw_extras import Extra, Printed, Raises
from tw_plans import Plan
from tw_project import text_of
from tw_scene import Scene
from tw_script import Script
from tw_search import Search
from tw_setup import SEE, probe
from tw_states import states
from tw_terms import Check, Code, Field, File, Row, Seen, Unbuildable, literal, source_of_call, words
from tw_watch import load_target
from tw_world import World

PATH = re.compile(r"/management/commands/([a-z]\w*)\.py$")
ENTRIES = {"Command.handle", "Command.add_arguments"}
MOST_READ = 2


@dataclass(frozen=True)
class Command:
    name: str
    # Each with its option, which is empty for an argument.
    parameters: tuple[tuple[Field, str], ...]
    code: Code


def command(world: World, name: str) -> Command | None:
    """Called inside a test."""
    kind = getattr(load_target(world), "Command", None)
    if kind is None or not world.project.owns(inspect.unwrap(kind.handle)):
        return None
    parser = kind().create_parser("manage.py", name)
    common = importlib.import_module("django.core.management").BaseCommand().create_parser("manage.py", name)
    own = [it for it in parser._actions if it.dest not in {one.dest for one in common._actions}]
    code = world.project.code(inspect.unwrap(kind.handle), world.project.reach([kind]))
    # Whatever else is in its file is there for it.
    code = replace(code, lines=frozenset(world.project.lines))
    return Command(name, tuple((field(it), max(it.option_strings, key=len, default="")) for it in own), code)


def field(action: argparse.Action) -> Field:
    kind = {"int": "int", "float": "float"}.get(getattr(action.type, "__name__", type(action.default).__name__), "text")
    is_file = isinstance(action.type, argparse.FileType) or re.search("file|path$|^csv$", action.dest)
    kind = "button" if action.nargs == 0 else "file" if is_file else kind
    choices = tuple(it for it in action.choices or () if isinstance(it, (str, int)))
    return Field(action.dest, kind, required=action.required and action.nargs not in ("*", "?"), choices=choices)


@dataclass(frozen=True)
class Run(Plan):
    command: Command
    # By the parameter's name. A flag's is None.
    given: dict[str, Any]
    rows: tuple[Row, ...] = ()
    traits: tuple[tuple[Row, Any], ...] = ()
    case: str = ""
    extras: tuple[Extra, ...] = (Printed(),)

    @property
    def code(self) -> Code:
        return self.command.code

    @property
    def may_raise(self) -> bool:
        return True

    def write(self, world: World) -> Script:
        script, line = Script(world, self.traits, self.code.text), [literal(self.command.name)]
        for row in self.rows:
            script.source(row)
        for it, option in (it for it in self.command.parameters if it[0].name in self.given):
            value = self.given[it.name]
            line += [literal(option)] * bool(option)
            if isinstance(value, File):
                line.append(f"str({script.path(value)})")
            elif value is not None:
                line.append(script.source(value if isinstance(value, Row) else str(value)))
        script.act.append(source_of_call("call_command", *line))
        script.sent = [it for it in self.given.values() if isinstance(it, str)]
        script.counts_rows = True
        return script

    def observe(self, scene: Scene, seen: Seen) -> None:
        seen.result = ""

    def behaviour(self, seen: Seen) -> str:
        done = seen.change or seen.result
        if not self.case and seen.result.startswith("says") and done == "exits":
            done = f"exits and {seen.result}"
        lacks = "without arguments" * (done.startswith("raises") or done == "exits") * (not self.given)
        return " ".join(filter(None, [words(self.command.name), done, f"with {self.case}" if self.case else lacks]))

    def is_ordinary(self, seen: Seen) -> bool:
        return not self.case and not any(isinstance(it, Raises) for it in self.extras)

    def is_telling(self, checks: list[Check], seen: Seen) -> bool:
        # Without the rows that a sample names, all of it is skipped.
        has_sample = any(isinstance(it, File) and it.sample for it in self.given.values())
        return bool(checks) and not (has_sample and seen.read and not seen.change)

    def with_data(self, world: World, seen: Seen) -> Iterator[Plan]:
        if not seen.change:
            yield from (replace(self, rows=(Row(it),)) for it in seen.read[:MOST_READ])
        yield from self.with_rows_of_samples(world, self.given.values())

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        # Options may be of use only together.
        left = [it for it, _ in self.command.parameters if it.name not in self.given and it.kind in ("text", "int")]
        if len(left) > 1 and all(map(values.is_known, left)) and not self.case:
            given = {it.name: values.sent(it, values.NEW, "") for it in left}
            yield replace(self, given={**self.given, **given}, case="all options", extras=(Printed(),))
        for it, _ in self.command.parameters:
            for value, case in other_values(world, it, self.code, self.given):
                other = replace(self, given={**self.given, it.name: value}, case=case, extras=(Printed(),))
                if it.kind == "button" and re.search("delete|clear|wipe|flush|purge|reset", it.name):
                    deleted = [
                        name for name in world.models if re.search(rf"\b{name}\.objects.*\.delete\(", self.code.text)
                    ]
                    other = replace(other, rows=(*self.rows, *map(Row, deleted[:1])))
                yield from other.with_rows_of_samples(world, other.given.values())
                yield other
        for trait, case in states(world, self.write(world).rows, self.code.text):
            yield replace(self, traits=(*self.traits, trait), case=case)


def value_of(world: World, it: Field, code: Code) -> Any:
    if it.kind == "file":
        return tw_files.ordinary(world.project, it, code.text)
    row = looked_up(world, it, code.text)
    if not (row or values.is_known(it) or it.choices):
        raise Unbuildable(f"`{it.name}`")
    value = row or values.sent(it, 1 if it.kind == "int" else values.NEW, "")
    # A name on a command line is one word.
    return "example" if it.name.endswith("_name") and str(value).startswith("New ") else value


def other_values(world: World, it: Field, code: Code, given: dict[str, Any]) -> Iterator[tuple[Any, str]]:
    noun = words(it.name)
    if it.choices:
        yield from ((one, f"{noun} {one}") for one in it.choices)
    elif it.name not in given and values.is_known(it):
        value = None if it.kind == "button" else value_of(world, it, code)
        yield value, "sample file" if isinstance(value, File) and value.sample else f"{noun} option"
    if isinstance(given.get(it.name), File):
        yield f"missing.{given[it.name].name.rpartition('.')[2]}", "missing file"
        yield from (one for one in tw_files.others(given[it.name], code.text) if one[0] != tw_files.PICTURE)
    elif isinstance(given.get(it.name), Row):
        yield values.missing(replace(it, kind="int") if given[it.name].attribute == "pk" else it), f"unknown {noun}"


def explore(search: Search, name: str) -> None:
    world = search.world
    search.entries |= ENTRIES
    found: Command | None = probe(world, world.stage, [SEE], lambda _: command(world, name))
    if found is None:
        return
    if re.search(r"while (True|1):", text_of(world.project.target)):
        search.defer(found.code, "it may run until it is stopped")
        return
    needed = [it for it, _ in found.parameters if it.required]
    trial = search.begin(found.code, lambda: Run(found, {it.name: value_of(world, it, found.code) for it in needed}))
    if trial:
        search.grow(trial)
