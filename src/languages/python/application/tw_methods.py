"""Calls of a model's methods, and of functions that take rows or a session."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import tw_values as values
from tw_answers import json_checks
from tw_callees import Callee, argument
from tw_extras import Extra, StandIn
from tw_plans import Plan
from tw_project import is_model
from tw_scene import Scene
from tw_script import Script, siblings, usual_fields
from tw_search import Search
from tw_states import states
from tw_terms import (
    MOST_CHECKS,
    Check,
    Code,
    Link,
    Row,
    Seen,
    Source,
    brief,
    literal,
    noun,
    plural,
    source_of_call,
    under,
    words,
)
from tw_world import World

MOST_READ = 2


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
