"""The texts in the project's settings. A test that meets one names the setting, which may differ elsewhere."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from tw_fence import inside
from tw_project import text_of
from tw_terms import Configured, mentions
from tw_world import World

# A shorter one may be met by chance.
SHORTEST = 6
FOLDER = re.compile("^(?!BASE_|APPLICATION_|PROJECT_).*_(FOLDER|DIR|DIRECTORY|PATH|DEST|ROOT)$")


def texts(world: World, app: Any) -> list[Configured]:
    """Those of the settings that the tests use come last, and so are preferred."""
    tests, code = ("\n".join(map(text_of, it)) for it in (world.project.tests, world.project.sources))
    settings = [*(world.web.settings(world, app) if world.web else ()), *of_objects(world)]
    found = []
    for name, source, value in sorted(settings, key=lambda it: it[0] in tests):
        items = {f"{source}[{at}]": it for at, it in enumerate(value)} if type(value) is list else {source: value}
        for item, text in items.items():
            if type(text) is str and len(text) >= SHORTEST and mentions(code, name):
                found.append(Configured(text, name, item))
    return found


def folders(world: World, app: Any) -> dict[str, str]:
    """The name of the setting for each folder that the application may store files in."""
    settings = world.web.settings(world, app) if world.web else ()
    paths = {name: it for name, _, it in settings if FOLDER.search(name) and isinstance(it, (str, os.PathLike))}
    # One that holds the whole project is something else, such as the path of a cookie.
    return {
        os.path.abspath(it): name for name, it in paths.items() if not inside(world.project.root, os.path.abspath(it))
    }


def of_objects(world: World) -> Iterator[tuple[str, str, Any]]:
    """Such as pydantic's `settings = Settings()`."""
    for module in world.project.modules(world.project.sources):
        for variable, it in list(vars(module).items()):
            if type(it).__module__ == module.__name__ and type(it).__name__.endswith(("Settings", "Config")):
                statement = f"from {module.__name__} import {variable}"
                is_free = world.names.setdefault(variable, statement) == statement
                values = getattr(it, "__dict__", {}).items() if is_free else ()
                yield from ((name, f"{variable}.{name}", value) for name, value in values if not name.startswith("_"))
