"""click's commands: which there are, what they take, and how the project's tests run them."""

from __future__ import annotations

import ast
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tw_project import text_of, tree_of
from tw_terms import Code, Field, words
from tw_world import World

KINDS = {"integer": "int", "integer range": "int", "float": "float", "float range": "float", "text": "text"}
KINDS.update(choice="text", boolean="bool", uuid="uuid", datetime="date", file="file", path="file", filename="file")
KINDS.update(directory="folder")
NEEDS_FLASK = re.compile(r"@[\w.]*(\b(app|bp|blueprint)\.cli\.command|with_appcontext)|\bcurrent_app\b")
TAKES_OBJECT = re.compile(r"pass_obj|\b(ctx|context)\.obj\b|@pass_(?!context)")


@dataclass(frozen=True)
class Parameter:
    field: Field
    # The longest first. An argument has none.
    spellings: tuple[str, ...]
    is_flag: bool
    is_read: bool
    # The words that it takes, or -1 for all that are left.
    count: int

    @property
    def option(self) -> str:
        return "".join(self.spellings[:1])

    @property
    def key(self) -> str:
        """Options such as `--json` and `--csv` may share a name."""
        return self.option or self.field.name


@dataclass(frozen=True)
class Command:
    name: str
    # Source for what is invoked, unless the runner knows it.
    callee: str
    # The words that lead to it from the group at the top.
    path: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    # Those of the group at the top, where it is run through that.
    shared: tuple[Parameter, ...]
    code: Code
    doc: str
    # Source for the runner, and for what else the project's tests pass it.
    runner: str = "CliRunner()"
    passed: tuple[str, ...] = ()
    # It is invoked itself, and not through its group.
    is_direct: bool = False


def commands(world: World) -> tuple[list[list[Command]], dict[str, str]]:
    """Called inside a test. All of each group that leads to the target's gaps, and the imports that they need."""
    project, click = world.project, importlib.import_module("click")
    importlib.import_module(project.module_name(project.target))
    for file in [it for it in project.sources if "add_command(" in text_of(it)][:3]:
        importlib.import_module(project.module_name(file))
    values = [it for module in project.modules(project.sources) for it in vars(module).values()]
    known = {id(it): it for it in values if issubclass(type(it), click.Command)}
    inner = {id(it) for group in known.values() for it in getattr(group, "commands", {}).values()}
    runner, passed = habit(world)
    found = []
    for top in (it for key, it in known.items() if key not in inner and type(it).__module__ != "flask.cli"):
        family = []
        for path, it in leaves(top, ()):
            command = replace(described(world, it, path), runner=runner)
            own = passed and TAKES_OBJECT.search(command.code.text) and reference(world, it)
            if own:
                # Its group would put an object of its own in the place of the test's.
                family.append(replace(command, callee=own, passed=passed, is_direct=True))
            elif not ("flask" in sys.modules and NEEDS_FLASK.search(command.code.text)):
                shared = parameters(top) if path else ()
                family.append(replace(command, callee=reference(world, top), shared=shared))
        family = [it for it in family if it.callee]
        found += [family] * any(it.code.lines & project.lines for it in family)
    return found, world.names


def of_application(world: World, app: Any) -> list[Command]:
    """Flask's, which its own runner finds."""
    own = [(path, it) for path, it in leaves(app.cli, ()) if world.project.owns(inspect.unwrap(it.callback))]
    runner = f"{world.stage.app}.test_cli_runner()"
    return [replace(described(world, it, path), runner=runner) for path, it in own]


def leaves(command: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not hasattr(command, "commands") and command.callback:
        yield path, command
    for name, it in getattr(command, "commands", {}).items():
        yield from leaves(it, (*path, name))


def described(world: World, it: Any, path: tuple[str, ...]) -> Command:
    function = inspect.unwrap(it.callback)
    code = world.project.code(function, world.project.reach([function]))
    return Command(words(" ".join(path) or it.name), "", path, parameters(it), (), code, it.help or "")


def parameters(command: Any) -> tuple[Parameter, ...]:
    shown = (it for it in command.params if not getattr(it, "hidden", False))
    return tuple(parameter(it) for it in shown if it.expose_value or it.name == "yes")


def parameter(it: Any) -> Parameter:
    is_option = it.param_type_name == "option"
    is_flag = is_option and (it.is_flag or it.count)
    spellings = it.secondary_opts if is_flag and it.default is True and it.secondary_opts else it.opts
    field = Field(
        it.name.strip("_"),
        KINDS.get(getattr(it.type, "name", ""), "other"),
        required=it.required or bool(getattr(it, "prompt", None)) or (not is_option and it.nargs == -1),
        choices=tuple(one for one in getattr(it.type, "choices", ()) if isinstance(one, str)),
        least=getattr(it.type, "min", None),
        most=getattr(it.type, "max", None),
    )
    is_read = getattr(it.type, "exists", False) or "r" in getattr(it.type, "mode", "")
    longest_first = tuple(sorted(spellings, key=len, reverse=True)) if is_option else ()
    return Parameter(field, longest_first, is_flag, is_read, 0 if is_flag else it.nargs)


def reference(world: World, command: Any) -> str:
    """As the test file would name it: through its module, if the file imports that. Empty if it has no name."""
    found = world.project.global_name(command)
    if found is None:
        return ""
    module, name = found
    package, _, last = module.rpartition(".")
    if world.project.bindings(world.project.home).get(last) == f"from {package} import {last}":
        return f"{last}.{name}"
    world.names[name] = f"from {module} import {name}"
    return name


def invocations(world: World) -> Iterator[ast.Call]:
    nodes = (it for file in world.project.tests for it in ast.walk(tree_of(file)))
    return (it for it in nodes if isinstance(it, ast.Call) and getattr(it.func, "attr", "") == "invoke")


def habit(world: World) -> tuple[str, tuple[str, ...]]:
    """The fixtures that the project's tests use for a runner, and for the object that a command is given."""
    fixtures = () if world.uses_methods else world.project.fixtures
    calls = list(invocations(world))
    runners = (getattr(getattr(it.func, "value", None), "id", "") for it in calls)
    objects = (getattr(one.value, "id", "") for it in calls for one in it.keywords if one.arg == "obj")
    runner = next((it for it in runners if it in fixtures), "CliRunner()")
    return runner, tuple(f"obj={it}" for it in objects if it in fixtures)[:1]
