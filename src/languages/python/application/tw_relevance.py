"""Chooses the routes that are worth exploring for one target."""

from __future__ import annotations

import inspect
import os
import re
from typing import Any

from tw_payloads import SIGNS_IN
from tw_requests import web_of
from tw_routes import stray
from tw_terms import Route
from tw_world import World

MOST_INDIRECT = 10
MOST_NEARBY = 6


def handlers_in_target(world: World, app: Any) -> set[str]:
    firsts = [it.starts[0] for it in web_of(world).handlers(app, world.project)]
    return {
        it.__qualname__ for it in firsts if inspect.isfunction(it) and it.__code__.co_filename == world.project.target
    }


def routes_that_matter(world: World, app: Any, most: int) -> tuple[list[Route], list[Route]]:
    """Those that lead to the target's gaps, and those that sign a user in."""
    project, web = world.project, web_of(world)
    reached = [(it, project.reach(it.starts)) for it in web.handlers(app, project)]
    reached = [(it, code) for it, code in reached if code]
    open_lines = [project.lines_reached(code) & project.lines for _, code in reached]
    is_here = [inspect.getsourcefile(code[0]) == project.target for _, code in reached]
    order = sorted(range(len(reached)), key=lambda at: (not is_here[at], -len(open_lines[at])))
    chosen = [at for at in order if open_lines[at] and is_here[at]][:most]
    seen_lines = set().union(*(open_lines[at] for at in chosen))
    for at in (at for at in order if not is_here[at] and not project.defines_models):
        # Two views may each use another part of one form or serializer.
        members = [member for it in reached[at][1] if inspect.isclass(it) for member in vars(it).values()]
        has_class = bool(project.lines_reached(members) & project.lines)
        is_new = open_lines[at] - (set() if has_class else seen_lines)
        if is_new and at not in chosen and len(chosen) < most + MOST_INDIRECT:
            # A form's rules are reached by showing it, and run only by sending it.
            chosen += [other for other in order if reached[other][1][0] is reached[at][1][0]]
            seen_lines |= open_lines[at]
    routes = [route for at in chosen for route in reached[at][0].routes(reached[at][1])]
    if not any(is_here) and not project.defines_models and project.has_hooks(project.lines - seen_lines):
        routes += nearby(world, [it for at, it in enumerate(reached) if at not in chosen])
    logins = [it for it in reached if SIGNS_IN.search(it[1][0].__name__.lower())]
    posts = [route for it, code in logins[:4] for route in it.routes(code) if route.method == "POST"]
    return routes, [it for it in posts if any(field.name == "password" for field in it.body)]


def nearby(world: World, reached: list[Any]) -> list[Route]:
    """A hook or an error handler is called by the framework, for routes that do not name it."""

    def distance(it: Any) -> int:
        return -len(os.path.commonpath([inspect.getsourcefile(it[1][0]) or "/", world.project.target]))

    routes = [route for it, code in sorted(reached, key=distance)[: 2 * MOST_NEARBY] for route in it.routes(code)]
    by_guards = {
        (*re.findall(r"(?m)^@(?!\w+\.route)([\w.]+)", it.code.text)[:2], it.method): it for it in reversed(routes)
    }
    return [stray(), *[it for it in routes if it in by_guards.values()][:MOST_NEARBY]]
