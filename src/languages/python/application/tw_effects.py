"""Checks of what an action did: to rows, to the relations between them, and to files."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tw_terms import MOST_CHECKS, Check, Field, Link, Model, Row, literal, mentions, plural, words

if TYPE_CHECKING:
    from tw_scene import Scene

# Times that an application keeps of its own accord.
BOOKKEEPING = re.compile("updated|modified|last_(seen|login|active)")
NOW = "datetime.now(timezone.utc)"


class Effects:
    """Made before the action. It `refreshes` the rows that the action is given, too."""

    def __init__(self, scene: Scene, refreshes: bool) -> None:
        self.scene, self.world, self.script = scene, scene.world, scene.script
        self.refreshes = refreshes
        self.tables = self.world.mapper.tables(scene) if self.world.is_fresh else {}
        self.links = self.linked() if self.world.is_fresh else {}
        self.files = self.stored_files()
        # A row of the test's changed, whether or not a check can show it.
        self.is_any = False

    def new_keys(self) -> set[str]:
        after = self.world.mapper.tables(self.scene) if self.tables else {}
        return {str(key) for name, rows in after.items() for key in rows if key not in self.tables[name]}

    def checks(self) -> list[Check]:
        after = self.world.mapper.tables(self.scene) if self.tables else {}
        checks = [*self.of_new_rows(after), *self.of_own_rows(after)] if after else []
        for actual, (link, now, count) in self.linked().items() if after else ():
            _, old, earlier = self.links.get(actual, (link, now, count))
            if now and now != old:
                verb = "adds to" if count > earlier else "removes from" if count < earlier else "changes"
                checks.append(Check("==", actual, now, claim=f"{verb} {words(link.name)}"))
                break
        files = self.stored_files()
        for relation, names, claim in (
            ("true", files - self.files, "stores file"),
            ("false", self.files - files, "removes file"),
        ):
            for name in sorted(names)[:2]:
                found = Check(relation, f"any({self.script.folder_source}.rglob({literal(name)}))", claim=claim)
                # The code may make up the name.
                by_kind = replace(
                    found, actual=found.actual.replace(literal(name), f'"*{Path(name).suffix}"'), instead_of=found
                )
                checks += [found, *[by_kind] * bool(Path(name).suffix and not self.files)]
        return checks

    def stored_files(self) -> set[str]:
        """The names of those in the test's temporary folder."""
        folder = self.script.folder_source and Path(self.scene.evaluate(self.script.folder_source))
        return {it.name for it in folder.rglob("*") if it.is_file()} if folder else set()

    def linked(self) -> dict[str, tuple[Link, str | None, int]]:
        """What each row's many-to-many relations hold now, and how many. The first row's come first."""
        found = {}
        for variable, model in reversed(list(self.scene.rows.items())):
            for link in model.links:
                actual = link.listing.format(f"{variable}.{link.name}", session=self.world.stage.session)
                # The row may be gone.
                with contextlib.suppress(Exception):
                    held = list(self.scene.evaluate(actual))
                    found[actual] = link, self.scene.speak(held), len(held)
        return found

    def of_new_rows(self, after: Any) -> list[Check]:
        checks: list[Check] = []
        script, mapper = self.script, self.world.mapper
        for name, rows in after.items():
            model = self.world.models[name]
            new = [it for key, it in rows.items() if key not in self.tables[name]]
            values = self.telling(model, new[0]) if len(new) == 1 else {}
            # A row that holds nothing of what was sent is a by-product, such as a line of a log, unless it joins two.
            is_asked_for = any(it in map(literal, script.sent) for it in values.values())
            is_asked_for |= bool(values) and not script.only_reads and all(isinstance(it, Row) for it in script.sent)
            is_asked_for |= len(values) > 1 and bool(model.joint_key or not script.only_reads)
            made = mapper.created(self.scene, model, values) if is_asked_for else []
            checks += [replace(it, claim=f"stores new {model.noun}") for it in made]
            is_counted = len(new) > (bool(checks) or not script.counts_rows) and not script.only_reads
            if is_counted and not made and not model.joint_key:
                claim = f"stores new {plural(model.noun) if len(new) > 1 else model.noun}"
                checks.append(Check("==", mapper.count(self.world, model), str(len(rows)), claim=claim))
        return checks

    def of_own_rows(self, after: Any) -> Iterator[Check]:
        scene, mapper = self.scene, self.world.mapper
        for variable, model in scene.rows.items():
            old, now = (it.get(model.name, {}).get(scene.keys[variable]) for it in (self.tables, after))
            if old and not now:
                yield replace(mapper.deleted(scene, model, variable), claim=f"removes {model.noun}")
            if not (old and now):
                continue
            is_stale = self.refreshes or not mentions("\n".join(self.script.act), variable)
            fields = [it for it in model.fields if old.get(it.name) != now.get(it.name)]
            fields = [it for it in fields if not BOOKKEEPING.search(it.name) or mentions(self.script.tested, it.name)]
            self.is_any |= bool(fields)
            if fields and is_stale:
                scene.evaluate(mapper.refresh(self.world, variable))
            fields.sort(key=lambda it: "password" not in it.name)
            changed = [
                check for it in fields for check in self.of_field(model, variable, it, old[it.name], now[it.name])
            ]
            yield from [Check("do", mapper.refresh(self.world, variable))] * (is_stale and bool(changed))
            yield from changed[:MOST_CHECKS]

    def telling(self, model: Model, row: dict[str, Any]) -> dict[str, str]:
        """The values of a new row that came from the test."""
        found = {}
        for field in model.fields:
            value = row.get(field.name)
            if field.kind == "row":
                found[field.name] = self.referent(field, value)
            elif isinstance(value, (str, int, float)) and value in self.script.sent and "password" not in field.name:
                found[field.name] = literal(value)
        # The first is what the row is looked up by.
        known = sorted((it for it in found.items() if it[1]), key=lambda it: not it[1].startswith(("'", '"')))
        return dict(known[:MOST_CHECKS])

    def referent(self, field: Field, key: Any) -> str:
        """Source for what a relation holds, if that is a row of the test's."""
        for variable, model in self.scene.rows.items():
            if model.name == field.model and self.scene.keys[variable] == key:
                return f"{variable}.{model.key}" if field.is_key else variable
        return ""

    def of_field(self, model: Model, variable: str, field: Field, old: Any, new: Any) -> Iterator[Check]:
        held = self.scene.evaluate(f"{variable}.{field.name}") if isinstance(new, datetime) else new
        actual, noun = f"{variable}.{field.name}", words(re.sub("^is_", "", field.name))
        if "password" in field.name:
            yield from self.of_password(model, variable)
        elif new is None or isinstance(new, bool):
            yield Check("==", actual, repr(new), claim=f"{'sets' if new else 'clears'} {noun}")
        elif field.kind == "row":
            source = self.referent(field, new)
            yield from [Check("==", actual, source, claim=f"moves {model.noun}")] * bool(source)
        elif isinstance(held, datetime) and held.tzinfo and old is None:
            is_ahead = held > datetime.now(held.tzinfo) + timedelta(seconds=30)
            yield Check(
                "<" if is_ahead else "<=", *((NOW, actual) if is_ahead else (actual, NOW)), claim=f"sets {noun}"
            )
        elif isinstance(new, datetime):
            yield from [Check("is not", actual, "None", claim=f"sets {noun}" * (not self.script.client))] * (
                old is None
            )
        elif not re.search("token|secret", field.name):
            spoken = self.scene.speak(new, field.name)
            yield from [Check("==", actual, spoken, claim=f"changes {noun}")] if spoken else []

    def of_password(self, model: Model, variable: str) -> list[Check]:
        sent = [it for it in self.script.sent if isinstance(it, str) and model.password_check]
        tries = (model.password_check.format(row=variable, password=literal(it)) for it in sent)
        return [Check("true", it, claim="changes password") for it in tries if self.scene.evaluate(it)][:1]
