"""The set-up that a maintainer would write where the tests have none: the factory, and a database in memory."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from tw_project import text_of
from tw_world import Stage, World

IN_MEMORY = '"SQLALCHEMY_DATABASE_URI": "sqlite://"'
SESSION = """@pytest.fixture
def session():
    engine = create_engine("sqlite://", connect_args={{"check_same_thread": False}}, poolclass=StaticPool)
    {base}.metadata.create_all(engine)
    with Session(engine) as session:
        yield session"""
OVERRIDING_CLIENT = """@pytest.fixture
def client(session, monkeypatch):
    monkeypatch.setitem({app}.dependency_overrides, {dependency}, lambda: session)
    return TestClient({app})"""


def defined(world: World, pattern: str) -> list[re.Match[str]]:
    """The matches at the start of a line of source. Tests can then import what the first group names."""
    found: list[re.Match[str]] = []
    for file in sorted(world.project.sources, key=len):
        for match in re.finditer(f"^(?:{pattern})", text_of(file), re.MULTILINE):
            if all(match[1] != it[1] for it in found):
                world.names[match[1]] = f"from {world.project.module_name(file)} import {match[1]}"
                found.append(match)
    return found


def candidates(world: World, owner: str) -> Iterator[Stage]:
    """With an `owner`, the tests are methods of that class."""
    bases = "unittest.TestCase" if owner else ""
    for it in defined(world, r"(\w+)(?:: \w+)? = (?:fastapi\.)?FastAPI\(")[:2]:
        yield from [with_session(world, it[1])] if not owner and has_session(world) else []
        yield Stage(owner, bases, app=it[1], client=f"TestClient({it[1]})", is_own=True)
    for it in defined(world, r"def (create_app|make_app)\(([^)]*)\)")[:1]:
        if "FastAPI(" in it.string:
            yield Stage(owner, bases, app=f"{it[1]}()", client=f"TestClient({it[1]}())", is_own=True)
            continue
        for setting, definitions in settings(world, it[2]):
            yield from_factory(world, owner, f"{it[1]}({setting})", definitions)
    for it in defined(world, r"(\w+) = (?:flask\.)?Flask\(")[:2]:
        yield Stage(owner, bases, app=it[1], is_own=True)


def settings(world: World, parameters: str) -> Iterator[tuple[str, tuple[tuple[str, str], ...]]]:
    """Arguments for a Flask factory, with what they need."""
    if not parameters.strip():
        yield "", ()
        return
    for it in defined(world, r"class (Test\w*(?:Config|Settings)|Testing)\b")[:1]:
        yield it[1], ()
        yield '"testing"', ()
    has_database = bool(defined(world, r"(\w+) = SQLAlchemy\("))
    default = re.match(r"\w+(?:: [^=]+)? ?= ?([A-Z]\w+)", parameters)
    if default and default[1] != "None" and defined(world, rf"class ({default[1]})\b"):
        lines = ["TESTING = True", *['SQLALCHEMY_DATABASE_URI = "sqlite://"'] * has_database]
        yield "TestingConfig", (("TestingConfig", f"class TestingConfig({default[1]}):\n" + indented(lines)),)
    yield '{"TESTING": True' + f", {IN_MEMORY}" * has_database + "}", ()


def indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def from_factory(world: World, owner: str, call: str, definitions: tuple[tuple[str, str], ...]) -> Stage:
    tables = [f"{it[1]}.create_all()" for it in defined(world, r"(\w+) = SQLAlchemy\(")[:1]]
    if owner:
        context = ["context = self.app.app_context()", "context.push()", "self.addCleanup(context.pop)"]
        members = "def setUp(self):\n" + indented([f"self.app = {call}", *(context + tables if tables else [])])
        return Stage(owner, "unittest.TestCase", members, definitions=definitions, app="self.app", is_own=True)
    lines = (
        [f"app = {call}", "with app.app_context():", indented([*tables, "yield app"])] if tables else [f"return {call}"]
    )
    app = ("app", "@pytest.fixture\ndef app():\n" + indented(lines))
    client = ("client", "@pytest.fixture\ndef client(app):\n    return app.test_client()")
    return Stage(definitions=(*definitions, app, client), app="app", client="client", is_own=True)


def has_session(world: World) -> list[re.Match[str]]:
    """The functions that open a session and yield it."""
    some_lines = r"(?:(?:[ \t].*)?\n){0,3}?"
    return defined(world, rf"def (\w+)\(\).*:\n{some_lines}[ \t].*Session.*\n{some_lines}[ \t]+yield\b")


def with_session(world: World, app: str) -> Stage:
    """FastAPI's dependency that opens a session gives that of the test."""
    bases = defined(world, r"(?:class )?(\w+)(?: = declarative_base\(|\(DeclarativeBase)")
    library = "sqlalchemy.orm" if bases else "sqlmodel"
    world.names.update(
        SQLModel="from sqlmodel import SQLModel",
        Session=f"from {library} import Session",
        create_engine="from sqlalchemy import create_engine",
        StaticPool="from sqlalchemy.pool import StaticPool",
    )
    session = ("session", SESSION.format(base=bases[0][1] if bases else "SQLModel"))
    client = ("client", OVERRIDING_CLIENT.format(app=app, dependency=has_session(world)[0][1]))
    return Stage(definitions=(session, client), app=app, client="client", session="session", is_own=True)
