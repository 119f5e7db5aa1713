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

import tw_stand_ins
import tw_values as values
from tw_answers import json_checks
from tw_arguments import parameter
from tw_extras import Extra, StandIn
from tw_payloads import related
from tw_plans import Plan
from tw_project import LEAVES_CALLABLE, Project, is_model, source_of, takes_nothing
from tw_scene import Scene
from tw_script import Script, siblings, usual_fields
from tw_search import Search
from tw_states import states
from tw_terms import (
    MOST_CHECKS,
    Check,
    Code,
    Field,
    Holder,
    Link,
    Row,
    Seen,
    Source,
    Unbuildable,
    brief,
    literal,
    mentions,
    noun,
    plural,
    snake,
    source_of_call,
    under,
    words,
)
from tw_watch import load_target
from tw_world import World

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


@dataclass(frozen=True)
class Call(Plan):
    callee: Callee
    arguments: dict[str, Any]
    rows: tuple[Row | Link, ...] = ()
    traits: tuple[tuple[Row, Any], ...] = ()
    case: str = ""
    needs_request: bool = False
    extras: tuple[Extra, ...] = ()

    @property
    def may_raise(self) -> bool:
        return bool(self.case)

    @property
    def refreshes(self) -> bool:
        return "{row}" not in self.callee.source and not any(
            isinstance(it, Row) and not it.attribute for it in self.arguments.values()
        )

    @property
    def code(self) -> Code:
        return self.callee.code

    def write(self, world: World) -> Script:
        script, it = Script(world, self.traits, self.code.text), self.callee
        call = it.source.format(row=script.source(Row(it.owner))) if "{row}" in it.source else it.source
        arguments = [
            f"{name}=" * (name in it.keywords) + script.source(made_beforehand(name, value))
            for name, value in self.arguments.items()
        ]
        for row in self.rows:
            script.source(row)
        call = call if it.parameters is None else source_of_call(call, *arguments)
        script.act.append(f"result = {call}" if it.gives_result else call)
        script.contexts += [f"{world.stage.app}.test_request_context()"] * self.needs_request
        script.sent = [part for it in self.arguments.values() for part in getattr(it, "parts", [it])]
        return script

    def observe(self, scene: Scene, seen: Seen) -> None:
        seen.result = ""
        if "result" not in scene.scope:
            return
        value, actual = scene.scope["result"], "result"
        if any(it.__name__ in ("QuerySet", "ScalarResult", "Query") for it in type(value).__mro__):
            value, actual = list(value), "list(result)"
        keyed = with_key(scene, value, self.code.text) if isinstance(value, str) else None
        if scene.world.project.owns(type(value)) and not is_model(type(value)) and hasattr(value, "__dict__"):
            public = {name: it for name, it in vars(value).items() if it and not name.startswith("_")}
            parts = [one for name, it in public.items() for one in value_checks(scene, f"result.{name}", it, name)[:1]]
            seen.checks += parts[:MOST_CHECKS]
        elif is_model(type(value)) and not scene.speak(value):
            # A new row.
            own = [
                (it.name, getattr(value, it.name))
                for it in getattr(scene.world.models.get(type(value).__name__), "fields", ())
                if it.kind != "rows" and "password" not in it.name
            ]
            seen.checks += [
                Check("==", f"result.{name}", literal(it)) for name, it in own if it and it in scene.script.sent
            ][:1]
        elif keyed:
            seen.checks.append(Check("==", actual, keyed))
        elif not (seen.wrote and value is None):
            seen.checks += value_checks(scene, actual, value, "")
        seen.shown = [noun(it) for it in self.rows if value and not seen.wrote]
        seen.result = described(scene, value)

    def behaviour(self, seen: Seen) -> str:
        done = seen.change or seen.result
        case = self.case or "".join(f"one {noun(it)}" for it in self.rows if noun(it) not in done and not seen.change)
        case = case or ("right password" if any(it.attribute == "password" for it, _ in self.traits) else "")
        return " ".join(filter(None, [words(self.callee.owner), words(self.callee.name), done, under(case)]))

    def is_ordinary(self, seen: Seen) -> bool:
        return not self.case

    def is_telling(self, checks: list[Check], seen: Seen) -> bool:
        # Its only input is then a request that holds nothing.
        if self.needs_request and not (self.arguments or self.callee.owner):
            return False
        if not self.case and all(it.expected in ("None", '""') and not it.claim for it in checks):
            return False
        # That it says "done" does not show what it did.
        shows_change = any(it.claim or it.expected not in ("True", "False", "None") for it in checks)
        return shows_change if seen.changed_own_row else bool(checks)

    def with_data(self, world: World, seen: Seen) -> Iterator[Plan]:
        # A start-up script shows nothing but what it sets going.
        if seen.used_database and not (seen.checks or self.callee.gives_result):
            yield from (self.plus(StandIn(it)) for it in self.callee.delegates[:1])
        yield from (replace(self, rows=(it,)) for it in seen.links[:MOST_READ])
        made = {it.model for it in self.write(world).rows}
        # What it does to other rows shows only if there are some.
        yield from (replace(self, rows=(Row(it),)) for it in seen.updated if it not in made)
        unmade = [it for it in seen.read if it not in made and not seen.change][:MOST_READ]
        for name, index in itertools.product(unmade, (0, 1)):
            # What it looks a row up by is that row's.
            own = {
                key: Row(name, index, key)
                for key, it in self.arguments.items()
                if world.models[name].get(key) and isinstance(it, str)
            }
            yield replace(self, rows=(Row(name, index),), arguments={**self.arguments, **own})

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        for field in self.callee.parameters or ():
            value, name = self.arguments.get(field.name), words(field.name)
            others = [(it, f"{name} is {it}") for it in field.choices if it not in (value, field.default)]
            if value is not None and re.search(
                rf"\bif (not {field.name}:|{field.name}( is (not )?None)?:)", self.code.text
            ):
                others.append((None, f"no {name}"))
            yield from (replace(self, arguments={**self.arguments, field.name: it}, case=case) for it, case in others)
            if isinstance(value, Row) and value.attribute:
                unknown = "invalid" if "token" in field.name else "unknown"
                yield replace(
                    self,
                    arguments={**self.arguments, field.name: values.missing(field)},
                    case=f"{unknown} {words(field.name)}",
                )
            elif value == Row(self.callee.owner, 1):
                yield replace(self, arguments={**self.arguments, field.name: Row(self.callee.owner)}, case="itself")
            elif "password" in field.name and any(it.attribute == "password" for it, _ in self.traits):
                yield replace(
                    self, arguments={**self.arguments, field.name: values.WRONG_PASSWORD}, case="wrong password"
                )
            elif not field.required and field.kind == "bool":
                case = f"{words(field.name)} {not field.default}".lower()
                yield replace(self, arguments={**self.arguments, field.name: not field.default}, case=case)
        for trait, case in states(world, self.write(world).rows, self.code.text):
            yield replace(self, traits=(*self.traits, trait), case=case)


def made_beforehand(name: str, value: Any) -> Any:
    """Making a token may change its row, which is not the doing of the call that is given it."""
    is_made = isinstance(value, Row) and value.attribute.endswith("()")
    return Source(name, (value,), (f"{name} = {{0}}",)) if is_made else value


def value_checks(scene: Scene, actual: str, value: Any, about: str) -> list[Check]:
    """Of a text that is too long to state, what it holds of the test's own values."""
    checks = json_checks(scene, actual, value, about)
    if checks or not isinstance(value, str):
        return checks
    given = [literal(it) for it in scene.script.sent if isinstance(it, str) and len(it) > 3 and it in value]
    return [Check("in", it, actual) for it in [*given, *(source for _, source in scene.shown(value, None))][:2]]


def with_key(scene: Scene, text: str, code: str) -> str | None:
    """Source for a text whose one number is the key of a row, which the `code` put there."""
    holders, numbers = re.findall(r"(\w+)\.(?:id|pk)[})]", code), re.findall(r"\b\d+\b", text)
    source = scene.speak_text(text.replace(numbers[0], "ROW_KEY")) if len(holders) == len(numbers) == 1 else None
    key = source and source.startswith('"') and "{" not in source and scene.key(numbers[0], holders[0])
    return "f" + source.replace("ROW_KEY", f"{{{key}}}") if source and key else None


def described(scene: Scene, value: Any) -> str:
    if value is None or isinstance(value, (bool, int)):
        return f"returns {str(value).lower().replace('-', 'minus ')}"
    if isinstance(value, list):
        return f"lists {plural(type(value[0]).__name__)}" if value else "returns empty list"
    if isinstance(value, str):
        fields = list(dict.fromkeys(words(name) for (_, name), text in scene.texts.items() if text in value))
        short = brief(value.replace(".", " ")) if len(value) < 40 else ""
        if re.fullmatch(r"\w+\.(txt|pdf|csv)", value):
            return "returns file name"
        if value.startswith("/"):
            return "returns path"
        return (
            f"{'returns' if value in scene.texts.values() else 'shows'} {' and '.join(fields[:2])}"
            if fields
            else f"returns {short or ('text' if value else 'empty text')}"
        )
    return "returns fields" if isinstance(value, dict) else f"returns {words(type(value).__name__)}"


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


def first_call(world: World, it: Callee) -> Call:
    arguments = {field.name: argument(world, it, field) for field in it.parameters or () if field.required}
    traits: list[tuple[Row, Any]] = []
    if world.users and "password" in arguments and re.match("check|verify|authenticate", it.name):
        traits.append((Row(world.users.name, 0, "password"), values.PASSWORDS[0]))
    if Row(it.owner, 1) in arguments.values():
        traits += siblings(world, Row(it.owner, 1))
    # A text that is made of empty fields shows none of them.
    for name in re.findall(r"\{self\.(\w+)\}", it.code.text) if "{row}" in it.source and world.is_fresh else ():
        field = world.models[it.owner].get(name)
        if field and field.kind == "text" and field not in usual_fields(world.models[it.owner], world.users):
            traits.append((Row(it.owner, 0, name), values.stored(field, 0, it.owner)))
    return Call(it, arguments, traits=tuple(traits))


def explore(search: Search, it: Callee) -> None:
    trial = search.begin(it.code, lambda: first_call(search.world, it))
    if trial and re.search("outside (of|an active) request", trial.seen.obstacle):
        trial = search.run(trial.origin.but(needs_request=True))
    if trial:
        search.grow(trial)
