"""click's commands, by its own runner."""

from __future__ import annotations

import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import tw_values as values
from tw_extras import Extra
from tw_files import CONTENTS, extension_read
from tw_plans import Plan
from tw_project import text_of
from tw_scene import Scene
from tw_script import Script
from tw_search import Search
from tw_terms import Check, Code, Field, Seen, Unbuildable, literal, source_of_call, words
from tw_world import World

KINDS = {"integer": "int", "integer range": "int", "float": "float", "float range": "float", "text": "text"}
KINDS.update(choice="text", boolean="bool", uuid="uuid", datetime="date", file="file", path="file", filename="file")
KINDS.update(directory="folder")
MOST_LINES = 4
NEEDS_FLASK = re.compile(r"@[\w.]*(\b(app|bp|blueprint)\.cli\.command|with_appcontext)|\bcurrent_app\b")


@dataclass(frozen=True)
class Parameter:
    field: Field
    # Empty for an argument.
    option: str
    is_flag: bool
    is_read: bool


@dataclass(frozen=True)
class Command:
    # The name of the command or group at the top, and the words that lead from there to this one.
    top: str
    module: str
    path: tuple[str, ...]
    name: str
    parameters: tuple[Parameter, ...]
    code: Code
    is_flasks: bool


def commands(world: World) -> list[Command]:
    """Called inside a test."""
    project, click = world.project, importlib.import_module("click")
    importlib.import_module(project.module_name(project.target))
    for file in [it for it in project.sources if "add_command(" in text_of(it)][:3]:
        importlib.import_module(project.module_name(file))
    named = [(module, name, it) for module in project.modules(project.sources) for name, it in vars(module).items()]
    named = [one for one in named if issubclass(type(one[2]), click.Command)]
    inner = {id(it) for *_, group in named for it in getattr(group, "commands", {}).values()}
    found: dict[int, Command] = {}
    for module, name, top in (it for it in named if id(it[2]) not in inner):
        for path, it in leaves(top, ()):
            function = inspect.unwrap(it.callback)
            code = project.code(function, project.reach([function]))
            if code.lines & project.lines:
                parameters = tuple(parameter(one) for one in it.params if one.expose_value or one.name == "yes")
                is_flasks = type(top).__module__ == "flask.cli" or (
                    "flask" in sys.modules and bool(NEEDS_FLASK.search(code.text))
                )
                command = Command(name, module.__name__, path, words(it.name), parameters, code, is_flasks)
                found.setdefault(id(it), command)
    return list(found.values())


def leaves(command: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not hasattr(command, "commands") and command.callback:
        yield path, command
    for name, it in getattr(command, "commands", {}).items():
        yield from leaves(it, (*path, name))


def parameter(it: Any) -> Parameter:
    is_option = it.param_type_name == "option"
    is_flag = is_option and (it.is_flag or it.count)
    option = max(it.secondary_opts if is_flag and it.default is True and it.secondary_opts else it.opts, key=len)
    field = Field(
        it.name,
        KINDS.get(it.type.name, "other"),
        required=it.required or bool(getattr(it, "prompt", None)) or (not is_option and it.nargs == -1),
        choices=tuple(one for one in getattr(it.type, "choices", ()) if isinstance(one, str)),
        least=getattr(it.type, "min", None),
        most=getattr(it.type, "max", None),
    )
    is_read = getattr(it.type, "exists", False) or "r" in getattr(it.type, "mode", "")
    return Parameter(field, option if is_option else "", is_flag, is_read)


@dataclass(frozen=True)
class Invocation(Plan):
    command: Command
    # By the parameter's name. A flag's is None.
    given: dict[str, Any]
    case: str = ""
    is_isolated: bool = False
    extras: tuple[Extra, ...] = ()

    @property
    def code(self) -> Code:
        return self.command.code

    def write(self, world: World) -> Script:
        script, line = Script(world), list(self.command.path)
        files: list[str] = []
        for it in (it for it in self.command.parameters if it.field.name in self.given):
            value = self.given[it.field.name]
            line += filter(None, [it.option, None if value is None else str(value)])
            if it.field.kind == "folder":
                files.append(f"Path({literal(value)}).mkdir()")
            elif it.is_read:
                # A second file differs from the first.
                content = CONTENTS[value.rpartition(".")[2]].replace("10", str(10 + 5 * len(files)))
                files.append(f"Path({literal(value)}).write_text({literal(content)})")
        is_isolated = self.is_isolated or any(it.field.kind in ("file", "folder") for it in self.command.parameters)
        script.contexts += ["runner.isolated_filesystem()"] * is_isolated
        script.opening += ["runner = CliRunner()"] * is_isolated
        script.arrange += files
        answers = 'input="y\\n"' * ("confirm(" in self.code.text)
        runner = "runner" if is_isolated else "CliRunner()"
        script.act.append(
            "result = "
            + source_of_call(f"{runner}.invoke", self.command.top, script.source(line) * bool(line), answers)
        )
        script.sent = list(self.given.values())
        return script

    def observe(self, scene: Scene, seen: Seen) -> None:
        result = scene.scope["result"]
        if result.exception and not isinstance(result.exception, SystemExit):
            seen.obstacle = f"ends in {type(result.exception).__name__}: {result.exception}"
        seen.checks.append(Check("==", "result.exit_code", str(result.exit_code)))
        lines = list(dict.fromkeys(it.strip() for it in result.output.splitlines() if re.search(r"\w\w", it)))
        # The usage that comes before an error is click's.
        lines = lines[-1:] if result.exit_code else lines
        whole = scene.speak_text(result.output) if result.output.strip() and not result.exit_code else None
        exact = Check("==", "result.output", whole) if whole else None
        parts = filter(None, map(scene.speak_text, lines[:MOST_LINES]))
        seen.checks += [*filter(None, [exact]), *(Check("in", it, "result.output", exact) for it in parts)]
        seen.result = "fails" if result.exit_code else "prints result"
        for it in self.command.parameters:
            name = self.given.get(it.field.name)
            if (
                it.field.kind == "file"
                and name
                and not it.is_read
                and scene.evaluate(f"Path({literal(name)}).is_file()")
            ):
                actual = f"Path({literal(name)}).read_text()"
                written = scene.speak_text(scene.evaluate(actual))
                seen.checks += [Check("==", actual, written)] if written else []
                seen.result = "writes file" if written and not result.exit_code else seen.result

    def behaviour(self, seen: Seen) -> str:
        return " ".join(filter(None, [self.command.name, seen.result, self.case and f"with {self.case}"]))

    def is_ordinary(self, seen: Seen) -> bool:
        return not self.case and seen.result != "fails"

    def is_telling(self, checks: list[Check], seen: Seen) -> bool:
        return len(checks) > 1 and self.code.entry in seen.entered

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        for it in self.command.parameters:
            name = it.field.name
            others: list[tuple[Any, str]] = [(one, f"{words(name)} {one}") for one in it.field.choices]
            if name not in self.given and (it.is_flag or (values.is_known(it.field) and not others)):
                others.append((None if it.is_flag else value_of(it, self.code), words(it.option or name)))
            if it.field.kind == "int" and not it.is_flag:
                others += [(0, f"zero {words(name)}"), *[(-1, f"negative {words(name)}")] * bool(it.option)]
            for value, case in others:
                yield replace(self, given={**self.given, name: value}, case=case)


def value_of(it: Parameter, code: Code) -> Any:
    if it.field.kind == "folder":
        return words(it.field.name).replace(" ", "-")
    if it.field.kind == "file":
        extension = extension_read(code.text)
        return f"{words(it.field.name).replace(' ', '-')}.{extension}"
    if not (values.is_known(it.field) or it.field.choices):
        raise Unbuildable(f"`{it.field.name}`")
    return "Ada" if it.field.name == "name" else values.sent(it.field, 0 if it.field.kind == "text" else 1, "")


def explore(search: Search, command: Command) -> None:
    if command.is_flasks:
        search.defer(command.code, "it is a Flask command, which the built-in writer does not run")
        return
    search.world.names[command.top] = f"from {command.module} import {command.top}"

    def first() -> Invocation:
        needed = [it for it in command.parameters if it.field.required]
        return Invocation(command, {it.field.name: None if it.is_flag else value_of(it, command.code) for it in needed})

    trial = search.begin(command.code, first)
    if trial and "files" in trial.seen.obstacle:
        trial = search.run(trial.origin.but(is_isolated=True))
    if trial:
        search.grow(trial)
