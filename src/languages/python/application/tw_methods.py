"""Calls of a model's methods, and of functions that take rows or a session."""

from __future__ import annotations

import ast
import inspect
import itertools
import re
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import tw_values as values
from tw_answers import json_checks
from tw_flask import Flask
from tw_script import Script
from tw_search import Plan, Search
from tw_terms import Code, Field, Link, Row, Seen, Source, Unbuildable, mentions, snake, source_of_call, words
from tw_watch import Scene
from tw_world import World

KINDS = {"int": "int", "float": "float", "bool": "bool", "Decimal": "decimal", "date": "date", "datetime": "datetime"}
BUILT_IN = {"__str__": "str", "__repr__": "repr"}
MOST_READ = 2


@dataclass(frozen=True)
class Callee:
    name: str
    # With `{row}` for a row of the `owner`. A property has no brackets.
    source: str
    owner: str
    parameters: tuple[Field, ...] | None
    keywords: frozenset[str]
    code: Code

    @property
    def gives_result(self) -> bool:
        function = ast.parse(self.code.text).body[0]
        return any(isinstance(it, ast.Return) and it.value for it in ast.walk(function))


def callees(world: World) -> list[Callee]:
    found: list[Callee] = []
    for module in world.project.modules([world.project.target]):
        members = [("", name, it) for name, it in vars(module).items() if type(it) is types.FunctionType]
        for model in world.models.values():
            kinds = getattr(sys.modules[model.module], model.name).__mro__
            members += [
                (model.name, name, it) for kind in kinds for name, it in vars(kind).items() if world.project.owns(kind)
            ]
        for owner, name, member in members:
            found += filter(None, [callee(world, module.__name__, owner, name, member)])
    return list({it.code.function: it for it in reversed(found)}.values())[::-1]


def callee(world: World, module: str, owner: str, name: str, member: Any) -> Callee | None:
    kind = type(member)
    function = member.fget if kind is property else member.__func__ if kind in (staticmethod, classmethod) else member
    if type(function) is not types.FunctionType or inspect.iscoroutinefunction(function):
        return None
    code = world.project.code(function, world.project.reach([function]))
    is_public = not name.startswith("_") or name in BUILT_IN
    # A decorator says that the framework calls it.
    if not (code.function and is_public and code.lines & world.project.lines) or (
        not owner and code.text.startswith("@")
    ):
        return None
    declared = list(inspect.signature(function).parameters.values())[bool(owner) and kind is not staticmethod :]
    declared = [it for it in declared if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    parameters = tuple(parameter(world, it) for it in declared)
    keywords = frozenset(it.name for it in declared if it.kind is it.KEYWORD_ONLY or it.default is not it.empty)
    if not owner:
        world.names[name] = f"from {module} import {name}"
        return Callee(name, name, "", parameters, keywords, code)
    if name in BUILT_IN:
        return Callee(BUILT_IN[name], f"{BUILT_IN[name]}({{row}})", owner, None, keywords, code)
    holder = owner if kind in (staticmethod, classmethod) else "{row}"
    return Callee(name, f"{holder}.{name}", owner, None if kind is property else parameters, keywords, code)


def parameter(world: World, declared: inspect.Parameter) -> Field:
    name, is_required = declared.name, declared.default is declared.empty
    types_named = re.findall(r"\w+", getattr(declared.annotation, "__name__", None) or str(declared.annotation))
    models = [
        it for it in world.models if it in types_named or re.fullmatch(f"(other_|db_|new_|old_)?{snake(it)}", name)
    ]
    if models:
        return Field(name, "row", is_required, model=models[0])
    if "Session" in types_named or name in ("db", "session"):
        return Field(name, "session", is_required)
    is_number = any(re.search(pattern, name) for pattern, _ in values.NUMBERS)
    kind = KINDS.get(types_named[0]) or KINDS.get(type(declared.default).__name__) or ("int" if is_number else "text")
    is_plain = kind != "text" or types_named[0] in ("str", "_empty", "EmailStr")
    return Field(name, kind if is_plain else "other", is_required, default=None if is_required else declared.default)


@dataclass(frozen=True)
class Call(Plan):
    callee: Callee
    arguments: dict[str, Any]
    rows: tuple[Row | Link, ...] = ()
    traits: tuple[tuple[Row, Any], ...] = ()
    case: str = ""
    needs_request: bool = False

    @property
    def code(self) -> Code:
        return self.callee.code

    def write(self, world: World) -> Script:
        script, it = Script(world, self.traits), self.callee
        call = it.source.format(row=script.source(Row(it.owner))) if "{row}" in it.source else it.source
        arguments = [
            f"{name}=" * (name in it.keywords) + script.source(value) for name, value in self.arguments.items()
        ]
        for row in self.rows:
            script.source(row)
        call = call if it.parameters is None else source_of_call(call, *arguments)
        script.act.append(f"result = {call}" if it.gives_result else call)
        script.contexts += [f"{world.stage.app}.test_request_context()"] * self.needs_request
        script.sent = list(self.arguments.values())
        return script

    def observe(self, scene: Scene, seen: Seen) -> None:
        seen.result = ""
        if "result" not in scene.scope:
            return
        value, actual = scene.scope["result"], "result"
        if any(it.__name__ in ("QuerySet", "ScalarResult", "Query") for it in type(value).__mro__):
            value, actual = list(value), "list(result)"
        if value != "" and (value is not None or self.case):
            seen.checks += json_checks(scene, actual, value, "")
        seen.shown = [noun(it) for it in self.rows if value]
        seen.result = described(scene, value)

    def behaviour(self, seen: Seen) -> str:
        done = seen.change or seen.result
        case = self.case or "".join(f"one {noun(it)}" for it in self.rows if noun(it) not in done)
        case = case or ("right password" if self.traits else "")
        return " ".join(filter(None, [words(self.callee.owner), words(self.callee.name), done, case and f"for {case}"]))

    def is_ordinary(self, seen: Seen) -> bool:
        return not self.case

    def with_data(self, world: World, seen: Seen) -> Iterator[Plan]:
        yield from (replace(self, rows=(it,)) for it in seen.links[:MOST_READ])
        made = {it.model for it in self.write(world).rows}
        for name, index in itertools.product([it for it in seen.read if it not in made][:MOST_READ], (0, 1)):
            # What it looks a row up by is that row's.
            own = {
                key: Row(name, index, key)
                for key, it in self.arguments.items()
                if world.models[name].get(key) and isinstance(it, str)
            }
            yield replace(self, rows=(Row(name, index),), arguments={**self.arguments, **own})

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        for field in self.callee.parameters or ():
            value = self.arguments.get(field.name)
            if isinstance(value, Row) and value.attribute:
                unknown = "invalid" if "token" in field.name else "unknown"
                yield replace(
                    self,
                    arguments={**self.arguments, field.name: values.missing(field)},
                    case=f"{unknown} {words(field.name)}",
                )
            elif "password" in field.name and self.traits:
                yield replace(self, arguments={**self.arguments, field.name: "Wrong-password-1"}, case="wrong password")
            elif not field.required and field.kind == "bool":
                case = f"{words(field.name)} {not field.default}".lower()
                yield replace(self, arguments={**self.arguments, field.name: not field.default}, case=case)
        for row in self.write(world).rows:
            for field in (it for it in world.models[row.model].fields if mentions(self.code.text, it.name)):
                others = [
                    (it, f"{words(field.name)} {it}") for it in field.choices[1:] if mentions(self.code.text, str(it))
                ]
                if field.kind == "bool":
                    others = [(not field.default, values.state(field, row.model))]
                elif (
                    not field.required
                    and field.kind not in ("row", "rows", "other")
                    and field.name != "pk"
                    and not others
                ):
                    others = [(values.stored(field, 0, row.model), f"given {words(field.name)}")]
                for value, case in others:
                    yield replace(self, traits=(*self.traits, (replace(row, attribute=field.name), value)), case=case)


def noun(it: Row | Link) -> str:
    return words(it.model if isinstance(it, Row) else it.name.rstrip("s"))


def described(scene: Scene, value: Any) -> str:
    if value is None or isinstance(value, (bool, int)):
        return f"is {str(value).lower().replace('-', 'minus ')}"
    if isinstance(value, list):
        return f"lists {words(type(value[0]).__name__)}" if value else "is empty"
    if isinstance(value, str):
        fields = list(dict.fromkeys(words(name) for (_, name), text in scene.texts.items() if text in value))
        if value.startswith("/"):
            return "is its path"
        return (
            f"{'is its' if value in scene.texts.values() else 'shows'} {' and '.join(fields[:2])}"
            if fields
            else "is text"
        )
    return "holds its fields" if isinstance(value, dict) else f"returns {words(type(value).__name__)}"


def argument(world: World, it: Callee, field: Field) -> Any:
    if field.kind == "session" and world.stage.session:
        return Source(world.stage.session)
    if field.kind == "row":
        return Row(field.model, int(field.model == it.owner and "{row}" in it.source))
    named = [name for name in world.models if name == it.owner or mentions(it.code.text, name)]
    for model in (world.models[name] for name in named if "{row}" not in it.source):
        tokens = [one for one in model.tokens if one.partition("_")[2] == it.name.partition("_")[2]]
        key = re.sub(f"^{snake(model.name)}_", "", field.name)
        column = model.get(key)
        if "token" in field.name and tokens:
            return Row(model.name, 0, f"{tokens[0]}()")
        if key in ("id", "pk") or (column and column.unique and not re.match("create|add|register", it.name)):
            return Row(model.name, 0, "pk" if key in ("id", "pk") else key)
    if field.kind in ("other", "session") or not values.is_known(field):
        raise Unbuildable(f"`{field.name}`")
    return values.stored(field, 0 if "password" in field.name else values.NEW, it.owner)


def explore(search: Search, it: Callee) -> None:
    world, users = search.world, search.world.users
    try:
        arguments = {field.name: argument(world, it, field) for field in it.parameters or () if field.required}
    except Unbuildable as error:
        search.obstacles.append((it.code, set(), f"no sensible value can be had for {error}"))
        return
    checks_password = users and "password" in arguments and re.match("check|verify|authenticate", it.name)
    traits = ((Row(users.name, 0, "password"), values.PASSWORDS[0]),) if users and checks_password else ()
    trial = search.run(Call(it, arguments, traits=traits))
    if trial and isinstance(world.web, Flask) and re.search("outside (of|an active) request", trial.seen.obstacle):
        trial = search.run(Call(it, arguments, traits=traits, needs_request=True))
    if trial:
        search.grow(trial)
