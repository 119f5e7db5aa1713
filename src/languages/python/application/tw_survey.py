"""Looks at the running application from inside a test: its framework, models, users and routes."""

from __future__ import annotations

import ast
import builtins
import contextlib
import importlib
import os
import re
import types
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import tw_actors
import tw_callees
import tw_click
import tw_freshness
import tw_settings
import tw_sqlalchemy
from tw_fastapi import FastApi, answered_with
from tw_flask import Flask
from tw_project import source_of, text_of, tree_of
from tw_relevance import handlers_in_target, routes_that_matter
from tw_setup import SEE, probe
from tw_terms import Actor, Configured, Field, Model, Route
from tw_world import Stage, Web, World

MADE_BY_FRAMEWORK = re.compile(
    r"django\.(views|forms\.forms)|django_filters|rest_framework\.(views|serializers)|flask\.views|wtforms\.form"
)


@dataclass
class Survey:
    stage: Stage
    web: Web | None
    models: dict[str, Model]
    actors: list[Actor]
    names: dict[str, str]
    settings: list[Configured]
    folders: dict[str, str]
    routes: list[Route]
    logins: list[Route]
    handlers: set[str]
    callees: list[tw_callees.Callee]
    commands: list[tw_click.Command]
    # The SQL of the run, which goes on to hold that of its tear-down.
    statements: list[str]
    has_unwatched_database: bool


def survey(world: World, stage: Stage, most: int) -> Survey | None:
    """Takes on the stage, if it works."""
    body = [*filter(None, [stage.client, stage.app, stage.session]), SEE]
    found: Survey | None = probe(world, stage, body, lambda scope: look(world, scope, most))
    if found is None or (found.has_unwatched_database and stage.is_own):
        return None
    world.stage, world.web, world.models, world.actors = found.stage, found.web, found.models, found.actors
    world.names, world.settings, world.folders = found.names, found.settings, found.folders
    world.is_scratch = tw_freshness.empties_tables(found.statements)
    world.is_fresh = not found.has_unwatched_database
    if world.models and isinstance(world.mapper, tw_sqlalchemy.SqlAlchemy):
        tw_freshness.check(world)
    return found


def look(world: World, scope: dict[str, Any], most: int) -> Survey:
    app = application(world, scope)
    world.names = {**dict(world.web.names if world.web else ()), **dict(world.mapper.names), **world.names}
    world.models = {it.name: it for it in world.mapper.models(world.project)}
    code = "\n".join(map(text_of, world.project.sources))
    for model in world.models.values():
        world.names[model.name] = f"from {model.module} import {model.name}"
        model.fields = tuple(with_choices(it, code) for it in model.fields)
        needed = answered_with(world.project, model.name) - {model.key} if isinstance(world.web, FastApi) else ()
        model.fields = tuple(
            replace(it, required=True)
            if {it.name, f"{it.name}_id"} & set(needed) and it.default is None and it.kind not in ("datetime", "other")
            else it
            for it in model.fields
        )
        model.fixture = world.row_fixtures.get(model.name, "")
        for name in re.findall(r"(?m)(?:=|^)(\w+)\(", f"{model.password}\n{model.password_check}"):
            world.names.update(importer(world, name))
    add_factories(world)
    if world.web:
        world.web.prefixes = tuple(path_prefixes(world))
    if isinstance(world.mapper, tw_sqlalchemy.SqlAlchemy):
        add_session(world, app)
    routes, logins = routes_that_matter(world, app, most) if world.web else ([], [])
    handlers = handlers_in_target(world, app) if world.web else set()
    handlers |= {it.code.function for it in routes}
    actors = tw_actors.gather(world, app, scope)
    callees = tw_callees.callees(world)
    handlers |= set(framework_methods(world)) - {it.code.function for it in callees}
    unwatched = world.fence.has_unwatched_database
    return Survey(
        world.stage,
        world.web,
        world.models,
        actors,
        world.names,
        tw_settings.texts(world, app),
        tw_settings.folders(world, app),
        routes,
        logins,
        handlers,
        callees,
        tw_click.of_application(world, app) if isinstance(world.web, Flask) else [],
        world.mapper.statements,
        unwatched,
    )


def with_choices(field: Field, code: str) -> Field:
    """A column such as `status` may declare none, though the `code` knows only a few words for it."""
    if field.kind != "text" or field.choices or not re.search("(^|_)(status|state|role|kind|type)$", field.name):
        return field
    found = re.findall(rf"""\b{field.name}(?:["'\])]* (?:[=!]?=|(?:not )?in) [\[({{]?|=)["'](\w+)["']""", code)
    known = dict.fromkeys(
        [*[field.default] * isinstance(field.default, str), *sorted(found, key=found.count, reverse=True)]
    )
    choices = sorted(known, key=lambda it: bool(tw_actors.RANK.search(it)))
    # The usual row has no rank.
    return replace(field, choices=(*["user"] * bool(choices and tw_actors.RANK.search(choices[0])), *choices))


def framework_methods(world: World) -> Iterator[str]:
    """Those of the target's views, forms and dependencies. A plain call would have to make up the framework."""
    for module in world.project.modules([world.project.target]):
        functions = [it for it in vars(module).values() if type(it) is types.FunctionType and world.project.owns(it)]
        yield from (it.__qualname__ for it in functions if "Depends(" in source_of(it))
        for kind in (it for it in vars(module).values() if issubclass(type(it), type) and world.project.owns(it)):
            if any(MADE_BY_FRAMEWORK.match(it.__module__) for it in kind.__mro__):
                yield from (it.__qualname__ for it in vars(kind).values() if type(it) is types.FunctionType)


def path_prefixes(world: World) -> Iterator[tuple[str, str]]:
    for file in world.project.tests:
        for source, name in set(re.findall(r"""\(\s*f["']\{((\w+)(?:\.\w+)*)\}/""", text_of(file))):
            statement, scope = world.project.bindings(file).get(name), dict(vars(builtins))
            with contextlib.suppress(Exception):
                exec(statement or "", scope)
                if eval(source, scope).startswith("/") and statement and "test_" not in statement:
                    world.names[name] = statement
                    yield eval(source, scope), source


def importer(world: World, name: str) -> dict[str, str]:
    modules = [it for it in world.project.modules(world.project.sources) if name in vars(it)]
    return {name: f"from {modules[0].__name__} import {name}"} if modules else {}


def application(world: World, scope: dict[str, Any]) -> Any:
    """Also tells the framework, and fills in what the stage lacks."""
    stage = world.stage
    if world.web or not (stage.app or stage.client):
        return None
    client = eval(stage.client, scope) if stage.client else None
    source = stage.app or f"{stage.client}.{'application' if hasattr(client, 'application') else 'app'}"
    app = eval(source, scope)
    if not hasattr(app, "url_map"):
        world.web = FastApi()
        world.stage = replace(stage, app=source, client=stage.client or f"TestClient({source})")
        return app
    world.web = Flask()
    checks_forms = app.config.get("WTF_CSRF_ENABLED", True) and any(
        "flask_wtf" in text_of(it) for it in world.project.sources
    )
    line = f'{source}.config["WTF_CSRF_ENABLED"] = False'
    # A set-up that is written anew can hold what every test would repeat.
    shared = [line] * checks_forms + [f"self.client = {source}.test_client()"] * (not stage.client)
    made = re.search(rf"(?m)^( +){re.escape(source)} = .*\)$", stage.members)
    if made:
        members = stage.members.replace(made[0], f"\n{made[1]}".join([made[0], *shared]), 1)
        stage = replace(stage, members=members, client=stage.client or "self.client")
    has_context = importlib.import_module("flask").has_app_context()
    world.stage = replace(
        stage,
        app=source,
        client=stage.client or f"{source}.test_client()",
        before_form=(line,) * (checks_forms and not made),
        context="" if has_context or "sqlalchemy" not in app.extensions else f"{source}.app_context()",
    )
    return app


def add_session(world: World, app: Any) -> None:
    extension = getattr(app, "extensions", {}).get("sqlalchemy")
    named = extension and world.project.global_name(getattr(extension, "db", extension))
    session = world.stage.session
    if named:
        world.names[named[1]] = f"from {named[0]} import {named[1]}"
        session = f"{named[1]}.session"
    definitions = (*world.stage.definitions, tw_sqlalchemy.helper(session))
    world.stage = replace(world.stage, session=session, definitions=definitions)


def add_factories(world: World) -> None:
    """factory_boy's classes, and functions among the tests that say which model they return."""
    project, fixtures = world.project, world.project.fixtures
    for file in (it for it in project.tests if not os.path.basename(it).startswith(("test_", "conftest"))):
        for node in tree_of(file).body:
            model, call = None, ""
            if isinstance(node, ast.FunctionDef) and re.match("create_|make_", node.name):
                model = world.models.get(getattr(node.returns, "id", ""))
                needed = [it.arg for it in node.args.args[: len(node.args.args) - len(node.args.defaults)]]
                keywords = [it.arg for it, default in zip(node.args.kwonlyargs, node.args.kw_defaults) if not default]
                arguments = ", ".join([*needed, *(f"{it}={it}" for it in keywords)])
                call = f"{node.name}({arguments})" if all(it in fixtures for it in needed + keywords) else ""
            elif isinstance(node, ast.ClassDef) and node.name.endswith("Factory"):
                with contextlib.suppress(Exception):
                    options = getattr(importlib.import_module(project.module_name(file)), node.name)._meta
                    model = world.models.get(options.get_model_class().__name__)
                    call = f"{node.name}()" if getattr(options, "sqlalchemy_session_persistence", True) else ""
            if model and call and not model.factory:
                model.factory, model.factory_takes_fields = call, isinstance(node, ast.ClassDef)
                name = call.partition("(")[0]
                world.names[name] = f"from {project.module_name(file)} import {name}"
