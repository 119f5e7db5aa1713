"""The target's functions and methods that a test can call, and what it passes them."""

from __future__ import annotations

import ast
import inspect
import re
import sys
import types
from dataclasses import dataclass, replace
from typing import Any

import tw_stand_ins
import tw_values as values
from tw_arguments import parameter
from tw_payloads import related
from tw_project import LEAVES_CALLABLE, Project, source_of, takes_nothing
from tw_terms import (
    Code,
    Field,
    Holder,
    Row,
    Source,
    Unbuildable,
    mentions,
    snake,
    source_of_call,
)
from tw_watch import load_target
from tw_world import World

BUILT_IN = {"__str__": "str", "__repr__": "repr"}


@dataclass(frozen=True)
class Callee:
    name: str
    # With `{row}` for a row of the `owner`. A property has no brackets.
    source: str
    owner: str
    parameters: tuple[Field, ...] | None
    keywords: frozenset[str]
    code: Code
    # The project's functions that it hands its work to, if it takes nothing and tests may replace those.
    delegates: tuple[str, ...] = ()

    @property
    def takes_session(self) -> bool:
        return any(it.kind == "session" for it in self.parameters or ())

    @property
    def gives_result(self) -> bool:
        function = ast.parse(self.code.text).body[0]
        return any(isinstance(it, ast.Return) and it.value for it in ast.walk(function))


def callees(world: World) -> list[Callee]:
    module = load_target(world)
    if module is None:
        return []
    project, found = world.project, []
    for name, it in vars(module).items():
        if type(it) is types.FunctionType:
            found.append(callee(world, None, name, it))
    rows = [Holder(getattr(sys.modules[it.module], name), "{row}", name) for name, it in world.models.items()]
    plain = [Holder(it, f"{name}()", "") for name, it in vars(module).items() if is_plain_class(project, it)]
    for holder in [*rows, *(world.web.holders(project) if world.web else ()), *plain]:
        members = [it for kind in holder.kind.__mro__ if project.owns(kind) for it in vars(kind).items()]
        found += [callee(world, holder, name, it) for name, it in members]
    return list({it.code.function: it for it in reversed(found) if it}.values())[::-1]


def is_plain_class(project: Project, kind: Any) -> bool:
    """All of it is the project's, and it is made from nothing."""
    is_own = type(kind) is type and all(map(project.owns, kind.__mro__[:-1]))
    return is_own and (kind.__init__ is object.__init__ or takes_nothing(kind.__init__))


def callee(world: World, holder: Holder | None, name: str, member: Any) -> Callee | None:
    kind = type(member)
    function = member.fget if kind is property else member.__func__ if kind in (staticmethod, classmethod) else member
    if type(function) is not types.FunctionType or inspect.iscoroutinefunction(function):
        return None
    inner = inspect.unwrap(function)
    code = world.project.code(inner, world.project.reach([inner]))
    is_public = not name.startswith("_") or name in BUILT_IN
    # Most decorators say that the framework calls it.
    is_hook = not holder and not all(map(LEAVES_CALLABLE.match, re.findall(r"(?m)^@(.*)", source_of(inner))))
    is_hook |= "Depends(" in source_of(inner)
    if not (code.function and is_public and code.lines & world.project.lines) or is_hook:
        return None
    declared = list(inspect.signature(function).parameters.values())[bool(holder) and kind is not staticmethod :]
    declared = [it for it in declared if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    owner = holder.model if holder else ""
    parameters = tuple(parameter(world, it, inner, owner) for it in declared)
    keywords = frozenset(it.name for it in declared if it.kind is it.KEYWORD_ONLY or it.default is not it.empty)
    if holder is None:
        world.names[name] = f"from {inner.__module__} import {name}"
        is_script = not declared and tw_stand_ins.are_usual(world.project)
        delegates = tw_stand_ins.delegates(world.project, sys.modules[inner.__module__], code.text) if is_script else ()
        return Callee(name, name, "", parameters, keywords, code, tuple(delegates))
    if holder.source.startswith(holder.kind.__name__):
        world.names[holder.kind.__name__] = f"from {holder.kind.__module__} import {holder.kind.__name__}"
    if name in BUILT_IN:
        return Callee(BUILT_IN[name], f"{BUILT_IN[name]}({holder.source})", owner, None, keywords, code)
    source = owner if holder.source == "{row}" and kind in (staticmethod, classmethod) else holder.source
    return Callee(name, f"{source}.{name}", owner, None if kind is property else parameters, keywords, code)


def argument(world: World, it: Callee, field: Field) -> Any:
    if field.kind == "session" and world.stage.session:
        return Source(world.stage.session)
    passed = world.web and world.web.argument(world, field.name, it.code.text)
    if passed:
        return passed
    if field.kind == "object":
        parts = [one for one in field.parts if one.required] or [one for one in field.parts if one.kind == "text"][:1]
        owner = next((name for name in sorted(world.models, key=len, reverse=True) if name in field.model), "")
        given = tuple(values.stored(related(world, one), values.NEW, owner) for one in parts)
        return Source(source_of_call(field.model, *(f"{one.name}={{{at}}}" for at, one in enumerate(parts))), given)
    if field.kind == "row":
        return Row(field.model, int(field.model == it.owner and "{row}" in it.source))
    if field.kind == "rows" and "objects" in world.models[field.model].members:
        return Source(f"{field.model}.objects.all()", (Row(field.model),))
    if related(world, field).model != field.model:
        return Row(related(world, field).model, 0, "pk")
    named = [name for name in world.models if name == it.owner or mentions(it.code.text, name)]
    # As `item_id` may be that of a `CartItem`.
    for name in (one for one in named if field.name == f"{snake(one).rpartition('_')[2]}_id"):
        return Row(name, 0, "pk")
    for model in (world.models[name] for name in named if "{row}" not in it.source):
        tokens = [one for one in model.tokens if one.partition("_")[2] == it.name.partition("_")[2]]
        key = re.sub(f"^{snake(model.name)}_", "", field.name)
        column = model.get(key)
        if "token" in field.name and tokens:
            return Row(model.name, 0, f"{tokens[0]}()")
        if key in ("id", "pk") or (column and column.unique and not re.match("create|add|register", it.name)):
            return Row(model.name, 0, "pk" if key in ("id", "pk") else key)
    for column in filter(
        None,
        (world.models[name].get(field.name) for name in named if field.kind == "text" and not values.is_known(field)),
    ):
        return values.stored(replace(column, choices=column.choices[1:]), values.NEW, it.owner)
    if field.kind in ("other", "session", "rows") or not (values.is_known(field) or field.choices):
        raise Unbuildable(f"`{field.name}`")
    return values.stored(field, 0 if "password" in field.name else values.NEW, it.owner)
