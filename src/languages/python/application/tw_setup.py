"""Finds how a test gets the application: by the project's fixtures or set-up, or else by its factory."""

from __future__ import annotations

import ast
import functools
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import tw_own_stage
from tw_host import TEST
from tw_project import is_model, takes_nothing, text_of, tree_of
from tw_script import Script
from tw_search import NeedsServices
from tw_terms import Actor, mentions, snake
from tw_world import Stage, World

MOST_FIXTURES = 20
MOST_CLASSES = 5
PROMISING = re.compile("app|client|db|session|token|auth|user|login", re.IGNORECASE)
ROLES = {"Flask": "app", "FastAPI": "app", "FlaskClient": "client", "TestClient": "client"}
ROLES.update(Session="session", scoped_session="session")


class Probe:
    """Calls `look` with a test's variables, inside its fork."""

    def __init__(self, world: World, stage: Stage, look: Callable[[dict[str, Any]], Any]) -> None:
        self.world, self.stage, self.look = world, stage, look
        self.result: Any = None

    def start(self) -> None:
        self.world.stage = self.stage
        self.world.mapper.listen(self.world)

    def see(self, scope: dict[str, Any], module: dict[str, Any]) -> None:
        self.result = self.look({**module, **scope})

    def report(self) -> tuple[Any, bool]:
        return self.result, self.world.fence.wants_services


SEE = "tw_loop.see(locals(), globals())"


def probe(world: World, stage: Stage, body: list[str], look: Callable[[dict[str, Any]], Any], times: int = 1) -> Any:
    """What `look` last gave, or None. A failure is noted in the world."""
    text = Script(world).file({f"{TEST}_{it}": body for it in range(times)}, stage, is_trial=True)
    report, failure = world.host.run(text, Probe(world, stage, look))
    if report and report[1]:
        raise NeedsServices
    world.failure = failure or world.failure
    return report[0] if report and not failure else None


def role(value: Any) -> str:
    kinds = [it for it in type(value).__mro__ if not it.__module__.startswith("requests")]
    known = [ROLES[it.__name__] for it in kinds if it.__name__ in ROLES]
    if known:
        return known[0]
    if is_model(type(value)):
        return f"row {type(value).__name__}"
    if type(value) is dict and any(str(key).lower() == "authorization" for key in value):
        return "headers"
    return "login" if takes_nothing(inspect.getattr_static(type(value), "login", None)) else ""


def roles_of(holder: dict[str, Any], prefix: str = "") -> dict[str, str]:
    return {prefix + name: role(it) for name, it in holder.items() if role(it) and not name.startswith("_")}


def adopt(world: World, stage: Stage, roles: dict[str, str]) -> Stage | None:
    """The stage with the plainest client, application and session that the set-up offers. The rest are actors."""

    def having(wanted: str) -> list[str]:
        return sorted((name for name, it in roles.items() if it == wanted), key=len)

    clients, app, session = having("client"), "".join(having("app")[:1]), "".join(having("session")[:1])
    if not (clients or app or session):
        return None
    # Rows are of use only to the client that shares their session.
    sharing = [it for it in clients if session and mentions(world.project.fixtures.get(it, ""), session)]
    clients = clients if not sharing or clients[0] in sharing else sharing
    world.row_fixtures.update({it[4:]: having(it)[0] for it in roles.values() if it.startswith("row ")})
    world.actors += [Actor(label(it), client=it) for it in clients[1:]]
    world.actors += [Actor(label(it), arguments=(f"headers={it}",)) for it in having("headers")]
    world.actors += [Actor("signed in user", lines=(f"{it}.login()",)) for it in having("login")]
    return replace(stage, app=app, client="".join(clients[:1]), session=session)


def label(name: str) -> str:
    parts = [it for it in snake(name).split("_") if it not in ("self", "client", "headers", "header", "token", "auth")]
    return " ".join(parts if any("user" in it for it in parts) else [*(parts or ["signed in"]), "user"])


def fixture_roles(world: World, stage: Stage) -> dict[str, str]:
    roles: dict[str, str] = {}
    promising = [name for name, source in world.project.fixtures.items() if PROMISING.search(name + source)]
    # One that the suite never runs may do anything.
    tests = "\n".join(map(text_of, world.project.tests))
    used = [it for it in promising if it in ("app", "client") or re.search(rf"def \w+\([^)]*\b{it}\b", tests)]
    for name in sorted(used, key=len)[:MOST_FIXTURES]:
        roles.update(probe(world, stage, [name, SEE], functools.partial(role_of_fixture, name)) or {})
    return roles


def role_of_fixture(name: str, scope: dict[str, Any]) -> dict[str, str]:
    return roles_of({name: scope[name]})


def class_name(world: World, subject: str) -> str:
    """As the project names its classes of tests."""
    files = [world.project.home, *world.project.tests]
    names = [it.name for file in files for it in tree_of(file).body if isinstance(it, ast.ClassDef) and has_tests(it)]
    suffix = re.search("(TestCase|Tests|Test|Case)$", names[0]) if names else None
    return subject + suffix[0] if suffix else f"Test{subject}"


def has_tests(node: ast.ClassDef) -> bool:
    return any(getattr(it, "name", "").startswith("test") for it in node.body)


def has_set_up(node: ast.ClassDef) -> bool:
    return any(getattr(it, "name", "").startswith("setUp") for it in node.body)


def class_stages(world: World, subject: str) -> Iterator[Stage]:
    """A base class is derived from. A class with tests is joined if its work is the same, or its set-up copied."""
    project, name = world.project, class_name(world, subject)
    found = [
        (file, node)
        for file in dict.fromkeys([project.home, *project.tests])
        for node in tree_of(file).body
        if isinstance(node, ast.ClassDef) and has_set_up(node)
    ]
    found.sort(key=lambda it: (it[0] != project.home, it[1].name != name, has_tests(it[1])))
    for file, node in found[:MOST_CLASSES]:
        world.names.update(project.bindings(file))
        bases = ", ".join(ast.get_source_segment(text_of(file), it) or "" for it in node.bases)
        set_up = set_up_of(file, node)
        is_same_work = node.name == name or ("client" in set_up) == (subject == "Routes")
        if not has_tests(node):
            yield Stage(owner=name, bases=node.name)
        elif file == project.home and is_same_work:
            yield Stage(owner=node.name, bases=bases)
        else:
            yield Stage(owner=name, bases=bases, members=set_up)


def set_up_of(file: str, node: ast.ClassDef) -> str:
    """Its set-up and tear-down, with the members that those use."""
    lines, members = text_of(file).splitlines(), {}
    for it in (it for it in node.body if not isinstance(it, ast.Expr)):
        first = min(one.lineno for one in (it, *getattr(it, "decorator_list", ())))
        members[getattr(it, "name", first)] = textwrap.dedent("\n".join(lines[first - 1 : it.end_lineno]))
    kept = {
        name: it for name, it in members.items() if isinstance(name, int) or re.match("setUp|tearDown|create_app", name)
    }
    used = "\n".join(kept.values())
    text = "\n\n".join(it for name, it in members.items() if name in kept or mentions(used, str(name)))
    return re.sub(rf"super\({node.name}, \w+\)", "super()", text)


def attributes(scope: dict[str, Any]) -> dict[str, str]:
    case = scope["self"]
    members = {**{name: it for kind in type(case).__mro__ for name, it in vars(kind).items()}, **vars(case)}
    return {**roles_of(members, "self."), **roles_of({"self": case})}


def for_django(world: World) -> Stage:
    if world.uses_methods:
        subject = snake(os.path.basename(world.project.target)[:-3]).title().replace("_", "")
        # A class with a set-up of its own has rows that these tests do not want.
        taken = [it.name for it in tree_of(world.project.home).body if isinstance(it, ast.ClassDef) and has_set_up(it)]
        names = [class_name(world, it) for it in (subject, "Rows" if world.project.defines_models else "Requests")]
        return Stage(owner=names[names[0] in taken], bases="TestCase", client="self.client")
    stage = Stage(decorator="@pytest.mark.django_db", client="client")
    roles = fixture_roles(world, stage)
    world.project.fixtures.setdefault("settings", "")
    world.row_fixtures.update(
        {it[4:]: name for name, it in sorted(roles.items(), key=lambda it: -len(it[0])) if it.startswith("row ")}
    )
    return stage


def candidates(world: World, subject: str) -> Iterator[Stage | None]:
    if world.uses_methods:
        for stage in class_stages(world, subject):
            yield adopt(world, stage, probe(world, stage, [SEE], attributes) or {})
    else:
        in_home = probe(world, Stage(), [SEE], roles_of) or {}
        at_hand = {name: it for name, it in in_home.items() if it == "client"}
        roles = {**at_hand, **fixture_roles(world, Stage())}
        # Without a session, a test can neither make rows nor look at them.
        yield None if "session" in roles.values() else tw_own_stage.with_session(world)
        yield adopt(world, Stage(), roles)
    yield from tw_own_stage.candidates(world, class_name(world, subject) if world.uses_methods else "")
