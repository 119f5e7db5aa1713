"""A test's source: the rows that it makes, its statements and checks, and the file around them."""

from __future__ import annotations

import ast
import keyword
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import tw_values as values
from tw_files import NOTES
from tw_host import CLASS
from tw_terms import Check, Field, File, Link, Model, Row, Source, Unbuildable, literal, mentions, snake
from tw_world import Stage, World

INDENT = "    "
RESERVED = {"app", "client", "response", "session", "db", "select", "type", "list", "file", "result", "time", "date"}
RESERVED |= {"settings", "mail", "admin", "request", "path", "sample", "output", "folder", "cache"}
STANDARD = {name: f"from datetime import {name}" for name in ("date", "datetime", "time", "timedelta", "timezone")}
STANDARD.update(Decimal="from decimal import Decimal", UUID="from uuid import UUID", Path="from pathlib import Path")
STANDARD.update(pytest="import pytest", unittest="import unittest")
STANDARD.update(patch="from unittest.mock import patch", TemporaryDirectory="from tempfile import TemporaryDirectory")
STANDARD.update(BytesIO="from io import BytesIO", StringIO="from io import StringIO")
STANDARD.update(redirect_stdout="from contextlib import redirect_stdout")
METHODS = {"==": "assertEqual", "is": "assertIs", "in": "assertIn", "not in": "assertNotIn"}
METHODS.update({"true": "assertTrue", "false": "assertFalse", "<": "assertLess", "<=": "assertLessEqual"})


class Script:
    """`traits` holds the fields that a row gets, where they differ from the usual. It runs the code in `tested`."""

    def __init__(self, world: World, traits: Iterable[tuple[Row, Any]] = (), tested: str = "") -> None:
        self.tested = tested
        self.world = world
        self.stage = world.stage
        self.traits = dict(traits)
        self.arrange: list[str] = []
        self.act: list[str] = []
        # What the body runs within, and what comes before that.
        self.opening: list[str] = []
        self.contexts: list[str] = []
        # What the action alone runs within.
        self.around: list[str] = []
        # Fixtures that it needs without naming them, and those that its checks may come to name.
        self.uses: list[str] = []
        self.at_hand: list[str] = []
        self.rows: dict[Row, str] = {}
        # The variables of rows whose values the test does not state.
        self.borrowed: set[str] = set()
        # The names of the users whom it looks up, and does not make.
        self.stored_users: tuple[str, ...] = ()
        # Statements that only look a row up.
        self.lookups: list[str] = []
        # The expression for its client.
        self.client = ""
        # The expression for its temporary folder, if it has one.
        self.folder_source = ""
        # Without an address, a user is sent no mail.
        self.has_addresses = "mail" in tested
        # What it stores, it stores in passing.
        self.only_reads = False
        # Every row that it stores is what it is there for.
        self.counts_rows = False
        # Source for the values of its query, which a page may repeat.
        self.asked: list[str] = []
        # The values that it sends.
        self.sent: list[Any] = []

    def source(self, value: Any) -> str:
        if isinstance(value, Source):
            parts = [self.source(it) for it in value.parts]
            *before, text = (
                re.sub(r"\{(\d+)\}", lambda it: parts[int(it[1])], it) for it in (*value.before, value.text)
            )
            self.arrange += [it for it in before if it not in self.arrange]
            return text
        if isinstance(value, File) and self.world.web:
            self.arrange += [f"sample = {value.sample}"] * bool(value.sample)
            content = "sample.read_bytes()" if value.sample else bytes_literal(value.content)
            name = "sample.name" if value.sample else literal(value.name)
            return self.world.web.upload.format(name=name, content=content)
        if isinstance(value, Link):
            owner, other = self.row(value.owner), self.row(value.other)
            self.arrange.append(f"{owner}.{value.name}.{value.method}({other})")
            self.arrange += [self.world.mapper.save(self.world, owner)] * bool(self.stage.session)
            return ""
        if isinstance(value, Row):
            variable = self.row(Row(value.model, value.index))
            attribute = self.world.models[value.model].key if value.attribute == "pk" else value.attribute
            return f"{variable}.{attribute}" if attribute else variable
        if isinstance(value, dict):
            return "{" + ", ".join(f"{literal(key)}: {self.source(it)}" for key, it in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.source, value)) + "]"
        return literal(value)

    def folder(self) -> str:
        """The path of a temporary folder."""
        if not self.folder_source:
            self.contexts += ["TemporaryDirectory() as folder"] * bool(self.stage.owner)
            self.folder_source = "Path(folder)" if self.stage.owner else "tmp_path"
        return self.folder_source

    def path(self, file: File) -> str:
        """The variable for where it is on disk."""
        self.arrange.append(f"path = {file.sample or f'{self.folder()} / {literal(file.name)}'}")
        self.arrange += [f"path.write_text({literal(file.content.decode())})"] * (not file.sample)
        return "path"

    def row(self, row: Row, within: tuple[str, ...] = ()) -> str:
        if row in self.rows:
            return self.rows[row]
        model = self.world.models.get(row.model)
        if model is None or row.model in within:
            raise Unbuildable(f"a {row.model}")
        traits = {it.attribute: value for it, value in self.traits.items() if Row(it.model, it.index) == row}
        variable = "other_" * bool(row.index) + ("user" if model.login else snake(model.noun))
        variable += "_row" * (variable in RESERVED or keyword.iskeyword(variable))
        if model.login and row.index < len(self.stored_users):
            name = literal(self.stored_users[row.index])
            self.lookups.append(f"{variable} = {self.world.mapper.find(self.world, model, model.login, name)}")
            self.arrange.append(self.lookups[-1])
            self.borrowed.add(variable)
            self.change(model, variable, traits)
        elif model.fixture and not row.index and not traits:
            variable = model.fixture
            self.borrowed.add(variable)
        elif model.comes_with:
            parent = next(it.model for it in model.fields if it.name == model.comes_with)
            self.arrange.append(
                f"{variable} = {model.name}.objects.get({model.comes_with}={self.row(Row(parent, row.index))})"
            )
            self.change(model, variable, traits)
        elif model.factory and (model.factory_takes_fields or not (traits and self.world.is_fresh)):
            self.by_factory(model, variable, traits, row.index)
        elif self.world.is_fresh and (self.stage.session or "objects" in model.members):
            self.by_fields(model, variable, traits, row.index, (*within, row.model))
        else:
            raise Unbuildable(f"a {row.model}: the tests have no factory for it, and no database of their own")
        self.rows[row] = variable
        return variable

    def by_factory(self, model: Model, variable: str, traits: dict[str, Any], index: int) -> None:
        later = {name: it for name, it in traits.items() if name == "password" or not model.factory_takes_fields}
        traits = {name: it for name, it in traits.items() if name not in later}
        owners = [it.name for it in model.fields if it.required and self.is_owner(it) and model.factory_takes_fields]
        given = {**{name: Row(self.world.users.name, index) for name in owners[:1] if self.world.users}, **traits}
        arguments = ", ".join(f"{name}={self.source(value)}" for name, value in given.items())
        self.arrange.append(f"{variable} = {model.factory.replace('()', f'({arguments})')}")
        self.borrowed.add(variable)
        self.change(model, variable, later)

    def change(self, model: Model, variable: str, traits: dict[str, Any]) -> None:
        for name, value in traits.items():
            # In a database that lasts, a unique value would be taken the next time.
            is_free = self.world.is_fresh or (self.world.is_scratch and not getattr(model.get(name), "unique", False))
            if not is_free or (name == "password" and not model.password):
                raise Unbuildable(f"a {model.name} with `{name}`")
            self.arrange.append(self.assignment(model, variable, name, self.source(value)))
        self.arrange += [self.world.mapper.save(self.world, variable)] * bool(traits)

    def assignment(self, model: Model, variable: str, name: str, value: str) -> str:
        if name != "password":
            return f"{variable}.{name} = {value}"
        if "set_password" in model.members:
            return f"{variable}.set_password({value})"
        return f"{variable}." + model.password.format(password=value).replace("=", " = ", 1)

    def is_owner(self, field: Field) -> bool:
        return field.kind == "row" and self.world.users is not None and field.model == self.world.users.name

    def by_fields(
        self, model: Model, variable: str, traits: dict[str, Any], index: int, within: tuple[str, ...]
    ) -> None:
        given: dict[str, str] = {}
        owner = index
        address = [it for it in model.fields if it.name == "email" and model.login and self.has_addresses]
        # It belongs to what the test has made so far.
        parents = [it for it in model.fields if it.kind == "row" and Row(it.model, index) in self.rows]
        parents = [it for it in parents if not (self.is_owner(it) or model.login or it.model == model.name)]
        for field in dict.fromkeys([*usual_fields(model, self.world.users), *address, *parents]):
            if field.name in traits and field.name != "password":
                given[field.name] = ""
            elif field.kind == "row":
                other = self.row(Row(field.model, owner if self.is_owner(field) else index), within)
                given[field.name] = f"{other}.{self.world.models[field.model].key}" if field.is_key else other
                # A second user, such as a recipient, is somebody else.
                owner = 1 - owner if self.is_owner(field) else owner
            else:
                given[field.name] = self.source(self.usual_value(model, field, index))
        password = traits.pop("password", None)
        given.update({name: self.source(value) for name, value in traits.items()})
        needs_password = password or any(it.required and "password" in it.name for it in model.fields)
        if password and not model.password:
            raise Unbuildable(f"a {model.name} with a password")
        setting = model.password.format(row=variable, password=literal(password or values.PASSWORDS[index]))
        is_argument = "{row}" not in model.password
        if needs_password and is_argument and setting:
            name, _, value = setting.partition("=")
            # Hashing is slow on purpose.
            value = value if password or "(" not in value or "password" in self.tested else '"unused"'
            given = {**{key: it for key, it in given.items() if "password" not in key}, name: value}
        arguments = [f"{name}={value}" for name, value in given.items()]
        self.arrange.append(self.world.mapper.create(self.world, model, variable, arguments))
        if password and not is_argument:
            self.arrange += [setting, self.world.mapper.save(self.world, variable)]

    def usual_value(self, model: Model, field: Field, index: int) -> Any:
        if field.kind == "file" and re.search(rf"\.{field.name}\.(path|open|read|size|delete)\b", self.tested):
            return NOTES
        numbers = [it for it in model.fields if it.kind == "int" and it.required and not it.choices]
        if len(numbers) > 1 and field in numbers and values.number(field, index) == index + 1:
            # Ones and equal numbers would hide which is used, and how.
            return values.number(replace(field, least=index + numbers.index(field) + 3), index)
        # A row of the set-up may have taken such a value.
        hints = self.world.hints.of(model.name, field.name) if self.world.is_empty else []
        is_text = field.kind in ("text", "email") and not field.choices and not re.search(values.PROSE, field.name)
        return hints[index] if is_text and len(hints) > 1 else values.stored(field, index, model.name)

    def implied_fixtures(self) -> list[str]:
        """Those that give a row, and that its own fixtures bring in."""
        fixtures, text = self.world.project.fixtures, "\n".join([*self.uses, *self.arrange, *self.act])
        used = [it for it in free_names(text) if it in fixtures]
        for name in used:
            parameters = "".join(re.findall(r"def \w+\(([^)]*)", fixtures[name])[:1])
            used += [it for it in fixtures if mentions(parameters, it) and it not in used]
        return [it for it in self.world.row_fixtures.values() if it in used and it not in self.rows.values()]

    def action(self) -> list[str]:
        if not self.around:
            return self.act
        return [f"with {', '.join(self.around)}:", *(INDENT + it for it in self.act)]

    def test(self, name: str, checks: list[Check]) -> str:
        """The finished test, with no variable that it can do without."""
        asserted = list(self.statements(checks))
        if not any(mentions(it, "output") for it in asserted):
            self.around = [it for it in self.around if not it.endswith(" as output")]
        act = self.action()
        if len(checks) == 1 and act[0].startswith("result = ") and mentions(asserted[0], "result"):
            act, asserted = [], [re.sub(r"\bresult\b", lambda _: self.act[0].partition(" = ")[2], asserted[0], count=1)]
        for lookup in self.lookups:
            if not any(lookup.partition(" = ")[0] in names_read(it) for it in [*self.arrange, *act, *asserted]):
                self.arrange.remove(lookup)
        lines = [*self.arrange, *act, *asserted]
        for at, line in enumerate(lines):
            variable = line.lstrip().partition(" = ")[0]
            is_used = not variable.isidentifier() or any(variable in names_read(it) for it in lines[at + 1 :])
            lines[at] = line if is_used else line.replace(f"{variable} = ", "", 1)
        gaps = {len(self.arrange), len(self.arrange) + len(act)} if len(self.arrange) > 1 else set()
        gaps |= {len(self.arrange) + len(act)} if self.around else set()
        spaced = [it for at, line in enumerate(lines) for it in [""] * (at in gaps) + [line]]
        return self.file({name: self.body(spaced)}, self.stage)

    def file(self, tests: dict[str, list[str]], stage: Stage, is_trial: bool = False) -> str:
        """A file with these bodies, less what the module's test file has already."""
        world = self.world
        known = world.project.bindings(world.project.home)
        offered = {name: text for name, text in stage.definitions if name not in known}
        fixtures = {*world.project.fixtures, *(name for name, text in offered.items() if text.startswith("@pytest"))}
        parts = [self.function(name, body, stage, set() if stage.owner else fixtures) for name, body in tests.items()]
        if stage.owner:
            is_there = stage.owner in known and is_trial
            members = [] if is_there else [stage.members]
            inner = textwrap.indent("\n\n".join(filter(None, [*members, *parts])), INDENT)
            bases = stage.owner if is_there else stage.bases
            parts = [f"class {CLASS if is_trial else stage.owner}({bases}):\n{inner}"]
        while True:
            needed = free_names("\n".join(parts))
            more = [offered.pop(name) for name in list(offered) if name in needed]
            if not more:
                break
            parts = more + parts
        names = {**STANDARD, **world.names}
        lines = [
            names[it] for it in needed if it in names and it not in known and it not in parameters("\n".join(parts))
        ]
        return "\n\n\n".join(filter(None, [self.imports(lines), *parts])) + "\n"

    def function(self, name: str, body: list[str], stage: Stage, fixtures: set[str]) -> str:
        types = self.world.annotations
        used = [
            it for it in dict.fromkeys([*self.uses, *free_names("\n".join(body))]) if it in fixtures and it != "request"
        ]
        # Flask-SQLAlchemy's session is no fixture, and works only while the application's is open.
        app = stage.app.partition(".")[0]
        used += [app] * ("." in stage.session and app in fixtures and not {app, stage.client} & set(used))
        used.sort(key=lambda it: "client" not in it)
        declared = ["self"] if stage.owner else [f"{it}: {types[it]}" if it in types else it for it in used]
        header = f"def {name}({', '.join(declared)}){' -> None' * bool(types)}:"
        return "\n".join(filter(None, [stage.decorator, header, textwrap.indent("\n".join(body), INDENT)]))

    def imports(self, lines: list[str]) -> str:
        """In the usual three groups."""
        by_origin = defaultdict(list)
        for line in sorted(set(lines)):
            origin, _, name = line.partition(" import ")
            by_origin[origin].append(name)
        own = {self.world.project.module_name(it).partition(".")[0] for it in self.world.project.sources}
        own |= {self.world.project.module_name(it).partition(".")[0] for it in self.world.project.tests}
        groups = defaultdict(list)
        for origin in sorted(by_origin, key=lambda it: (it.startswith("from "), it.lower())):
            top = origin.split()[1].partition(".")[0]
            is_standard = top in getattr(sys, "stdlib_module_names", ()) or origin.split()[1] in (
                "datetime",
                "unittest",
            )
            line = f"{origin} import {', '.join(by_origin[origin])}" if origin.startswith("from ") else origin
            groups[0 if is_standard else 2 if top in own else 1].append(line)
        return "\n\n".join("\n".join(groups[it]) for it in sorted(groups))

    def body(self, lines: list[str], needs_session: bool = False) -> list[str]:
        stage = self.stage
        uses_session = needs_session or self.rows or any(stage.session in it for it in lines)
        for context in filter(None, [*self.contexts, stage.context if uses_session else ""]):
            lines = [f"with {context}:", *(INDENT * bool(it) + it for it in lines)]
        return [*self.opening, *lines]

    def statements(self, checks: list[Check]) -> Iterator[str]:
        for check in (it for it in checks if it.relation != "around"):
            yield from [f"with {check.context}:"] if check.context else []
            yield INDENT * bool(check.context) + self.statement(check)

    def statement(self, check: Check) -> str:
        relation, actual, expected = check.relation, check.actual, check.expected
        if relation == "do":
            return actual
        if relation == "==" and expected in ("None", "True", "False"):
            relation = "is"
        if not self.stage.owner:
            return {"true": f"assert {actual}", "false": f"assert not {actual}"}.get(
                relation, f"assert {actual} {relation} {expected}"
            )
        if relation in ("is", "is not") and expected == "None":
            return f"self.assertIs{'Not' * (relation == 'is not')}None({actual})"
        return f"self.{METHODS[relation]}({', '.join(filter(None, [actual, expected]))})"


def usual_fields(model: Model, users: Model | None) -> list[Field]:
    """Those that a row needs, its owner, and those that tell it from another."""
    plain = [
        it for it in model.fields if it.kind in ("text", "email") and not re.search("token|password|hash", it.name)
    ]
    chosen = [
        it for it in model.fields if it.required or it.name in (model.login, "slug") or (it in plain and it.unique)
    ]
    owners = [it for it in model.fields if it.kind == "row" and users and it.model == users.name != model.name]
    chosen += [] if any(it in chosen for it in owners) else owners[:1]
    if not any(it in plain for it in chosen):
        chosen += plain[:1]
    return [it for it in model.fields if it in chosen and it.kind != "rows"]


def siblings(world: World, row: Row) -> tuple[tuple[Row, Any], ...]:
    """The traits by which a second row belongs to what the first does."""
    model = world.models[row.model]
    parents = [
        it for it in usual_fields(model, world.users) if it.kind == "row" and not it.unique and it.model != row.model
    ]
    is_made_here = world.is_fresh and not model.factory
    return tuple(
        (Row(row.model, row.index, it.name), Row(it.model, 0, "pk" * it.is_key)) for it in parents if is_made_here
    )


def bytes_literal(content: bytes) -> str:
    source = repr(content)
    return source if b'"' in content else f'b"{source[2:-1]}"'


def parameters(text: str) -> set[str]:
    return {it.arg for it in ast.walk(ast.parse(text)) if isinstance(it, ast.arg)}


def names_read(line: str) -> set[str]:
    """By one statement, or by the first line of a block."""
    nodes = ast.walk(ast.parse(line.strip() + " pass" * line.endswith(":")))
    return {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)}


def free_names(text: str) -> list[str]:
    """What the source uses and does not define, parameters included, in its order."""
    nodes = list(ast.walk(ast.parse(text)))
    defined = {it.name for it in nodes if isinstance(it, (ast.FunctionDef, ast.ClassDef))}
    names = sorted((it for it in nodes if isinstance(it, ast.Name)), key=lambda it: (it.lineno, it.col_offset))
    defined |= {it.id for it in names if isinstance(it.ctx, ast.Store)}
    return list(dict.fromkeys([*(it.id for it in names if it.id not in defined), *parameters(text)]))
