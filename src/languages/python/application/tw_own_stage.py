"""The set-up that a maintainer would write where the tests have none: the factory, and a database in memory."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from tw_project import text_of
from tw_world import Stage, World

IN_MEMORY = '"SQLALCHEMY_DATABASE_URI": "sqlite://"'
SESSION = """@pytest.fixture
def {name}():
    engine = create_engine("sqlite://", connect_args={{"check_same_thread": False}}, poolclass=StaticPool)
    {base}.metadata.create_all(engine)
    with Session(engine) as session:
        yield session"""
FAST_API = r"(\w+)(?:: \w+)? = (?:fastapi\.)?FastAPI\("
SOME_LINES = r"(?:(?:[ \t].*)?\n){0,3}?"
OPENS_SESSION = re.compile(rf"(?m)^def (\w+)\(\).*:\n{SOME_LINES}[ \t].*Session.*\n{SOME_LINES}[ \t]+yield\b")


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
    for it in defined(world, FAST_API)[:2]:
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


def session_dependencies(world: World) -> list[str]:
    """The functions that open a session and yield it. Two modules may each have one of the same name."""
    found: list[str] = []
    for file in sorted(world.project.sources, key=len):
        module = world.project.module_name(file)
        for name in OPENS_SESSION.findall(text_of(file)):
            alias = f"{module.rpartition('.')[2]}_{name}" if name in found else name
            world.names[alias] = f"from {module} import {name}" + f" as {alias}" * (alias != name)
            found.append(alias)
    return found


def declarative_base(world: World) -> str:
    """The one that the models derive from."""
    project = world.project
    for file in (it for it in project.sources if "__tablename__" in text_of(it)):
        for name in re.findall(r"(?m)^class \w+\((?:.*, )?(\w*Base\w*)[,)]", text_of(file)):
            if name not in ("BaseModel", "DeclarativeBase") and "table=True" not in text_of(file):
                world.names[name] = project.bindings(file).get(name, "")
                return str(name)
    return ""


def with_session(world: World) -> Stage | None:
    """FastAPI's dependencies that open a session give that of the test."""
    apps, dependencies = defined(world, FAST_API), session_dependencies(world)
    if world.uses_methods or not (apps and dependencies):
        return None
    app, base = apps[0][1], declarative_base(world)
    world.names.update(
        SQLModel="from sqlmodel import SQLModel",
        Session=f"from {'sqlalchemy.orm' if base else 'sqlmodel'} import Session",
        create_engine="from sqlalchemy import create_engine",
        StaticPool="from sqlalchemy.pool import StaticPool",
    )
    # The project's own names stay those of its own fixtures.
    taken = {*world.project.bindings(world.project.home), *(it for it, text in world.project.fixtures.items() if text)}
    session, client = ("isolated_" * (it in taken) + it for it in ("session", "client"))
    overrides = [f"monkeypatch.setitem({app}.dependency_overrides, {it}, lambda: {session})" for it in dependencies]
    definitions = (
        (session, SESSION.format(name=session, base=base or "SQLModel")),
        (
            client,
            f"@pytest.fixture\ndef {client}({session}, monkeypatch):\n"
            + indented([*overrides, f"return TestClient({app})"]),
        ),
    )
    return Stage(definitions=definitions, app=app, client=client, session=session, is_own=True)
