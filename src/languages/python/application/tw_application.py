"""Writes tests of an application's module from inside the project's own runner: a line of JSON in, a line out."""

from __future__ import annotations

import ast
import contextlib
import importlib
import importlib.util
import json
import os
import re
import sys
from typing import Any

import tw_actors
import tw_click
import tw_command_search
import tw_django_commands
import tw_host
import tw_methods
import tw_routes
import tw_selection
import tw_setup
from tw_django import Django
from tw_django_models import DjangoModels
from tw_fence import Fence, Stopped
from tw_project import Project, text_of, tree_of
from tw_search import NeedsServices, Search
from tw_sqlalchemy import SqlAlchemy
from tw_survey import Survey, survey
from tw_tokens import BEARER
from tw_values import Hints
from tw_world import Stage, World

COMMAND = re.compile(r"@[\w.]*\b(command|group)\b")
APPLICATION = re.compile("flask|fastapi|django|sqlalchemy|sqlmodel")
STRING = re.compile(r"""\"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")


def host_for(runner: str, project: Project) -> tw_host.Host:
    kind = {"unittest": tw_host.Unittest, "manage.py test": tw_host.Django}.get(runner)
    kind = kind or importlib.import_module("tw_host_pytest").Pytest
    return kind(project.home, text_of(project.home), project.root)


def learn_style(world: World) -> None:
    """The types that the project's tests give their fixtures."""
    for file in world.project.tests:
        for node in tree_of(file).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test") and node.returns:
                typed = {
                    it.arg: ast.get_source_segment(text_of(file), it.annotation)
                    for it in node.args.args
                    if it.annotation
                }
                world.annotations.update({"return": "None", **{name: it for name, it in typed.items() if it}})
                used = set(re.findall(r"\w+", " ".join(filter(None, typed.values()))))
                world.names.update({name: it for name, it in world.project.bindings(file).items() if name in used})


def is_django() -> bool:
    return "django.conf" in sys.modules and sys.modules["django.conf"].settings.configured


def open_application(world: World, most: int) -> Survey | None:
    if is_django():
        world.mapper = DjangoModels()
        world.names.update(Django.names)
        stage = tw_setup.for_django(world)
        world.web = Django(stage.client, world.uses_methods)
        return survey(world, stage, most)
    world.names.update(TestClient="from fastapi.testclient import TestClient")
    for candidate in filter(None, tw_setup.candidates(world, "Models" if world.project.defines_models else "Routes")):
        found = survey(world, candidate, most)
        if found:
            return found
    return None


def explore_commands(world: World, search: Search, most: int) -> None:
    if COMMAND.search(text_of(world.project.target)) and importlib.util.find_spec("click"):
        world.names.update(CliRunner="from click.testing import CliRunner")
        owner = tw_setup.class_name(world, "Commands") if world.uses_methods else ""
        world.stage = Stage(owner, "unittest.TestCase" if owner else "", is_own=True)
        found = tw_setup.probe(world, world.stage, [tw_setup.SEE], lambda _: tw_click.commands(world))
        families, world.names = found or ([], world.names)
        for family in families:
            tw_command_search.explore(search, family, most)


def explore_application(world: World, search: Search, most: int) -> None:
    is_used = any(APPLICATION.search(text_of(it)) for it in world.project.sources)
    found = open_application(world, most) if is_used else None
    if found is None:
        return
    world.actors = tw_actors.with_stored_users(world) if found.routes else world.actors
    world.failure = ""
    search.entries |= found.handlers
    command = tw_django_commands.PATH.search(world.project.target) if is_django() else None
    if command:
        tw_django_commands.explore(search, command[1])
    tw_command_search.explore_flasks(search, found.commands, most)
    for callee in [it for it in found.callees if it.code.function not in search.entries][:most]:
        if search.has_budget() and search.is_open(callee.code):
            tw_methods.explore(search, callee)
    # A row that is made outside the runner is no real one, and nor is a session.
    search.entries |= {it.code.function for it in found.callees if it.takes_session and world.stage.session}
    tried = [*search.trials, *(it for it in search.failed if it.plan.code.function.partition(".")[0] in world.models)]
    search.entries |= {it.plan.code.function for it in tried if it.plan.write(world).rows}
    if found.routes and all(it.arguments == BEARER or it.is_impostor for it in world.actors):
        tw_routes.learn_login(search, found.logins)
    for route in found.routes if not command else ():
        if search.has_budget() and (route.code.function or not route.code.lines or search.is_open(route.code)):
            tw_routes.explore(search, route)


def requoted(code: str, quote: str) -> str:
    def swap(match: re.Match[str]) -> str:
        inner = match[0][1:-1]
        return match[0] if "'" in inner or '"' in inner or not match[0].startswith('"') else f"'{inner}'"

    return code if quote == '"' else "\n".join(it if '"""' in it else STRING.sub(swap, it) for it in code.split("\n"))


def answer(order: dict[str, Any]) -> dict[str, Any]:
    project, fence = Project(order), Fence(order["root"], order["has_services"])
    fence.install()
    world = World(
        project, host_for(order["runner"], project), fence, Hints(project.tests), order["checks"] == "Methods"
    )
    names_sqlalchemy = any(re.search("sqlalchemy|sqlmodel", text_of(it)) for it in project.sources)
    if names_sqlalchemy and importlib.util.find_spec("sqlalchemy"):
        world.mapper = SqlAlchemy()
    world.mapper.install(fence)
    learn_style(world)
    reply: dict[str, Any] = {"tests": [], "entries": [], "obstacles": []}

    def work() -> None:
        try:
            for explore in (explore_commands, explore_application):
                search = Search(world)
                explore(world, search, order["most"])
                tests = tw_selection.tests(search) + (tw_selection.crashes(search) if order["hunts"] else [])
                reply["tests"] += [{**it, "code": requoted(it["code"], order["quote"])} for it in tests]
                reply["entries"] += sorted(search.entries - {""})
                reply["obstacles"] += tw_selection.obstacles(search)
        except NeedsServices:
            reply.update(wants_services=True)
        except Exception as error:
            world.failure = f"the explorer broke down with {tw_host.headline(error)}"
        reply.update(failure=world.failure)

    try:
        world.host.enter(work)
    except (Exception, Stopped) as error:
        # Django's runner fails at once without its database.
        return {"failure": tw_host.headline(error), "wants_services": True}
    return reply


def main() -> None:
    # The project may read and print as it likes.
    order, replies = json.loads(sys.stdin.readline()), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path.insert(0, os.getcwd())
    print(json.dumps(answer(order)), file=replies, flush=True)
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    # Threads that the project left running are not waited for.
    os._exit(0)


if __name__ == "__main__":
    main()
