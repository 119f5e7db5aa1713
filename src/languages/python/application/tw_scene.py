"""A running test's variables, and source for the values that it meets."""

from __future__ import annotations

import builtins
import contextlib
import re
from collections.abc import Collection
from typing import Any
from uuid import UUID

from tw_script import STANDARD, Script
from tw_terms import Check, Configured, Model, Row, literal, mentions, snake, words
from tw_values import DAYS
from tw_world import World

# Dates, times, tokens, digests and addresses.
UNSTEADY = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d:\d\d|[0-9a-f]{8}-[0-9a-f]{4}|\b(?=\w*\d)(?=\w*[g-zA-Z])\w{20,}|0x[0-9a-f]{6}"
    r"|[0-9a-f]{32}"
)
# Those that the test gave.
OWN_TIME = re.compile(
    "(" + "|".join("{}-{:02}-{:02}".format(*it) for it in DAYS) + r")([T ]1[01]:30(:00)?(Z|\+00:00)?)?"
)
LONGEST_TEXT = 160


class Scene:
    def __init__(self, world: World, script: Script, scope: dict[str, Any], module: dict[str, Any]) -> None:
        self.world = world
        self.script = script
        self.scope = scope
        self.module = module
        # The keys of the rows that the action made.
        self.new_keys: set[str] = set()
        self.was_signed_in: Check | None = None
        # The latest first: a row is made after those that it refers to.
        self.rows = {variable: world.models[row.model] for row, variable in reversed(list(script.rows.items()))}
        self.keys = {variable: model.key_of(scope[variable]) for variable, model in self.rows.items()}
        self.texts = {
            (variable, name): text
            for variable, model in self.rows.items()
            for name, text in texts_of(model, scope[variable]).items()
        }
        self.given = self.given_texts()

    def given_texts(self) -> dict[str, str]:
        """Source for the texts that the test does not state: those of settings, fixtures and factories."""
        found = {it.text: it.source for it in sorted(self.world.settings, key=self.is_read)}
        for name, fixture in self.world.row_fixtures.items():
            # The test may not have that fixture, or its row may have left its session.
            with contextlib.suppress(Exception):
                texts = texts_of(self.world.models[name], eval(fixture, dict(self.scope)))
                found.update({text: f"{fixture}.{field}" for field, text in texts.items()})
        stated = "\n".join([*self.script.arrange, *self.script.act])
        found = {text: source for text, source in found.items() if literal(text) not in stated}
        borrowed = self.script.borrowed
        return {**found, **{text: f"{it}.{name}" for (it, name), text in self.texts.items() if it in borrowed}}

    def is_read(self, setting: Configured) -> bool:
        return setting.name in self.script.tested

    def evaluate(self, source: str) -> Any:
        scope = {**self.module, **self.scope}
        root = re.split(r"\W", source)[0]
        if root not in scope and not hasattr(builtins, root):
            exec({**STANDARD, **self.world.names}[root], scope)
        return eval(source, scope)

    def variable(self, key: Any, about: str = "") -> str | None:
        """Of the row with this key. Keys repeat from table to table, so the words `about` it decide."""
        found = [it for it, value in self.keys.items() if str(value) == str(key)]
        named = [it for it in found if snake(self.rows[it].name).replace("_", "") in snake(about).replace("_", "")]
        users = [it for it in found if self.rows[it].login and re.search("author|owner|creator|sender", about)]
        is_of_another = str(key) in self.new_keys or any(about == f"{snake(it)}_id" for it in self.world.models)
        return next(iter(named or users or found * (not is_of_another)), None)

    def subject(self, fields: dict[Any, Any], name: str) -> str:
        """The words for one of these fields. A bare `id` is that of the row whose texts or fields are beside it."""
        owners = [self.rows[it].name for (it, field), text in self.texts.items() if fields.get(field) == text]
        names = {re.sub("_id$", "", str(key)) for key in fields}
        shared = {
            model.name: len(names & {re.sub("_id$", "", it.name) for it in model.fields})
            for model in (self.world.models.values() if name in ("id", "pk") else ())
        }
        owners += [it for it, count in shared.items() if count == max(shared.values()) > 1]
        # Under another name, a text may as well be that of a row which it refers to.
        owners += [self.rows[it].name for (it, _), text in self.texts.items() if text in fields.values()]
        return f"{snake(owners[0])}_{name}" if name in ("id", "pk") and owners else name

    def key(self, value: Any, about: str) -> str | None:
        variable = self.variable(value, about)
        return variable and f"{variable}.{self.rows[variable].key}"

    def speak(self, value: Any, about: str = "") -> str | None:
        """Source that equals the value in every run, if there is any."""
        if value is None or isinstance(value, bool):
            return repr(value)
        if isinstance(value, dict):
            pairs = [(literal(key), self.speak(it, self.subject(value, str(key)))) for key, it in value.items()]
            return None if any(it is None for _, it in pairs) else "{" + ", ".join(f"{k}: {v}" for k, v in pairs) + "}"
        if type(value) in (list, tuple):
            items = [self.speak(it, about) for it in value]
            inner = ", ".join(filter(None, items))
            return (
                None
                if None in items
                else f"[{inner}]"
                if type(value) is list
                else f"({inner}{',' * (len(items) == 1)})"
            )
        for variable, model in self.rows.items():
            if type(value).__name__ == model.name and model.key_of(value) == self.keys[variable]:
                return variable
        related = {it.model for one in self.world.models.values() for it in one.fields if it.name == about} - {""}
        if related and type(value) is int:
            held = [it for it, key in self.keys.items() if key == value and self.rows[it].name in related]
            return f"{held[0]}.{self.rows[held[0]].key}" if held else None
        if isinstance(value, UUID) or (re.search("(^|_)(id|pk)$", about) and self.world.models):
            source = self.key(value, about)
            is_text = isinstance(value, str) and not isinstance(self.keys.get(self.variable(value, about) or ""), str)
            return f"str({source})" if source and is_text else source
        # A token is new each time, and is the one that was stored.
        for variable in self.rows if about.endswith(("token", "key")) else ():
            if getattr(self.scope[variable], about, None) == value:
                return f"{variable}.{about}"
        if isinstance(value, str):
            return self.speak_text(str(value))
        is_count = re.search("count|total|pages", about) and not self.world.is_fresh
        return repr(value) if type(value) in (int, float) and abs(value) < 1e8 and not is_count else None

    def speak_text(self, text: str) -> str | None:
        if text in self.given:
            return self.given[text]
        if len(text) > LONGEST_TEXT or self.world.project.root in text:
            return None
        # Within a longer text, it may be chance, unless the code reads that setting.
        unread = [
            it.text for it in self.world.settings if self.given.get(it.text) == it.source and not self.is_read(it)
        ]
        # So it may be where the action holds the same word, as `/admin` does that user's name.
        unread += [it for it in self.given if mentions("".join(re.findall(r'"/[^"{]*', "".join(self.script.act))), it)]
        holes = {it: source.replace('"', "'") for it, source in self.given.items() if len(it) > 3 and it not in unread}
        holes.update(
            {
                str(it): f"{variable}.{self.rows[variable].key}"
                for variable, it in self.keys.items()
                if isinstance(it, UUID)
            }
        )
        template = text.replace("{", "{{").replace("}", "}}")
        # In one pass, so that no part is found again in the source for another.
        parts = "|".join(rf"(?<![^\W_]){re.escape(it)}(?![^\W_])" for it in sorted(holes, key=len, reverse=True))
        filled = re.sub(parts, lambda it: f"{{{holes[it[0]]}}}", template) if holes else template
        if re.match("/|https?://", text) and self.world.models:
            for about, key in re.findall(r"(\w*)/(\d+)(?=/|\?|$)", filled):
                source_of_key = self.key(key, about)
                if source_of_key is None:
                    return None
                filled = filled.replace(f"{about}/{key}", f"{about}/{{{source_of_key}}}", 1)
        for model in self.world.models:
            for about, key in re.findall(rf"(?i)\b({words(model)} (?:id )?#?)(\d+)\b(?!-\d)", filled):
                variable = self.variable(key, model)
                if variable is None or self.rows[variable].name != model:
                    return None
                filled = filled.replace(about + key, f"{about}{{{variable}.{self.rows[variable].key}}}", 1)
        if UNSTEADY.search(OWN_TIME.sub("", filled)) and text not in self.script.sent:
            return None
        return literal(text) if filled == template else f"f{literal(filled)}"

    def shown(self, text: str, hidden: Row | None, asked: Collection[str] = ()) -> list[tuple[str, str]]:
        """The model and source of a text for each row that a page shows, but the `hidden` one and what was `asked`."""
        found: dict[str, tuple[str, str]] = {}
        for (variable, name), value in self.texts.items():
            # A word that the code itself has may be on the page in any case.
            is_own = len(value) > 2 and not re.search(rf"""["']{re.escape(value)}["']""", self.script.tested)
            is_there = is_own and mentions(text, value) and not {f"{variable}.{name}", literal(value)} & set(asked)
            if is_there and variable != self.script.rows.get(hidden or Row("")):
                found.setdefault(variable, (self.rows[variable].name, f"{variable}.{name}"))
        return list(found.values())

    def left_out(self, text: str) -> list[str]:
        """Source of one text for each row that a page lacks, though it shows another of its kind."""
        shown = self.shown(text, None)
        kinds, variables = {model for model, _ in shown}, {source.partition(".")[0] for _, source in shown}
        found = {
            variable: f"{variable}.{name}"
            for (variable, name), value in reversed(list(self.texts.items()))
            if variable not in variables and self.rows[variable].name in kinds and value not in text
        }
        return [source for variable, source in found.items() if not self.rows[variable].login]


def texts_of(model: Model, row: Any) -> dict[str, str]:
    names = [it.name for it in model.fields if it.kind in ("text", "email") and not it.choices]
    return {name: getattr(row, name) for name in names if getattr(row, name, None)}
